import { readdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, posix, resolve, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import { askUser, TrestleError } from "../base/errors.js";
import { attach, entryAt, isInside, pathFrom, realPath, toPosix } from "../base/paths.js";
import { platform } from "../base/platform/index.js";
import { readGuardText } from "../base/text.js";
import { appearance, cleaned, type Spelling, spellingsOf } from "../base/typed-paths.js";
import {
  fold,
  foldPattern,
  IGNORE_FILES,
  isCredentialName,
  isDependency,
  isInternalName,
  isKeyName,
  isProtectedName,
  leadsToProtectedName,
} from "./names.js";

/** Bounds the search for a name like that of a missing file. */
const MOST_SEARCHED_ENTRIES = 50_000;

/** A path that the policy has let through. Capabilities take this, so none of them can be handed an unchecked one. */
export interface ProjectPath {
  readonly absolute: string;
  /** From the project's folder, with forward slashes; "." for the folder itself. */
  readonly relative: string;
}

/** With the lines that were typed after it, as in `a.ts:42`. */
export type TypedPath = ProjectPath & Omit<Spelling, "path">;

export interface OwnerRules {
  deny: readonly string[];
  allow: readonly string[];
  /** Trestle's home and settings, and Codex's home. */
  privatePlaces: readonly string[];
  /** Trestle's installation, and the Codex that the settings name. */
  protectedPlaces: readonly string[];
}

/** Links, git settings and content can give a file another role than its name suggests. */
export interface Aliases {
  readonly private: readonly string[];
  readonly protected: readonly string[];
  /** Named like private files, but public certificates or tracked test fixtures. */
  readonly public?: ReadonlySet<string>;
}

interface IgnoreFile {
  folder: string;
  lines: string[];
  rules: Ignore;
}

/**
 * What may be read and written in one project. Rules see the whole path, so arming a subfolder sheds none of them.
 * An instance reads each `.trestleignore` once: make a new one for each call.
 */
export class FilePolicy {
  private readonly deny?: Ignore;
  private readonly allow?: Ignore;
  private readonly ignoreFiles = new Map<string, IgnoreFile[]>();

  /** `judgedAs` is the project that `root` is a copy of, if it is a worktree. */
  constructor(
    readonly root: string,
    private readonly rules: OwnerRules,
    private readonly aliases: Aliases = { private: [], protected: [] },
    private readonly judgedAs = root,
  ) {
    this.deny = atAnyDepth(rules.deny);
    this.allow = atAnyDepth(rules.allow);
  }

  /** Where `input` really leads. With `keepLink`, a link at its end stands for itself, as when it is deleted. */
  resolve(input: string, { keepLink = false } = {}): ProjectPath {
    if (input.includes("\0")) {
      throw new TrestleError("invalid_arguments", "A path cannot contain a NUL character.", "Correct the path.");
    }
    if (platform.misreadsPath(input)) {
      const next = 'Use no device name such as NUL, none of :*?"<>|, and no dot or space at the end of a name.';
      throw new TrestleError("invalid_arguments", `On Windows, ${input} is not the plain name of a file.`, next);
    }
    const typed = attach(this.root, input);
    const absolute = keepLink ? withoutFollowing(typed) : realPath(typed);
    if (!isInside(absolute, this.root) || /^~(?:$|\/)/.test(input)) {
      throw new TrestleError("outside_project", `${input} leads outside the project.`, "Use a path inside it.");
    }
    const relative = pathFrom(this.root, absolute);
    const spelled = resolve(typed);
    if (this.isPrivate(relative) || (isInside(spelled, this.root) && this.isPrivate(pathFrom(this.root, spelled)))) {
      throw new TrestleError(
        "private_file",
        `${input} is private: no tool reads or writes it.`,
        askUser("handle it.", "Work without it"),
      );
    }
    return { absolute, relative };
  }

  /**
   * `resolve` for a path as it was typed or pasted. The most literal spelling that exists wins, and each passes the same
   * checks. A path that does not exist comes back without its quotes and backslashes, so that it can be created.
   */
  resolveTyped(input: string, options: { keepLink?: boolean } = {}): TypedPath {
    let refusal: unknown;
    for (const { path, ...position } of spellingsOf(input)) {
      try {
        const found = this.lookalike(this.resolve(path, options), options);
        if (entryAt(found.absolute)) return { ...found, ...position };
      } catch (error) {
        refusal ??= error;
      }
    }
    // People write /src/a.ts for a path from the project's folder.
    const isOutside = refusal instanceof TrestleError && refusal.code === "outside_project";
    if (isOutside && input.startsWith("/") && this.isReadable(`.${input}`)) {
      throw new TrestleError(
        "outside_project",
        `${input} leads outside the project.`,
        `Did you mean ${input.slice(1)}?`,
      );
    }
    if (refusal) throw refusal;
    return this.lookalike(this.resolve(cleaned(input), options), options);
  }

  /** The error for a path that does not exist. It offers files of that name in another case, folder or extension. */
  missing({ relative }: ProjectPath): TrestleError {
    const loosely = (path: string) => appearance(path).toLowerCase();
    const stem = (name: string) => loosely(posix.parse(name).name);
    const wanted = loosely(spellingsOf(relative).at(-1)?.path ?? relative);
    const { base, name: wantedStem, dir } = posix.parse(wanted);
    const near: string[] = [];
    const folders = ["."];
    let searched = 0;
    for (const folder of folders) {
      const isOwnFolder = loosely(folder) === (dir || ".");
      for (const entry of searched < MOST_SEARCHED_ENTRIES ? this.entriesOf(folder) : []) {
        searched++;
        const path = folder === "." ? entry.name : `${folder}/${entry.name}`;
        const isNear = loosely(entry.name) === base || (isOwnFolder && stem(entry.name) === wantedStem);
        if (!(isNear || entry.isDirectory()) || this.isPrivate(entry.isDirectory() ? `${path}/` : path)) continue;
        if (isNear && !entry.isSymbolicLink()) near.push(path);
        if (entry.isDirectory() && !isDependency(path)) folders.push(path);
      }
    }
    const parts = wanted.split("/");
    const shared = (path: string) =>
      loosely(path)
        .split("/")
        .filter((part) => parts.includes(part)).length;
    const best = near.sort((a, b) => shared(b) - shared(a)).slice(0, 3);
    const search = { model: "Find it with list_tree and a glob.", owner: "Check the path." };
    const next = best.length > 0 ? `Did you mean ${best.join(" or ")}?` : search;
    return new TrestleError("not_found", `${relative} does not exist.`, next);
  }

  /** `typed`, with each missing part replaced by the one name in its folder that looks the same. */
  private lookalike(typed: ProjectPath, options: { keepLink?: boolean }): ProjectPath {
    if (entryAt(typed.absolute)) return typed;
    let path = ".";
    try {
      for (const part of typed.relative.split("/")) {
        const entries = entryAt(join(this.root, path, part)) ? [] : this.entriesOf(this.resolve(path).relative);
        const [only, second] = entries.filter(({ name }) => appearance(name) === appearance(part));
        path += `/${only && !second ? only.name : part}`;
      }
      return this.resolve(path, options);
    } catch {
      // A refusal would reveal a private name that was not typed.
      return typed;
    }
  }

  private isReadable(path: string): boolean {
    try {
      return Boolean(entryAt(this.resolve(path).absolute));
    } catch {
      return false;
    }
  }

  private entriesOf(folder: string) {
    try {
      return readdirSync(join(this.root, folder), { withFileTypes: true });
    } catch {
      return [];
    }
  }

  /** `relative` ends in a slash when it is known to be a folder. */
  isPrivate(relative: string): boolean {
    if (relative === ".") return false;
    const whole = this.whole(relative);
    const posix = toPosix(whole);
    if (isInternalName(posix) || isInAny(whole, this.rules.privatePlaces)) return true;
    if (isInAny(relative, this.aliases.private)) return true;
    const isSecret = (isCredentialName(posix) || isKeyName(posix)) && !this.aliases.public?.has(relative);
    return (isSecret && !this.isAllowed(relative)) || this.isDenied(relative);
  }

  /** Whether the owner's settings exempt this path from the built-in list of private files. */
  isAllowed(relative: string): boolean {
    return this.allow?.ignores(unrooted(this.whole(relative))) ?? false;
  }

  /** Whether the owner's settings or a `.trestleignore` make this path private. */
  isDenied(relative: string): boolean {
    const whole = this.whole(relative);
    const matches = (rules: Ignore | undefined, path: string) => rules?.ignores(path) || rules?.ignores(fold(path));
    if (matches(this.deny, unrooted(whole))) return true;
    return this.ignoreFilesOver(dirname(whole)).some(({ folder, rules }) =>
      matches(rules, toPosix(whole.slice(folder.length)).replace(/^\//, "")),
    );
  }

  /** Whether writing this path could make another program run code or change a policy. */
  isProtected(relative: string): boolean {
    const whole = this.whole(relative);
    return (
      isProtectedName(toPosix(whole)) ||
      isInAny(whole, this.rules.protectedPlaces) ||
      isInAny(relative, this.aliases.protected)
    );
  }

  /** Whether an edit tool needs the owner's approval to write this path. */
  isGuarded(relative: string): boolean {
    const whole = toPosix(this.whole(relative));
    // A link on the way to a protected place, such as one named `.github`, would make any folder that place.
    const leadsToOne =
      leadsToProtectedName(whole) || this.aliases.protected.some((place) => isInAny(place, [relative]));
    return leadsToOne || this.isProtected(relative) || isDependency(whole);
  }

  /** The owner's own patterns that apply in `folder`: those of the settings, and of each `.trestleignore`. */
  patternsIn(folder: string): string[] {
    const fromFiles = this.ignoreFilesOver(resolve(this.judgedAs, folder)).flatMap(({ lines }) => lines);
    return [...this.rules.deny, ...fromFiles];
  }

  private whole(relative: string): string {
    return `${this.judgedAs}${sep}${sep === "/" ? relative : relative.replaceAll("/", sep)}`;
  }

  private ignoreFilesOver(folder: string): IgnoreFile[] {
    let files = this.ignoreFiles.get(folder);
    if (!files) {
      files = dirname(folder) === folder ? [] : this.ignoreFilesOver(dirname(folder));
      for (const name of IGNORE_FILES) {
        const lines = readGuardText(`${folder}${sep}${name}`)
          ?.split(/[\r\n]+/)
          .map((line) => line.trim());
        if (lines) files = [...files, { folder, lines, rules: patterns(lines) }];
      }
      this.ignoreFiles.set(folder, files);
    }
    return files;
  }
}

/** A name that is no link is spelled as it is stored: on Windows `ENV~1` is `.env`. Git composes accents, so those stay. */
function withoutFollowing(path: string): string {
  const place = join(realPath(dirname(path)), basename(path));
  const real = entryAt(place)?.isSymbolicLink() === false ? realPath(place) : place;
  return real.normalize() === place.normalize() ? place : real;
}

function isInAny(path: string, places: readonly string[]): boolean {
  const folded = `${fold(path)}/`;
  return places.some((place) => folded.startsWith(`${fold(place)}/`));
}

function unrooted(path: string): string {
  return toPosix(path).replace(/^[^/]*\//, "");
}

function patterns(list: string[]): Ignore {
  // macOS stores accents decomposed, an editor composes them, and a path may be spelled in any way that folds alike.
  const spellings = list.flatMap((line) => [line.normalize("NFC"), line.normalize("NFD"), foldPattern(line)]);
  return ignore({ allowRelativePaths: true }).add(spellings.map((line) => line.replace(/^\.\//, "/")));
}

function atAnyDepth(list: readonly string[]): Ignore | undefined {
  const floating = (pattern: string) => `**/${pattern.replace(/^~\//, `${toPosix(homedir())}/`).replace(/^\.?\//, "")}`;
  return list.length > 0 ? patterns(list.map(floating)) : undefined;
}

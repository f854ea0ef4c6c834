import { isUtf8 } from "node:buffer";
import { mkdtempSync, rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join, posix } from "node:path";
import picomatch from "picomatch";
import { orTellUser, TrestleError } from "../base/errors.js";
import { byName, entryAt, isInside, pathFrom, toPosix } from "../base/paths.js";
import { platform } from "../base/platform/index.js";
import { capture } from "../base/programs.js";
import { cleaned, spellingsOf } from "../base/typed-paths.js";
import { DECLARING_FILES, labelsIn } from "../edit/declarations.js";
import { encodingNamed, isUtf16 } from "../edit/encodings.js";
import { records } from "../git/git.js";
import type { Repositories } from "../git/repositories.js";
import type { ProjectPath } from "../policy/files.js";
import { STAGING_PREFIX } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { Ignoring } from "./ignoring.js";

export const SEARCH_MS = 30_000;
const FILES_PER_RUN = Math.min(2000, Math.floor(platform.longestCommandLine / 300));
/** To read so few small files takes less time than to start ripgrep again. */
const FEW_FILES = 16;
const SMALL_FILE_BYTES = 2 ** 16;

const POSITIONS_ONLY = ["--text", "--encoding=none", "--line-number", "--column", "--max-columns=1"];
const SKIPPED = /^rg: DEBUG\|\S+ ignoring \.[\\/](.*?): (Ignore\(IgnoreMatch\(\w+|found binary data at offset (\d+))/gm;
const UNREADABLE = /^rg: \.(?:[\\/](.*?))?: (?!line \d).*\(os error \d+\)$/gm;

/** Found as `@vscode/ripgrep` finds it, but only when needed. */
export function ripgrepPath(): string {
  const fromWrapper = createRequire(createRequire(import.meta.url).resolve("@vscode/ripgrep"));
  const name = `rg${platform.programEnding}`;
  return fromWrapper.resolve(`@vscode/ripgrep-${process.platform}-${process.arch}/bin/${name}`);
}

/**
 * Tests paths against globs. One without a slash matches a name at any depth; one that names a folder, all in it; and
 * one that opens with `!` takes away. Ripgrep's own `--glob` would bring ignored files back in.
 */
export function globTest(globs: readonly string[], root: string, base: string): (path: string) => boolean {
  const anyOf = (typed: string[]) => {
    const patterns = typed
      .flatMap(readingsOf)
      .map((glob) => (isInside(glob, root) ? pathFrom(root, glob) : glob))
      .map((glob) => glob.replace(/^\.?\/|^\.$|\/$/g, "") || "**")
      // Routes such as app/(shop)/[id] are named in the glob's own signs.
      .flatMap((glob) => [glob, glob.replace(/[()[\]]/g, "\\$&")])
      .flatMap((glob) => (glob.includes("/") ? glob : `**/${glob}`))
      .flatMap((glob) => [glob, `${glob}/**`]);
    const matches = picomatch([...new Set(patterns)], { dot: true });
    return (path: string) => matches(path) || (base !== "." && matches(path.slice(base.length + 1)));
  };
  if (globs.length === 0) return () => true;
  const taking = globs.filter((glob) => !glob.startsWith("!"));
  const isTaken = taking.length > 0 ? anyOf(taking) : () => true;
  const isDropped = anyOf(globs.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1)));
  return (path) => isTaken(path) && !isDropped(path);
}

/** What a glob may mean as it was typed: in quotes, with backslashes, or as a list such as "*.ts, *.md". */
function readingsOf(glob: string): string[] {
  const listed = cleaned(glob).split(/\s*,\s*(?![^{]*\})/);
  const isList = listed.every((each) => each.includes("*"));
  // A bare name would match at any depth, which is more than a path in quotes means.
  const respelled = spellingsOf(glob.trim()).flatMap(({ path }) => (/[/*]/.test(path) ? path : []));
  return [glob.trim(), ...respelled, ...(isList ? listed : [])];
}

/** What ripgrep found under a folder, and what it passed over. Private paths are included. */
export interface Walk {
  paths: string[];
  ignored: string[];
  binary: string[];
  /** Text by git's rule, though ripgrep stopped at a NUL further in. */
  unfinished: string[];
  unreadable: string[];
  /** Where the files are whose names are not UTF-8. */
  locations: Map<string, Buffer>;
  /** False if a timeout cut the walk short. */
  complete: boolean;
}

/** Runs ripgrep in a project, with hidden files in and ignored ones out, unless git tracks them. It follows no link. */
export class Ripgrep {
  private program?: string;
  private readonly ignoring: Ignoring;

  constructor(repositories: Repositories) {
    this.ignoring = new Ignoring(repositories);
  }

  /** The files under `folder` in order. Only with a `timeout` may the listing be incomplete. */
  async files(project: Project, folder: ProjectPath, timeout?: number): Promise<Walk> {
    const walk = await this.walk(project, folder, ["--files"], timeout);
    const tracked = await this.ignoring.takeTracked(project, walk);
    return { ...walk, paths: [...walk.paths, ...tracked].sort(byName) };
  }

  /**
   * The files under `folder` that may match, in order: ripgrep's matches in the real bytes, read as UTF-8 and in each
   * encoding that is given or declared, and the files that it could not judge.
   */
  async candidates(project: Project, folder: ProjectPath, matching: string[], given?: string): Promise<Walk> {
    const args = ["--files-with-matches", ...matching];
    // Ripgrep reports each file that a glob excludes, which finds the declarations without a second walk.
    const walk = await this.walk(project, folder, [...args, ...DECLARING_FILES.map((name) => `--glob=!${name}`)]);
    const declaring = walk.paths.filter((path) => DECLARING_FILES.includes(posix.basename(path)));
    const labels = labelsIn(project, [folder.relative, ...declaring.map((path) => posix.dirname(path))]);
    const encodings = new Set([given ?? "", ...labels].flatMap((label) => encodingNamed(label) ?? []));
    encodings.delete("utf-8");
    const found = [walk.paths];
    for (const encoding of encodings)
      found.push((await this.walk(project, folder, [...args, `--encoding=${encoding}`])).paths);
    const passedOver = [...(await this.ignoring.takeTracked(project, walk)), ...walk.unfinished];
    const sizeOf = (path: string) => entryAt(join(project.root, path))?.size ?? 0;
    const isFew = passedOver.length <= FEW_FILES && passedOver.every((path) => sizeOf(path) <= SMALL_FILE_BYTES);
    for (let start = 0; start < passedOver.length; start += FILES_PER_RUN) {
      const some = passedOver.slice(start, start + FILES_PER_RUN);
      found.push(isFew || encodings.size > 0 ? some : (await this.list(project, [...args, "--text"], some)).paths);
    }
    // A declaration can make text of a file that is full of NULs.
    if ([...encodings].some(isUtf16)) found.push(walk.binary);
    return { ...walk, paths: [...new Set(found.flat())].sort(byName) };
  }

  /** The 0-based numbers of the lines of `text` that match, each with the byte at which its first match starts. */
  async matchingLines(text: string, matching: string[]): Promise<[line: number, byte: number][]> {
    const { stdout } = await this.run([...POSITIONS_ONLY, ...matching, "-"], { input: text });
    return [...stdout.toString().matchAll(/^(\d+):(?:(\d+):)?/gm)].map(([, line, column = 1]) => [
      Number(line) - 1,
      Number(column) - 1,
    ]);
  }

  /**
   * `matchingLines` for a pattern that spans lines. Each text is a file of its own, so that no match runs into the next.
   * A long text may be given in pieces.
   */
  async matchingLinesOfEach(texts: Iterable<string>[], matching: string[]): Promise<[line: number, byte: number][][]> {
    const found = texts.map((): [number, number][] => []);
    if (texts.length === 0) return found;
    const cwd = mkdtempSync(join(tmpdir(), "trestle-search-"));
    try {
      for (const [index, text] of texts.entries()) await writeFile(join(cwd, String(index)), text);
      const args = [...POSITIONS_ONLY, ...matching, "--with-filename", ...Object.keys(texts)];
      const { stdout } = await this.run(args, { cwd });
      for (const [, index, line, column = 1] of stdout.toString().matchAll(/^(\d+):(\d+):(?:(\d+):)?/gm)) {
        const lines = found[Number(index)];
        // Ripgrep repeats the column of a match's first line on its other lines.
        lines?.push([Number(line) - 1, lines.at(-1)?.[0] === Number(line) - 2 ? 0 : Number(column) - 1]);
      }
      return found;
    } finally {
      rmSync(cwd, { recursive: true, force: true });
    }
  }

  async walk(project: Project, folder: ProjectPath, args: string[], timeout?: number): Promise<Walk> {
    return this.list(project, [...(await this.ignoring.flags(project, folder)), ...args], [folder.relative], timeout);
  }

  /** Only ripgrep's debug log says what it skips. */
  private async list(project: Project, args: string[], targets: string[], timeout?: number): Promise<Walk> {
    const flags = ["--debug", "--hidden", "--null", "--path-separator=/", "--glob=!.git", `--glob=!${STAGING_PREFIX}*`];
    const places = targets.map((path) => (path === "." ? path : `./${path}`));
    const { stdout, log, complete } = await this.run([...flags, ...args, "--", ...places], {
      cwd: project.root,
      timeout,
    });
    const paths = records(stdout.toString()).map((path) => path.slice("./".length));
    const walk: Walk = {
      paths,
      ignored: [],
      binary: [],
      unfinished: [],
      unreadable: [],
      locations: new Map(),
      complete,
    };
    for (const raw of isUtf8(stdout) ? [] : records(stdout.toString("latin1"))) {
      const name = Buffer.from(raw.slice(1), "latin1");
      if (!isUtf8(name)) walk.locations.set(name.toString().slice(1), Buffer.concat([Buffer.from(project.root), name]));
    }
    for (const [, place = "", reason = "", offset] of log.matchAll(SKIPPED)) {
      const path = toPosix(place);
      const name = posix.basename(path);
      if (offset) (Number(offset) < 8000 ? walk.binary : walk.unfinished).push(path);
      else if (reason.endsWith("Override") && DECLARING_FILES.includes(name)) paths.push(path);
      else if (name !== ".git" && !name.startsWith(STAGING_PREFIX)) walk.ignored.push(path);
    }
    for (const [, path = "."] of log.matchAll(UNREADABLE)) walk.unreadable.push(toPosix(path));
    return walk;
  }

  private async run(args: string[], { input, cwd, timeout }: { input?: string; cwd?: string; timeout?: number }) {
    if (args.some((arg) => arg.includes("\0"))) {
      throw new TrestleError("invalid_arguments", "A NUL character cannot be searched for.", "Leave it out.");
    }
    this.program ??= ripgrepPath();
    const options = { cwd, input: input ?? "", timeout: timeout ?? SEARCH_MS, wholeStderr: true };
    const ended = await capture(this.program, ["--no-config", "--no-mmap", "--crlf", ...args], options);
    const { stdout, stderr: log, exitCode: code, signal } = ended;
    if (ended.overflowed) throw new TrestleError("over_limit", "The search found too much.", "Narrow it with path.");
    if (ended.timedOut && timeout) return { stdout, log, complete: false };
    if (ended.timedOut) throw tooSlow();
    if (code === 0 || code === 1 || (code === 2 && log.search(UNREADABLE) !== -1))
      return { stdout, log, complete: true };
    const cause = log
      .replace(/^rg: DEBUG\|.*\n/gm, "")
      .replace(/^rg: /, "")
      .trim()
      .split("\n\n")[0];
    // A line of an ignore file that is no valid glob is reported, and the search goes on.
    if (code === 2 && /^[^\n]*: line \d+: /.test(cause ?? "")) return { stdout, log, complete: true };
    if (code === 2 && cause && !/os error/.test(cause)) {
      const next =
        "Correct the pattern, or set literal: true. It has no look-around, and spans lines only with multiline: true.";
      const error = new TrestleError("invalid_arguments", cause, next);
      throw cause.startsWith("regex parse error") ? error.summarizedByLastLine("The pattern is not valid") : error;
    }
    throw new TrestleError(
      "system_error",
      `ripgrep failed (${signal ?? code}). ${cause}`,
      orTellUser("Try a narrower path"),
    );
  }
}

export function tooSlow(): TrestleError {
  return new TrestleError("over_limit", `The search took over ${SEARCH_MS / 1000} s.`, "Narrow it with path.");
}

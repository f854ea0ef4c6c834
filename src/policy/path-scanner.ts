import { type Dirent, existsSync, readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { setImmediate as yieldToEvents } from "node:timers/promises";
import { askUser, TrestleError } from "../base/errors.js";
import { digest } from "../base/ids.js";
import { attach, entryAt, isInside, pathFrom, realPath, upwards } from "../base/paths.js";
import { stampOf } from "../base/stamp.js";
import { targetAt } from "../base/text.js";
import { type Contents, Inspector, isWorthInspecting } from "./contents.js";
import type { Aliases, FilePolicy } from "./files.js";
import type { GitFacts, RepositoryFacts } from "./git-facts.js";
import { KnownSecrets } from "./known-secrets.js";
import { editedOriginals, isCredentialName, isEnvFile, isIgnoreFile, STAGING_PREFIX } from "./names.js";
import type { PrivateLinks } from "./private-links.js";

/** The places in a project that need guarding, as relative paths. A folder stands for all that is in it. */
export interface SensitivePaths {
  private: string[];
  protected: string[];
  /** Files with secrets in them, which commands see as masked copies. */
  masked: string[];
  /** The `.git` of each repository. */
  repositories: string[];
  /** Folders of installed packages, which are not looked into. */
  dependencies: string[];
  /** Folders that cannot be listed or entered. They count as private. */
  locked: string[];
  /** Every symbolic link. */
  links: string[];
  aliases: Aliases;
  /** The secret values of the project's files and of git's settings. */
  secrets: KnownSecrets;
  /** Changes when one of the lists does, or when a private or a masked file is written or replaced. */
  version: string;
}

const ROLES = [
  ...(["folder", "private", "protected", "repositories", "dependencies", "links"] as const),
  ...(["privateLink", "protectedLink", "envFile", "inspected", "moved", "editorCopy", "locked"] as const),
];
type Role = (typeof ROLES)[number];
type Found = Record<Role, string[]>;

interface Listing {
  stamp: number | undefined;
  /** The owner's patterns that applied in the folder. */
  patterns: string;
  hasIgnoreFile: boolean;
  entries: [Role, string][];
}

const WATCHED_ENV_FILES = 8;
const stampOfAll = (paths: string[]) => paths.map((path) => stampOf(targetAt(path))).join();

/** Finds what needs guarding in one project. A repeat reads only the folders and files that have changed. */
export class PathScanner {
  private listings = new Map<string, Listing>();
  private readonly inspector: Inspector;
  /** Where each masked file was. A command can move its folder to where such a file would not be inspected. */
  private readonly maskedBefore = new Map<string, string>();
  private readonly maskedNames = new Set<string>();
  private stampAbove = "";
  private latest?: { sensitive: SensitivePaths; watched: string[]; stamp: string; goodUntil: number };

  constructor(
    private readonly root: string,
    private readonly git: GitFacts,
    private readonly privateLinks?: PrivateLinks,
  ) {
    this.inspector = new Inspector(root);
  }

  /**
   * For calls that must be quick: about a second's work, nearest folders first. It is reused for a
   * moment, unless the project's own folder, one of the nearest `.env` files or git's settings change.
   */
  async recent(policy: FilePolicy): Promise<SensitivePaths> {
    const { latest } = this;
    if (latest && Date.now() < latest.goodUntil && latest.stamp === stampOfAll(latest.watched)) {
      return latest.sensitive;
    }
    return this.take(policy, Date.now() + 1000);
  }

  async take(policy: FilePolicy, deadline = Number.POSITIVE_INFINITY): Promise<SensitivePaths> {
    const startedAt = Date.now();
    const before = stampOfAll(this.latest?.watched ?? []);
    const found = await this.walk(policy, deadline);
    const config = await this.git.config(this.root).catch(() => undefined);
    const envAbove = envFilesAbove(this.root, config?.top);
    this.stampAbove = stampOfAll(envAbove);
    const contents = await this.inspector.inspectAll({ ...found, envAbove }, policy, deadline + 250);
    const sensitive = await this.conclude(found, contents, policy);
    const nearest = found.envFile.slice(0, WATCHED_ENV_FILES).map((path) => join(this.root, path));
    const watched = [this.root, ...nearest, ...envAbove, ...(config?.files ?? [])];
    // A change during the walk must show, so the stamps are those from before it, if they are of the same files.
    const stamp = String(watched) === String(this.latest?.watched) ? before : stampOfAll(watched);
    const goodUntil = Date.now() + Math.max(1000, Math.min(20 * (Date.now() - startedAt), 20_000));
    this.latest = { sensitive, watched, stamp, goodUntil };
    return sensitive;
  }

  /** Finds every protected file and repository, but opens no file, so what it says of secrets may be out of date. */
  async takeNames(policy: FilePolicy): Promise<SensitivePaths> {
    return this.conclude(await this.walk(policy, Number.POSITIVE_INFINITY), this.inspector.contents, policy);
  }

  private async walk(policy: FilePolicy, deadline: number): Promise<Found> {
    let pausedAt = Date.now();
    const listings = new Map<string, Listing>();
    const found = Object.fromEntries(ROLES.map((role) => [role, role === "folder" ? ["."] : []])) as Found;
    // The list of folders grows while it is walked.
    for (const folder of found.folder) {
      const listing = this.list(folder, policy, listings.get(posix.dirname(folder))?.patterns);
      listings.set(folder, listing);
      for (const [role, path] of listing.entries) {
        found[role].push(path);
        if (role === "dependencies" && posix.basename(path) === "vendor") found.folder.push(...this.checkoutsIn(path));
      }
      if (Date.now() > deadline) break;
      if (Date.now() - pausedAt > 20) pausedAt = await yieldToEvents().then(Date.now);
    }
    const complete = listings.size === found.folder.length;
    this.listings = complete ? listings : new Map([...this.listings, ...listings]);
    return found;
  }

  /** Corrects what the names say by what the files contain and what git says. */
  private async conclude(found: Found, contents: Map<string, Contents>, policy: FilePolicy): Promise<SensitivePaths> {
    const tops = [...new Set([".", ...found.repositories.map((gitFolder) => posix.dirname(gitFolder))])];
    const facts = await Promise.all(tops.map((top) => this.git.facts(join(this.root, top))));
    const fromGit = (list: keyof RepositoryFacts) => facts.flatMap((each) => each[list]);
    const byName = new Set([...found.private, ...found.privateLink]);
    const hidden: string[] = [];
    const masked = [...found.moved];
    const open: string[] = [];
    const stamps: number[] = [];
    const indexes = new Map<string, ReadonlySet<string>>();
    for (const [path, { kind, stamp, isKeyFile, mayBeFixture, secrets }] of contents) {
      const isPrivate = byName.has(path);
      if (kind || isPrivate) stamps.push(stamp);
      const mayBeOpen =
        isKeyFile || (mayBeFixture && isEnvFile(path) && !isCredentialName(`${this.root}/${posix.dirname(path)}/`));
      if (isPrivate ? !mayBeOpen : !kind || kind === "certificate" || policy.isAllowed(path)) continue;
      const top = tops.findLast((each) => path.startsWith(`${each}/`)) ?? ".";
      if (!indexes.has(top)) indexes.set(top, await this.git.tracked(join(this.root, top)));
      const isTracked = indexes.get(top)?.has(top === "." ? path : path.slice(top.length + 1));
      if (isPrivate) {
        if ((kind === "certificate" || (isTracked && mayBeFixture)) && !policy.isDenied(path)) open.push(path);
      } else if (!isTracked) (kind === "key" ? hidden : masked).push(path);
      // A committed .envrc is as much a mistake as a committed .env.
      else if (isEnvFile(path) || (kind === "key" && !mayBeFixture)) hidden.push(path);
      // A command could encode what it reads, and so pass the masking. Committed words without a digit are left to it:
      // they are mostly placeholders or a local service's password, and a build needs them as they are.
      else if (kind === "secrets" && secrets.some(({ prefix, value }) => !prefix && /\d/.test(value)))
        masked.push(path);
    }

    const isPublic = new Set(open);
    const hasSecrets = (path: string) =>
      !isPublic.has(path) && (policy.isPrivate(path) || hidden.includes(path) || masked.includes(path));
    for (const path of found.editorCopy.filter(
      (copy) => !masked.includes(copy) && editedOriginals(copy).some(hasSecrets),
    )) {
      hidden.push(path);
      stamps.push(entryAt(join(this.root, path))?.birthtimeMs ?? 0);
    }
    const encrypted = this.targets(fromGit("encrypted")).filter((path) => !policy.isAllowed(path));
    const places = {
      private: found.private.filter((path) => !isPublic.has(path)),
      protected: found.protected,
      masked: [...new Set(masked)],
      repositories: found.repositories,
      dependencies: found.dependencies,
      links: found.links,
      locked: found.locked,
    };
    const privateLinks = found.privateLink.filter((path) => !isPublic.has(path));
    const linked = this.targets(privateLinks);
    const remembered = this.remembered(privateLinks, places.private, found, policy).filter(
      (path) => !policy.isAllowed(path),
    );
    const aliases = {
      private: [...new Set([...linked, ...remembered, ...hidden, ...encrypted])],
      protected: [...new Set(this.targets([...found.protectedLink, ...fromGit("trusted")]))],
    };
    const credentials = fromGit("credentials");
    const version = digest(JSON.stringify([places, aliases, open, stamps, credentials, this.stampAbove]));
    if (this.latest?.sensitive.version === version) return this.latest.sensitive;
    for (const path of masked) {
      if (!found.moved.includes(path)) this.maskedBefore.set(this.identity(path), path);
      this.maskedNames.add(posix.basename(path));
    }
    const secrets = new KnownSecrets([...this.inspector.secrets, ...credentials.map((value) => ({ value }))]);
    return { ...places, aliases: { ...aliases, public: isPublic }, secrets, version };
  }

  /** Files that a command could otherwise open: by deleting a link, or by making their folder look like Composer's. */
  private remembered(privateLinks: string[], privateFiles: string[], found: Found, policy: FilePolicy): string[] {
    const ignoreLinks = found.protectedLink.filter(isIgnoreFile);
    const isDenied = (path: string) => policy.isDenied(path) || policy.isDenied(`${path}/`);
    const present = [
      ...privateLinks.flatMap((link) => this.targets([link]).map((target) => [target, [target]])),
      ...ignoreLinks.map((link) => [`${link} ${this.targets([link])}`, privateFiles.filter(isDenied)]),
      ...found.folder
        .filter((folder) => posix.basename(folder) === "vendor")
        .map((folder) => [folder, privateFiles.filter((path) => path.startsWith(`${folder}/`))]),
    ];
    return this.privateLinks?.update(this.root, Object.fromEntries(present)) ?? [];
  }

  private list(folder: string, policy: FilePolicy, inherited: string | undefined): Listing {
    const absolute = `${this.root}/${folder}`;
    const stamp = stampOf(targetAt(absolute));
    const known = this.listings.get(folder);
    const isUnchanged = known?.stamp === stamp;
    const patterns =
      (isUnchanged && !known.hasIgnoreFile ? inherited : undefined) ?? policy.patternsIn(folder).join("\n");
    if (isUnchanged && known.patterns === patterns) return known;

    const children = quietly(() => readdirSync(`${absolute}/.`, { withFileTypes: true }));
    // What cannot be listed may hold anything, and its mode can be changed back.
    if (!children && folder === "." && entryAt(this.root))
      throw new TrestleError("system_error", `${this.root} cannot be listed.`, askUser("correct its permissions."));
    if (!children) {
      const entries = (["private", "locked"] as const).map((role): [Role, string] => [role, folder]);
      return { stamp: undefined, patterns, hasIgnoreFile: false, entries: folder === "." ? [] : entries };
    }
    const inProtected = folder !== "." && policy.isProtected(folder);
    const entries: Listing["entries"] = [];
    for (const child of children) {
      const path = folder === "." ? child.name : `${folder}/${child.name}`;
      if (child.isSymbolicLink()) entries.push(["links", path]);
      for (const role of this.roles(child, path, policy, inProtected)) entries.push([role, path]);
    }
    return { stamp, patterns, hasIgnoreFile: children.some(({ name }) => isIgnoreFile(name)), entries };
  }

  private roles(entry: Dirent, path: string, policy: FilePolicy, inProtected: boolean): Role[] {
    const isFolder = entry.isDirectory();
    if (entry.name === ".git") return ["repositories"];
    if (entry.name.startsWith(STAGING_PREFIX)) return [];
    const isEnv = !isFolder && isEnvFile(path);
    if (policy.isPrivate(isFolder ? `${path}/` : path)) {
      // A Python virtual environment is often called .env.
      if (isFolder && entryAt(join(this.root, path, "pyvenv.cfg"))) return ["dependencies"];
      const role = entry.isSymbolicLink() ? "privateLink" : "private";
      return isFolder ? [role] : [role, isEnv ? "envFile" : "inspected"];
    }
    const roles: Role[] = isEnv ? ["envFile"] : entry.isFile() && isWorthInspecting(path) ? ["inspected"] : [];
    if (entry.isFile() && this.wasMaskedElsewhere(entry.name, path)) roles.push("moved");
    if (entry.isFile() && editedOriginals(path).length > 0) roles.push("editorCopy");
    if (policy.isProtected(path)) {
      if (!inProtected) roles.push("protected");
      if (entry.isSymbolicLink()) roles.push("protectedLink");
    }
    if (isFolder) roles.push(this.holdsPackages(entry.name, path) ? "dependencies" : "folder");
    return roles;
  }

  private wasMaskedElsewhere(name: string, path: string): boolean {
    if (!this.maskedNames.has(name)) return false;
    return (this.maskedBefore.get(this.identity(path)) ?? path) !== path;
  }

  private identity(path: string): string {
    const stats = targetAt(join(this.root, path));
    return `${stats?.ino} ${stats?.mtimeMs}`;
  }

  /** Composer's packages come with their own workflows and editor settings, too many to guard one by one. */
  private holdsPackages(name: string, path: string): boolean {
    if (name === "vendor") return existsSync(join(this.root, path, "composer", "installed.json"));
    return name === "node_modules" || name === "site-packages";
  }

  /** Composer keeps its packages two levels down. A repository above that level is the owner's work. */
  private checkoutsIn(vendor: string): string[] {
    const paths = quietly(() => readdirSync(join(this.root, vendor)))?.map((name) => `${vendor}/${name}`) ?? [];
    return paths.filter((path) => existsSync(join(this.root, path, ".git")) && this.targets([path])[0] === path);
  }

  /** Where the given places lead, if that is inside the project's work tree. */
  private targets(places: string[]): string[] {
    return places
      .flatMap((place) => quietly(() => realPath(attach(this.root, place))) ?? [])
      .filter((target) => target !== this.root && isInside(target, this.root))
      .map((target) => pathFrom(this.root, target))
      .filter((target) => !target.split("/").includes(".git"));
  }
}

/** A package of a monorepo often takes its settings from the repository's top, so those values turn up in it too. */
function envFilesAbove(root: string, top = root): string[] {
  return upwards(root)
    .filter((folder) => folder !== root && isInside(folder, top))
    .flatMap((folder) =>
      (quietly(() => readdirSync(folder)) ?? []).filter(isEnvFile).map((name) => join(folder, name)),
    );
}

/** A folder that cannot be read, or a loop of links, must not stop the scan of the rest. */
function quietly<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

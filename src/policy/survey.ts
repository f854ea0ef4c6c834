import { type Dirent, existsSync, readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { setImmediate as yieldToEvents } from "node:timers/promises";
import { digest } from "../base/ids.js";
import { attach, entryAt, isInside, pathFrom, realPath } from "../base/paths.js";
import { stampOf } from "../base/stamp.js";
import { type Contents, inspect, isWorthInspecting } from "./contents.js";
import type { Aliases, FilePolicy } from "./files.js";
import type { GitFacts, RepositoryFacts } from "./git-facts.js";
import { KnownSecrets } from "./known-secrets.js";
import { Masker } from "./masker.js";
import { isEnvFile, isSample, STAGING_PREFIX } from "./names.js";

/** The places in a project that need guarding, as relative paths. A folder stands for all that is in it. */
export interface Findings {
  private: string[];
  protected: string[];
  /** Untracked files with secrets in them, which commands see as masked copies. */
  masked: string[];
  /** The `.git` of each repository. */
  repositories: string[];
  /** Folders of installed packages, which are not looked into. */
  dependencies: string[];
  /** Every symbolic link. */
  links: string[];
  aliases: Aliases;
  /** The secret values of the project's files and of git's settings. */
  secrets: KnownSecrets;
  /** Changes when one of the lists does, or when a private or a masked file is written or replaced. */
  version: string;
}

type Role =
  | "folder"
  | "private"
  | "protected"
  | "repositories"
  | "dependencies"
  | "links"
  | "privateLink"
  | "protectedLink"
  | "envFile"
  | "inspected";
type Found = Record<Role, string[]>;

interface Listing {
  stamp: string | undefined;
  entries: [Role, string][];
}

/** A tracked key is taken for a test's, unless its name says that it is in real use. */
const isTestKey = (path: string) => isSample(path) || !/(?:^|\/)id_|prod|deploy|live|master|release/i.test(path);

/** Finds what needs guarding in one project. A repeat reads only the folders and files that have changed. */
export class Survey {
  private listings = new Map<string, Listing>();
  private contents = new Map<string, Contents>();
  private env = { id: "[]", secrets: new KnownSecrets([]) };
  private latest?: { findings: Findings; topChangedAt: number | undefined; goodUntil: number };

  constructor(
    private readonly root: string,
    private readonly git?: GitFacts,
  ) {}

  /** For calls that must be quick: about a second's work, nearest folders first, and reused for a moment. */
  async recent(policy: FilePolicy): Promise<Findings> {
    const { latest } = this;
    if (latest && Date.now() < latest.goodUntil && latest.topChangedAt === entryAt(this.root)?.ctimeMs) {
      return latest.findings;
    }
    return this.take(policy, Date.now() + 1000);
  }

  async take(policy: FilePolicy, deadline = Number.POSITIVE_INFINITY): Promise<Findings> {
    const startedAt = Date.now();
    const topChangedAt = entryAt(this.root)?.ctimeMs;
    let pausedAt = startedAt;
    const pause = async () => {
      pausedAt = await yieldToEvents().then(Date.now);
    };

    const listings = new Map<string, Listing>();
    const found: Found = {
      folder: ["."],
      private: [],
      protected: [],
      repositories: [],
      dependencies: [],
      links: [],
      privateLink: [],
      protectedLink: [],
      envFile: [],
      inspected: [],
    };
    // The list of folders grows while it is walked.
    for (const folder of found.folder) {
      const listing = this.list(folder, policy);
      listings.set(folder, listing);
      for (const [role, path] of listing.entries) found[role].push(path);
      if (Date.now() > deadline) break;
      if (Date.now() - pausedAt > 20) await pause();
    }
    const complete = listings.size === found.folder.length;
    this.listings = complete ? listings : new Map([...this.listings, ...listings]);

    const contents = new Map<string, Contents>();
    const plain = new Masker();
    for (const path of found.envFile)
      contents.set(path, inspect(this.root, path, policy, plain, this.contents.get(path)));
    if ([...contents].some(([path, result]) => result !== this.contents.get(path))) {
      const values = [...contents.values()].flatMap(({ secrets }) => secrets.filter(({ prefix }) => !prefix));
      const id = JSON.stringify(values);
      // Any other file may contain one of the new values.
      if (id !== this.env.id) this.contents = new Map();
      this.env = { id, secrets: new KnownSecrets(values) };
    }
    const masker = plain.with(this.env.secrets);
    for (const path of found.inspected) {
      const known = this.contents.get(path);
      const result = Date.now() > deadline + 250 ? known : inspect(this.root, path, policy, masker, known);
      if (result) contents.set(path, result);
      if (Date.now() - pausedAt > 20) await pause();
    }
    this.contents = contents;

    const findings = await this.conclude(found, contents, policy);
    const goodUntil = Date.now() + Math.max(1000, Math.min(20 * (Date.now() - startedAt), 20_000));
    this.latest = { findings, topChangedAt, goodUntil };
    return findings;
  }

  /** Corrects what the names say by what the files contain and what git says. */
  private async conclude(found: Found, contents: Map<string, Contents>, policy: FilePolicy): Promise<Findings> {
    const tops = [...new Set([".", ...found.repositories.map((gitFolder) => posix.dirname(gitFolder))])];
    const facts = await Promise.all(tops.map((top) => this.git?.facts(join(this.root, top))));
    const fromGit = (list: keyof RepositoryFacts) => facts.flatMap((each) => each?.[list] ?? []);
    const byName = new Set([...found.private, ...found.privateLink]);
    const [hidden, masked, open, stamps] = [[], [], [], []] as [string[], string[], string[], string[]];
    const indexes = new Map<string, ReadonlySet<string> | undefined>();
    const isTracked = async (path: string) => {
      const top = tops.findLast((each) => path.startsWith(`${each}/`)) ?? ".";
      if (!indexes.has(top)) indexes.set(top, await this.git?.tracked(join(this.root, top)));
      return indexes.get(top)?.has(top === "." ? path : path.slice(top.length + 1));
    };
    for (const [path, { kind, stamp, isKeyFile }] of contents) {
      if (!kind && !byName.has(path)) continue;
      stamps.push(stamp);
      if (byName.has(path)) {
        if (!isKeyFile || policy.isDenied(path)) continue;
        if (kind === "certificate" || (isTestKey(path) && (await isTracked(path)))) open.push(path);
      } else if (kind !== "certificate" && !policy.isAllowed(path)) {
        // A committed .envrc is as much a mistake as a committed .env.
        if (await isTracked(path)) isEnvFile(path) && hidden.push(path);
        else (kind === "key" ? hidden : masked).push(path);
      }
    }

    const isPublic = new Set(open);
    const encrypted = this.targets(fromGit("encrypted")).filter((path) => !policy.isAllowed(path));
    const places = {
      private: found.private.filter((path) => !isPublic.has(path)),
      protected: found.protected,
      masked,
      repositories: found.repositories,
      dependencies: found.dependencies,
      links: found.links,
    };
    const aliases = {
      private: [...this.targets(found.privateLink.filter((path) => !isPublic.has(path))), ...hidden, ...encrypted],
      protected: [...new Set(this.targets([...found.protectedLink, ...fromGit("trusted")]))],
    };
    const credentials = fromGit("credentials");
    const version = digest(JSON.stringify([places, aliases, open, stamps, credentials]));
    if (this.latest?.findings.version === version) return this.latest.findings;
    const values = [...contents.values()].flatMap(({ secrets }) => secrets);
    const secrets = new KnownSecrets([...values, ...credentials.map((value) => ({ value }))]);
    return { ...places, aliases: { ...aliases, public: isPublic }, secrets, version };
  }

  private list(folder: string, policy: FilePolicy): Listing {
    const absolute = join(this.root, folder);
    const stamp = [stampOf(quietly(() => entryAt(absolute))), ...policy.patternsIn(folder)].join();
    const known = this.listings.get(folder);
    if (known?.stamp === stamp) return known;

    const children = quietly(() => readdirSync(absolute, { withFileTypes: true }));
    // What cannot be listed may hold anything, and its mode can be changed back.
    if (!children) return { stamp: undefined, entries: folder === "." ? [] : [["private", folder]] };
    const inProtected = folder !== "." && policy.isProtected(folder);
    const entries: Listing["entries"] = [];
    for (const child of children) {
      const path = folder === "." ? child.name : `${folder}/${child.name}`;
      if (child.isSymbolicLink()) entries.push(["links", path]);
      for (const role of this.roles(child, path, policy, inProtected)) entries.push([role, path]);
    }
    return { stamp, entries };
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
    if (policy.isProtected(path)) {
      if (!inProtected) roles.push("protected");
      if (entry.isSymbolicLink()) roles.push("protectedLink");
    }
    if (isFolder) roles.push(this.holdsPackages(entry.name, path) ? "dependencies" : "folder");
    return roles;
  }

  /** Composer's packages come with their own workflows and editor settings, too many to guard one by one. */
  private holdsPackages(name: string, path: string): boolean {
    if (name === "vendor") return existsSync(join(this.root, path, "composer", "installed.json"));
    return name === "node_modules" || name === "site-packages";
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

/** A folder that cannot be read, or a loop of links, must not stop the survey of the rest. */
function quietly<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

import { type Dirent, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { attach, entryAt, isInside, pathFrom, realPath } from "../base/paths.js";
import { expandHome } from "../base/settings.js";
import { readSmallText } from "../base/text.js";
import type { Aliases, FilePolicy } from "./files.js";
import { isEnvFile, STAGING_PREFIX } from "./names.js";

/** The places in a project that need guarding, as relative paths. A folder stands for all that is in it. */
export interface Findings {
  private: string[];
  protected: string[];
  /** The `.git` of each repository. */
  repositories: string[];
  envFiles: string[];
  /** Folders of installed packages, which are not looked into. */
  dependencies: string[];
  aliases: Aliases;
}

type Role = Exclude<keyof Findings, "aliases"> | "folder" | "privateLink" | "protectedLink";

interface Listing {
  stamp: string | undefined;
  entries: [Role, string][];
}

/** A folder changed this recently may change again without its timestamp showing it. */
const SETTLED_MS = 2000;

/** Finds what needs guarding in one project. A repeat reads only the folders that have changed. */
export class Survey {
  private listings = new Map<string, Listing>();
  private latest?: { findings: Findings; topChangedAt: number | undefined; goodUntil: number };

  constructor(private readonly root: string) {}

  /** For calls that must be quick: at most a second's work, nearest folders first, and reused for a moment. */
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
    const listings = new Map<string, Listing>();
    const found: Record<Role, string[]> = {
      folder: ["."],
      private: [],
      protected: [],
      repositories: [],
      envFiles: [],
      dependencies: [],
      privateLink: [],
      protectedLink: [],
    };
    let pausedAt = startedAt;
    // The list of folders grows while it is walked.
    for (const folder of found.folder) {
      const listing = this.list(folder, policy);
      listings.set(folder, listing);
      for (const [role, path] of listing.entries) found[role].push(path);
      if (Date.now() > deadline) break;
      if (Date.now() - pausedAt > 20) pausedAt = await breathe().then(Date.now);
    }
    const complete = listings.size === found.folder.length;
    this.listings = complete ? listings : new Map([...this.listings, ...listings]);

    const { folder: _, privateLink, protectedLink, ...places } = found;
    const hooks = found.repositories.flatMap((gitFolder) => this.hookPlaces(gitFolder));
    const aliases = { private: this.targets(privateLink), protected: this.targets([...protectedLink, ...hooks]) };
    const findings = { ...places, aliases };
    this.latest = { findings, topChangedAt, goodUntil: Date.now() + Math.max(1000, 20 * (Date.now() - startedAt)) };
    return findings;
  }

  private list(folder: string, policy: FilePolicy): Listing {
    const absolute = join(this.root, folder);
    const changedAt = quietly(() => entryAt(absolute)?.ctimeMs) ?? Date.now();
    const stamp = Date.now() - changedAt > SETTLED_MS ? [changedAt, ...policy.patternsIn(folder)].join() : undefined;
    const known = this.listings.get(folder);
    if (stamp && known?.stamp === stamp) return known;

    const children = quietly(() => readdirSync(absolute, { withFileTypes: true }));
    // What cannot be listed may hold anything, and its mode can be changed back.
    if (!children) return { stamp: undefined, entries: folder === "." ? [] : [["private", folder]] };
    const inProtected = folder !== "." && policy.isProtected(folder);
    const entries: Listing["entries"] = [];
    for (const child of children) {
      const path = folder === "." ? child.name : `${folder}/${child.name}`;
      for (const role of this.roles(child, path, policy, inProtected)) entries.push([role, path]);
    }
    return { stamp, entries };
  }

  private roles(entry: Dirent, path: string, policy: FilePolicy, inProtected: boolean): Role[] {
    const isFolder = entry.isDirectory();
    if (entry.name === ".git") return ["repositories"];
    if (entry.name.startsWith(STAGING_PREFIX)) return [];
    const roles: Role[] = !isFolder && isEnvFile(path) ? ["envFiles"] : [];
    if (policy.isPrivate(isFolder ? `${path}/` : path)) {
      // A Python virtual environment is often called .env.
      if (isFolder && entryAt(join(this.root, path, "pyvenv.cfg"))) return ["dependencies"];
      return [...roles, entry.isSymbolicLink() ? "privateLink" : "private"];
    }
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

  /** Each hook, which may be a link into the work tree, and the folder that `core.hooksPath` names. */
  private hookPlaces(gitFolder: string): string[] {
    const hooks = quietly(() => readdirSync(join(this.root, gitFolder, "hooks"), { withFileTypes: true })) ?? [];
    const linked = hooks.filter((hook) => hook.isSymbolicLink()).map((hook) => join(gitFolder, "hooks", hook.name));
    const config = readSmallText(join(this.root, gitFolder, "config")) ?? "";
    const named = [...config.matchAll(/^\s*hooksPath\s*=\s*"?(.+?)"?\s*$/gim)].map(([, path = ""]) => expandHome(path));
    return [join(gitFolder, "hooks"), ...linked, ...named.map((path) => attach(join(gitFolder, ".."), path))];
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

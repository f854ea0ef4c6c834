import { dirname, join, posix } from "node:path";
import { askUser, TrestleError } from "../base/errors.js";
import { entryAt, isInside, pathFrom, realPath, upwards } from "../base/paths.js";
import { platform } from "../base/platform/index.js";
import { RESERVED_AT_TOP } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import type { GitView } from "./git-view.js";
import { coveredPaths } from "./guards.js";
import { borrowedMounts } from "./mounts.js";
import { entriesOf, existing } from "./toolchains.js";

/** Codex takes the whole profile as one argument. */
const MAX_PROFILE_BYTES = Math.min(100_000, 0.8 * platform.longestCommandLine);

/** What compilers and runtimes need beyond Codex's `:minimal`, and what that lists beside folders that are denied. */
const SYSTEM = [
  ...["usr", "bin", "sbin", "lib", "etc", "System", "Library", "nix/store", "opt/homebrew", "opt/local"],
  ...["private/var/db", "private/var/select", "Applications/Xcode.app"],
].map((name) => `/${name}`);
const SYSTEM_PRIVATE = [
  ...["/Library/Keychains", "/opt/homebrew/var", "/usr/local/var", "/private/var/db/dslocal"],
  // Every file of the owner's has a second path here.
  "/System/Volumes/Data",
];

/** Codex opens these for reading and writing, unless a rule names them. All programs share them. */
const SHARED_TEMP = ["/private/tmp", "/private/var/tmp"];

/** Codex lets every command look at the folders in here, though not into them. */
const VISIBLE = "/private/var";

/** Private files that may appear while a command runs. A glob knows no exception, so `.env*` would hide `.env.example`. */
const LATER_PRIVATE = [
  ...["", ".local", ".*.local", ".development", ".test", ".staging", ".production"].map((ending) => `.env${ending}`),
  ...[".dev.vars", ".netrc", "*.tfstate", "id_rsa", "id_ed25519"],
];

const MOST_GLOB_FOLDERS = 10;
const GLOB_SYNTAX = /[*?[\]{}]/;

type Access = "read" | "write" | "deny";

/** The file rules of a permission profile in Codex's own terms. */
export type Profile = {
  filesystem: Record<string, Access | Record<string, Access>>;
};

export interface Layout {
  /** Each with a whole scan. */
  projects: readonly Project[];
  views?: readonly GitView[];
  mayWrite: boolean;
  /** What stays hidden even inside a folder that is shown. */
  hidden: readonly string[];
  readable: readonly string[];
  writable: readonly string[];
  /** Paths in the projects that the history could not save, and that nothing may therefore change. */
  readOnly: readonly string[];
}

/** The profile in which commands run on macOS and Windows. Whatever it does not list is denied. */
export function buildProfile(layout: Layout): Profile {
  const { projects, views = [], mayWrite, readable, writable } = layout;
  const borrowed = projects.flatMap(borrowedMounts).flatMap(({ kind, target }) => (kind === "read" ? target : []));
  const rules = new Map<string, Access>();
  const set = (access: Access, paths: readonly string[]) => {
    for (const path of paths) rules.set(path, access);
  };
  // Seatbelt judges a path at each access. Windows puts each rule on a file, and would create one that is missing.
  const isSeatbelt = platform.sandbox !== "windows";
  if (isSeatbelt) {
    set("deny", [...existing(SYSTEM_PRIVATE), ...SHARED_TEMP]);
    set("read", existing(SYSTEM));
  }
  set("deny", existing(layout.hidden));
  set("read", [...borrowed, ...readable]);
  set("write", writable);
  set(
    mayWrite ? "write" : "read",
    projects.map(({ root }) => root),
  );
  for (const { source, writable } of views.flatMap(({ mounts }) => mounts))
    rules.set(source, writable ? "write" : "read");
  if (isSeatbelt) openParents(rules);

  const globs: Profile["filesystem"] = {};
  for (const project of projects) {
    const { root, sensitive, files } = project;
    const places = (paths: readonly string[]) =>
      paths.map((path) => join(root, path)).filter((path) => realPath(path) === path && (isSeatbelt || entryAt(path)));
    if (mayWrite) {
      const fixed = [".git", ...RESERVED_AT_TOP, ...sensitive.protected, ...sensitive.aliases.protected];
      set("read", [...places(files.isProtected(".") ? ["."] : fixed), ...layout.readOnly]);
    }
    const [secret, opened] = [
      places(coveredPaths(project)).filter(entryAt),
      readable.filter((path) => isInside(path, root)),
    ];
    set("deny", [...secret, ...places(sensitive.repositories)]);
    set("read", opened);
    // A glob wins over every path, so it would take back what the owner has opened.
    const later = isSeatbelt && opened.length === 0 ? laterPrivate(project, secret) : [];
    globs[root] = { ".": rules.get(root) ?? "read", ...Object.fromEntries(later.map((glob) => [glob, "deny"])) };
  }

  const paths = [...rules]
    .filter(([path, access]) => access !== accessAbove(path, rules) || SHARED_TEMP.includes(path))
    // Codex takes a key such as app/[id]/.env for a glob, which misses the file, unless it is the base of a table.
    .map(([path, access]) => [path, GLOB_SYNTAX.test(path) ? { ".": access } : access]);
  const filesystem = { ":root": "deny", ":minimal": "read", ...Object.fromEntries(paths), ...globs };
  if (JSON.stringify(filesystem).length > MAX_PROFILE_BYTES) {
    throw new TrestleError(
      "over_limit",
      `The sandbox would have to guard ${rules.size} paths one by one, more than it can take.`,
      askUser(
        "list folders of keys whole in .trestleignore, or to move the project to a folder with fewer neighbours.",
      ),
    );
  }
  return { filesystem };
}

/**
 * Globs for the top of a project and the folders that hold a private file. Codex lets no folder be renamed or removed in
 * which a glob could match, so one for any depth would stop every build that clears its output.
 */
function laterPrivate({ root, files }: Project, secret: readonly string[]): string[] {
  const folders = [...new Set([".", ...secret.map((path) => pathFrom(root, dirname(path)))])];
  // With a class for its first letter a name is a glob, which needs no file to exist.
  const globs = LATER_PRIVATE.filter((name) => files.isPrivate(name.replace("*", "x"))).map((name) =>
    name.replace(/^[^*]/, "[$&]"),
  );
  return folders
    .filter((folder) => !GLOB_SYNTAX.test(folder))
    .slice(0, MOST_GLOB_FOLDERS)
    .flatMap((folder) => globs.map((glob) => posix.join(folder, glob)));
}

function accessAbove(path: string, rules: ReadonlyMap<string, Access>): Access {
  return upwards(dirname(path)).flatMap((folder) => rules.get(folder) ?? [])[0] ?? "deny";
}

/**
 * Node looks at each folder above a script, and Seatbelt refuses even that for a denied one. A profile cannot open a
 * folder without its contents, so the folders on the way are opened, and everything else in them is denied.
 */
function openParents(rules: Map<string, Access>): void {
  const shown = [...rules].flatMap(([path, access]) => (access === "deny" ? [] : path));
  const isClosed = (folder: string) => (rules.get(folder) ?? accessAbove(folder, rules)) === "deny";
  const above = new Set(shown.flatMap((path) => upwards(dirname(path)).slice(0, -1)));
  // What is in a folder that cannot be listed could not be denied.
  const parents = [...above].filter(
    (folder) => isClosed(folder) && !isInside(folder, VISIBLE) && entriesOf(folder).length > 0,
  );
  for (const folder of parents) rules.set(folder, "read");
  for (const folder of parents) {
    for (const entry of entriesOf(folder)) {
      const path = join(folder, entry.name);
      // A link is judged by where it leads.
      if (!rules.has(path) && !entry.isSymbolicLink()) rules.set(path, "deny");
    }
  }
}

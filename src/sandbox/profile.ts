import { dirname, join } from "node:path";
import { askUser, TrestleError } from "../base/errors.js";
import { entryAt, isInside, realPath, upwards } from "../base/paths.js";
import { RESERVED_AT_TOP } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import type { GitView } from "./git-view.js";
import { coveredPaths } from "./guards.js";
import { borrowedMounts } from "./mounts.js";
import { entriesOf, existing } from "./toolchains.js";

/** Codex takes the whole profile as one argument. */
const MAX_PROFILE_BYTES = 100_000;

/** What compilers and runtimes need beyond Codex's `:minimal`, and what that lists beside folders that are denied. */
const SYSTEM = [
  ...["usr", "bin", "sbin", "lib", "etc", "System", "Library", "nix/store", "opt/homebrew", "opt/local"],
  ...["private/var/db", "private/var/select", "Applications/Xcode.app"],
].map((name) => `/${name}`);
const SYSTEM_PRIVATE = ["/Library/Keychains", "/opt/homebrew/var", "/usr/local/var", "/private/var/db/dslocal"];

/** Private files that may appear while a command runs. A glob knows no exception, so `.env*` would hide `.env.example`. */
const LATER_PRIVATE = [
  ...["", ".local", ".*.local", ".development", ".test", ".staging", ".production"].map((ending) => `.env${ending}`),
  ...[".dev.vars", ".netrc", "*.tfstate", "id_rsa", "id_ed25519"],
];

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

/** The profile in which commands run on macOS. Whatever it does not list is denied. */
export function buildProfile(layout: Layout): Profile {
  const { projects, views = [], mayWrite, readable, writable } = layout;
  const borrowed = projects.flatMap(borrowedMounts).flatMap(({ kind, target }) => (kind === "read" ? target : []));
  const rules = new Map<string, Access>();
  const set = (access: Access, paths: readonly string[]) => {
    for (const path of paths) rules.set(path, access);
  };
  set("deny", existing([...SYSTEM_PRIVATE, ...layout.hidden]));
  set("read", [...existing(SYSTEM), ...borrowed, ...readable]);
  set("write", writable);
  set(
    mayWrite ? "write" : "read",
    projects.map(({ root }) => root),
  );
  for (const { source, writable } of views.flatMap(({ mounts }) => mounts))
    rules.set(source, writable ? "write" : "read");
  openParents(rules);

  const globs: Profile["filesystem"] = {};
  for (const project of projects) {
    const { root, sensitive, files } = project;
    const places = (paths: readonly string[]) =>
      paths.map((path) => join(root, path)).filter((path) => realPath(path) === path);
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
    const later = opened.length > 0 ? [] : LATER_PRIVATE.filter((name) => files.isPrivate(name.replace("*", "x")));
    globs[root] = {
      ".": rules.get(root) ?? "read",
      ...Object.fromEntries(later.map((name) => [`**/${name}`, "deny"])),
    };
  }

  const paths = [...rules]
    .filter(([path, access]) => access !== accessAbove(path, rules))
    // Codex takes a key such as app/[id]/.env for a glob, which misses the file, unless it is the base of a table.
    .map(([path, access]) => [path, /[*?[\]{}]/.test(path) ? { ".": access } : access]);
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
  const parents = new Set(shown.flatMap((path) => upwards(dirname(path)).slice(0, -1)).filter(isClosed));
  for (const folder of parents) rules.set(folder, "read");
  for (const folder of parents) {
    for (const entry of entriesOf(folder)) {
      const path = join(folder, entry.name);
      // A link is judged by where it leads.
      if (!rules.has(path) && !entry.isSymbolicLink()) rules.set(path, "deny");
    }
  }
}

import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { systemCode, TrestleError } from "../base/errors.js";
import { entryAt, isInside, pathFrom, realPath, upwards } from "../base/paths.js";
import { isSecretName, RESERVED_AT_TOP, SECRET_GLOBS } from "../policy/names.js";
import { installedPackages, type Project } from "../policy/project.js";
import { linkedGitFolder } from "./git-link.js";

/** Codex takes the whole profile as one argument, and Linux limits that to 128 KB. */
const MAX_PROFILE_BYTES = 60_000;

/** Codex mounts an empty folder on each of these names in every writable folder, unless the profile mentions it. */
const CODEX_PLACEHOLDERS = [".git", ".agents", ".codex", ".aws"];

/** Hidden entries of the home that are not private by name, but where people keep tokens and what they typed. */
const PERSONAL =
  /history$|^\.(?:bashrc|bash_profile|bash_login|profile|zshrc|zshenv|zprofile|viminfo|claude.*|cursor|gemini|Trash)$/;
const PERSONAL_DEEPER = [".config/fish", ".config/tunnel-client", ".local/share/keyrings", ".local/share/fish"];

type Access = "read" | "write" | "deny";

/** A permission profile in Codex's own terms. */
export type Profile = {
  filesystem: Record<string, Access | { ".": Access }>;
  network: { enabled: true; allow_local_binding: true };
};

export interface Layout {
  /** With complete findings. */
  projects: readonly Project[];
  mayWrite: boolean;
  /** The roots and the private places. */
  hidden: readonly string[];
  readable: readonly string[];
  writable: readonly string[];
  /** Paths in the projects that the history could not save, and that nothing may therefore change. */
  readOnly?: readonly string[];
}

/** The one profile in which commands and Codex run. It names exact paths, so it agrees with the file policy. */
export function buildProfile({ projects, mayWrite, hidden, readable, writable, readOnly = [] }: Layout): Profile {
  const rules = new Map<string, Access>([[":root", "read"]]);
  const toWrite = [...writable, ...(mayWrite ? projects.map(({ root }) => root) : [])];
  const toRead = [
    ...readable,
    ...projects.flatMap(surroundings),
    ...(mayWrite ? [] : projects.map(({ root }) => root)),
  ];

  // Codex can open a writable folder inside a denied one, but not a readable one: there, its neighbours are denied.
  const hide = (path: string) => {
    const stats = entryAt(path);
    if (!stats || stats.isSymbolicLink() || toRead.includes(path) || toWrite.includes(path)) return;
    const needed = toRead.filter((kept) => !toWrite.some((folder) => isInside(kept, folder) && isInside(folder, path)));
    if (!needed.some((kept) => isInside(kept, path))) rules.set(path, "deny");
    else for (const name of readdirSync(path)) if (!isPlaceholder(path, name)) hide(join(path, name));
  };
  const openFolder = (folder: string) => {
    rules.set(folder, "write");
    for (const path of CODEX_PLACEHOLDERS.map((name) => join(folder, name)))
      if (!entryAt(path)) rules.set(path, "write");
  };

  const home = realPath(homedir());
  const inProject = (path: string) => projects.some(({ root }) => path !== root && isInside(path, root));
  // A root that holds the whole home hides no more of it than any other: toolchains live in its hidden folders.
  for (const path of [...hidden.filter((each) => !isInside(home, each)), ...homeEntries(home)]) hide(path);
  for (const folder of toWrite) openFolder(folder);
  for (const project of projects) {
    const { findings, root, files } = project;
    const places = (paths: readonly string[]) => paths.map((path) => join(root, path)).filter(isNoLink);
    const secret = [...places([...findings.private, ...findings.aliases.private]), ...hidden.filter(inProject)];
    for (const path of secret) hide(path);
    if (!mayWrite) continue;
    const fixed = places([
      ".git",
      ...RESERVED_AT_TOP,
      ...findings.protected,
      ...findings.aliases.protected,
      ...findings.repositories,
      ...readOnly.filter((path) => isInside(path, root)).map((path) => pathFrom(root, path)),
    ]);
    // A private file has no rule yet if commands.readable opens it.
    for (const path of [...fixed, ...secret]) if (!rules.has(path)) rules.set(path, "read");
    if (files.isProtected(".")) rules.set(root, "read");
    // A mount cannot be renamed, so no guarded file can be moved, with its folder, to where another rule applies.
    for (const folder of new Set([...secret, ...fixed].flatMap((path) => upwards(dirname(path))))) {
      const isOpen = rules.get(root) === "write" && ![...fixed, ...secret].some((path) => isInside(folder, path));
      if (inProject(folder) && isOpen) openFolder(folder);
    }
  }

  const filesystem = Object.fromEntries(
    [...rules]
      .filter(([path]) => !isHiddenAlready(path, rules))
      // Codex takes a key such as app/[id]/.env for a glob, which misses the file, unless it is the base of a table.
      .map(([path, access]) => [path, /[*?[\]{}]/.test(path) ? { ".": access } : access]),
  );
  if (JSON.stringify(filesystem).length > MAX_PROFILE_BYTES) {
    throw new TrestleError(
      "over_limit",
      `The sandbox would have to guard ${rules.size} paths one by one, more than it can take.`,
      "Ask the user to list folders of keys whole in .trestleignore, exempt test keys with files.allow, or narrow the roots.",
    );
  }
  // With networking off altogether, Node can neither start children nor listen. A proxy that allows no host stands in.
  return { filesystem, network: { enabled: true, allow_local_binding: true } };
}

/** Another command's placeholder may go before this sandbox starts, which then fails for want of the path. */
function isPlaceholder(folder: string, name: string): boolean {
  return [".git", ...RESERVED_AT_TOP].some((path) => path.split("/")[0] === name) && isHollow(join(folder, name));
}

function isHollow(path: string): boolean {
  try {
    return readdirSync(path).every((name) => isHollow(join(path, name)));
  } catch (error) {
    return systemCode(error) === "ENOENT";
  }
}

function isNoLink(path: string): boolean {
  return entryAt(path) !== undefined && existsSync(path) && realPath(path) === path;
}

/** A mount below a denied folder would fail, or bring the folder's name back. */
function isHiddenAlready(path: string, rules: Map<string, Access>): boolean {
  const nearest = upwards(dirname(path)).find((folder) => rules.has(folder));
  return rules.get(path) !== "write" && nearest !== undefined && rules.get(nearest) === "deny";
}

function homeEntries(home: string): string[] {
  if (!existsSync(home) || dirname(home) === home) return [];
  const atTop = readdirSync(home).filter((name) => !name.startsWith(".") || PERSONAL.test(name) || isSecretName(name));
  const deeper = SECRET_GLOBS.filter((glob) => glob.includes("/")).flatMap((glob) =>
    glob.endsWith("*") ? [glob.slice(0, -1), glob.replace("*", ".toml")] : glob,
  );
  // This also drops what lies in a folder that the owner cannot enter, such as a ~/.docker made under sudo.
  return [...atTop, ...deeper, ...PERSONAL_DEEPER].map((name) => join(home, name)).filter(existsSync);
}

/** What a project's tools need from outside it: its repository's `.git`, and installed packages. */
function surroundings({ root, origin }: Project): string[] {
  const dotGit = upwards(root)
    .map((folder) => join(folder, ".git"))
    .find((path) => entryAt(path)?.isFile() || existsSync(join(path, "HEAD")));
  const gitFolder = dotGit && linkedGitFolder(dotGit);
  const hoisted = upwards(dirname(origin?.root ?? root)).map((folder) => join(folder, "node_modules"));
  const borrowed = origin ? installedPackages(origin).map((path) => join(origin.root, path)) : [];
  return [dotGit, gitFolder, ...hoisted, ...borrowed].flatMap((path) => (path && existsSync(path) ? path : []));
}

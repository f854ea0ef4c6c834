// What a Linux sandbox shows besides its projects. Whatever is not listed here does not exist in it.

import { existsSync, mkdirSync, readlinkSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative } from "node:path";
import { TrestleError } from "../base/errors.js";
import { entryAt, isInside, realPath, upwards } from "../base/paths.js";
import { readTextIfPossible } from "../base/text.js";
import { isDependency, isInternalName, isSecretName } from "../policy/names.js";
import { installedPackages, type Project } from "../policy/project.js";
import { entriesOf, existing } from "./toolchains.js";

export type Mount =
  | { kind: "read" | "write" | "link"; source: string; target: string }
  /** A temporary folder, or an empty and read-only entry in the place of a real one. */
  | { kind: "temp" | "hidden"; target: string }
  /** Reads fall through to `source`, and writes go to `changes`. */
  | { kind: "overlay"; source: string; changes: string; target: string };

const SYSTEM = ["usr", "etc", "bin", "sbin", "lib", "lib32", "lib64", "sys", "nix/store", "run/current-system"];

/** How many entries of an opened folder are searched for private files. */
const MOST_SEARCHED = 200_000;

export const read = (path: string): Mount => ({ kind: "read", source: path, target: path });
export const write = (path: string): Mount => ({ kind: "write", source: path, target: path });
export const hidden = (target: string): Mount => ({ kind: "hidden", target });

export function systemMounts(): Mount[] {
  const folders = SYSTEM.map((name) => `/${name}`).filter(existsSync);
  return [
    ...folders.map((path): Mount => {
      return entryAt(path)?.isSymbolicLink() ? { kind: "link", source: readlinkSync(path), target: path } : read(path);
    }),
    ...existing(["/usr/src", "/usr/local/src"]).map(hidden),
    // Even without capabilities root owns /etc/shadow and the machine's keys.
    ...(process.getuid?.() === 0 ? notForEveryone("/etc").map(hidden) : []),
  ];
}

/** The machine's own npm settings without their logins, by path. */
export function systemSettings(): Record<string, string> {
  const clean = (text = "") => text.replace(/^.*(?:_auth|_password).*$/gim, "").replace(/:\/\/[^\s/]*@/g, "://");
  return Object.fromEntries(
    existing(["/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc"]).map((path) => [
      path,
      clean(readTextIfPossible(path)),
    ]),
  );
}

function notForEveryone(folder: string): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isSymbolicLink()) return [];
    return (entryAt(path)?.mode ?? 4) & 4 ? (entry.isDirectory() ? notForEveryone(path) : []) : path;
  });
}

/** Opening a folder does not open the private files in it. Each of those has to be named. */
export function privateIn(top: string, depth = Number.POSITIVE_INFINITY): string[] {
  if (isSecretName(`${top}/`)) return [];
  const found: string[] = [];
  const folders: [string, number][] = [[top, 1]];
  let searched = 0;
  for (const [folder, level] of folders) {
    for (const entry of entriesOf(folder)) {
      const path = join(folder, entry.name);
      if (++searched > MOST_SEARCHED)
        throw new TrestleError("over_limit", `${top} is too large to search for private files.`, "Open a part of it.");
      if (entry.isSymbolicLink()) continue;
      if (isInternalName(path) || isSecretName(entry.isDirectory() ? `${path}/` : path)) found.push(path);
      else if (entry.isDirectory() && level < depth && !isDependency(entry.name)) folders.push([path, level + 1]);
    }
  }
  return found;
}

/**
 * The packages that a project takes from outside itself. For a worktree, every other name in its origin leads to the
 * worktree's own file, so an editable install or a workspace link loads the code that is being changed.
 */
export function borrowedMounts({ root, origin }: Project): Mount[] {
  const hoisted = upwards(dirname(origin?.root ?? root)).map((folder) => join(folder, "node_modules"));
  const installed = origin ? installedPackages(origin).map((path) => join(origin.root, path)) : [];
  // A command can make such a name a link to anywhere.
  const borrowed = [...hoisted, ...installed].filter((path) => existsSync(path) && realPath(path) === path);
  const mirror = (own: string, original: string): Mount[] =>
    entriesOf(own).flatMap(({ name }): Mount[] => {
      const [source, target] = [join(own, name), join(original, name)];
      if (borrowed.includes(target) || name === ".git") return [];
      return borrowed.some((path) => isInside(path, target))
        ? mirror(source, target)
        : [{ kind: "link", source, target }];
    });
  return [...borrowed.map(read), ...(origin ? mirror(root, origin.root) : [])];
}

/** Makes each of `paths` lead where it does outside, though the links on its way are not shown. */
export function linksTo(paths: readonly string[]): Mount[] {
  return paths
    .filter((path) => existsSync(path))
    .flatMap((path) => upwards(path).findLast((above) => entryAt(above)?.isSymbolicLink()) ?? [])
    .map((target) => ({ kind: "link", source: realPath(target), target }));
}

/**
 * Bubblewrap's arguments for a list of mounts, in which a later one wins. `temp` is the project's lasting /tmp, and
 * `own` a folder that only this sandbox uses, with an empty file named `empty` in it.
 */
export function mountArguments(given: readonly Mount[], temp: string, own: string): string[] {
  const home = realPath(homedir());
  const all: Mount[] = [{ kind: "write", source: temp, target: "/tmp" }, { kind: "temp", target: home }, ...given];
  // Mount points must not be made in /tmp itself, where they would last and a command could turn them into links.
  for (const { target } of all.filter((each) => each.target.startsWith("/tmp/"))) {
    const name = relative("/tmp", target).split("/")[0] ?? "";
    const isFolder = target !== `/tmp/${name}` || entryAt(target)?.isDirectory();
    const place = entryAt(join(temp, name));
    if (place && !(isFolder ? place.isDirectory() : place.isFile())) rmSync(join(temp, name), { recursive: true });
    if (!all.some((each) => each.target === `/tmp/${name}`)) all.unshift({ kind: "temp", target: `/tmp/${name}` });
  }
  const sorted = [...new Map(all.map((mount) => [mount.target, mount])).values()].sort(
    (a, b) => a.target.split("/").length - b.target.split("/").length,
  );
  const placed = new Map<string, Mount>();
  const [args, sealed]: [string[], string[]] = [[], []];
  for (const mount of sorted) {
    const { target } = mount;
    const above = upwards(dirname(target)).flatMap((folder) => placed.get(folder) ?? [])[0];
    const isShown = above && "source" in above && above.source === above.target;
    // Under a link, the same file has a mount at its real path.
    if (above?.kind === "link" && mount.kind !== "temp") continue;
    if (mount.kind === "hidden" ? !isShown : isShown && (mount.kind === "link" || isSame(mount, above))) continue;
    placed.set(target, mount);
    if (mount.kind === "overlay") {
      const work = join(own, `work-${placed.size}`);
      mkdirSync(work);
      args.push("--overlay-src", mount.source, "--overlay", mount.changes, work, target);
    } else if ("source" in mount) {
      args.push({ read: "--ro-bind", write: "--bind", link: "--symlink" }[mount.kind], mount.source, target);
    } else if (mount.kind === "hidden" && !entryAt(target)?.isDirectory()) {
      args.push("--ro-bind", join(own, "empty"), target);
    } else {
      args.push("--tmpfs", target);
      if (target !== home) sealed.push("--remount-ro", target);
    }
  }
  return [...args, ...sealed];
}

function isSame(mount: Mount, above: Mount): boolean {
  return mount.kind === "read" && above.kind === "read" && mount.source === mount.target;
}

import { lstatSync, readlinkSync, realpathSync, type Stats } from "node:fs";
import { basename, dirname, isAbsolute, join, posix, relative, sep } from "node:path";
import { systemCode } from "./errors.js";

const isMissing = (error: unknown) => ["ENOENT", "ENOTDIR"].includes(systemCode(error) ?? "");

/** Whether `path` is `folder` or lies under it. Both are absolute and normalised. */
export function isInside(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

export function overlaps(a: string, b: string): boolean {
  return isInside(a, b) || isInside(b, a);
}

export function toPosix(path: string): string {
  return sep === "/" ? path : path.replaceAll(sep, "/");
}

/** `path` from `folder`, with forward slashes; "." for the folder itself. */
export function pathFrom(folder: string, path: string): string {
  return toPosix(relative(folder, path)) || ".";
}

/** `path`, then each folder above it. */
export function upwards(path: string): string[] {
  return dirname(path) === path ? [path] : [path, ...upwards(dirname(path))];
}

/** The folders that hold a path of a project, nearest first, without the project's own. */
export function foldersOver(path: string): string[] {
  return upwards(posix.dirname(path)).slice(0, -1);
}

/** What is at `path` itself, without following a link; undefined if nothing is. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** Where an absolute path really leads, also when it, or the target of a link on it, does not exist yet. */
export function realPath(path: string, linksLeft = 40): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (!isMissing(error) || linksLeft === 0 || dirname(path) === path) throw error;
    const place = join(realPath(dirname(path), linksLeft), basename(path));
    if (!entryAt(place)?.isSymbolicLink()) return place;
    return realPath(attach(dirname(place), readlinkSync(place)), linksLeft - 1);
  }
}

/** Like `path.resolve`, but keeps `..`, which after a link does not mean what it seems to. */
export function attach(folder: string, path: string): string {
  return isAbsolute(path) ? path : `${folder}${sep}${path}`;
}

/** Orders by code unit, which is the same on every machine. */
export function byName(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

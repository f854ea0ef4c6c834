import fs from "node:fs";
import { join } from "node:path";

/** All that is under `root`, apart from `.git`: each file's mode and bytes, each link's target, and each folder. */
export function treeOf(root) {
  const describe = (path) => {
    const stats = fs.lstatSync(path);
    if (stats.isDirectory()) return "folder";
    if (stats.isSymbolicLink()) return `-> ${fs.readlinkSync(path)}`;
    return `${(stats.mode & 0o777).toString(8)} x${stats.nlink} ${fs.readFileSync(path, "latin1")}`;
  };
  const paths = fs.readdirSync(root, { recursive: true }).filter((path) => !/^\.git(?:\/|$)/.test(path));
  return Object.fromEntries(paths.map((path) => [path, describe(join(root, path))]));
}

import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { builtPath, installationFolder } from "../base/installation.js";
import { isInside, realPath } from "../base/paths.js";
import type { Project } from "../policy/project.js";
import type { Request } from "./backend.js";
import { borrowedMounts, hidden, linksTo, type Mount, privateIn, read, systemMounts, write } from "./mounts.js";
import { existing } from "./toolchains.js";

/**
 * Everything that a Linux sandbox shows, but for package caches and git. `hiddenPlaces` lists the roots and Trestle's private
 * places, which stay hidden even inside a folder that is shown.
 */
export function layOut(projects: readonly Project[], request: Request, hiddenPlaces: readonly string[]): Mount[] {
  const { mayWrite, readable, writable, scratch, env } = request;
  const roots = projects.map(({ root }) => root);
  const outside = (paths: readonly string[]) => paths.filter((path) => !roots.some((root) => isInside(path, root)));
  const system = systemMounts();
  const relay = [builtPath("relay.js"), join(installationFolder(), "package.json")];
  const tools = outside([...request.toolchains(), ...existing(relay)]).filter(
    (path) => !system.some(({ kind, target }) => kind === "read" && isInside(path, target)),
  );
  const opened = outside([...readable, ...writable]);
  const secret = outside([
    ...tools.flatMap((path) => privateIn(path, 1)),
    ...opened.flatMap((path) => privateIn(path)),
  ]);
  const home = realPath(homedir());
  const named = [...(env.PATH ?? "").split(delimiter), ...Object.values(env), request.safeProgram ?? "", homedir()];
  return [
    ...linksTo(outside(named.filter((path) => isAbsolute(path)))),
    ...system,
    ...outside(existing(hiddenPlaces.filter((path) => path !== home))).map(hidden),
    ...projects.flatMap(borrowedMounts).filter(({ target }) => outside([target]).length > 0),
    ...tools.map(read),
    ...secret.map(hidden),
    ...outside(readable).map(read),
    ...outside(writable).map(write),
    write(join(scratch, "cache")),
    ...roots.map(mayWrite ? write : read),
  ];
}

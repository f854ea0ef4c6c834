import { execFileSync } from "node:child_process";
import { afterAll, onTestFinished } from "vitest";
import { createWorld } from "./world.js";

/** A world that ends with the running test. */
export async function newWorld(options) {
  const world = await createWorld(options);
  onTestFinished(() => world.close());
  return world;
}

/** A world with one stdio server for a whole test file; await it at the top. Each test arms a project of its own. */
export async function sharedServer(options) {
  const world = await createWorld(options);
  afterAll(() => world.close());
  const server = await world.stdio(options?.server);
  let projects = 0;
  const armed = async (files, projectOptions) => {
    const project = world.project(`project-${++projects}`, files, projectOptions);
    return { project, chat: await server.arm(project) };
  };
  return { world, server, armed };
}

/** The live processes whose command line holds `marker`, which a test makes unique. */
export function processesWith(marker) {
  const table = execFileSync("ps", ["-A", "-ww", "-o", "stat=,args="], { encoding: "utf8", maxBuffer: 2 ** 26 });
  return table.split("\n").filter((line) => line.includes(marker) && !line.trim().startsWith("Z"));
}

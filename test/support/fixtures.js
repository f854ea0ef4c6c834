import { afterAll, describe, onTestFinished, test } from "vitest";
import { lacks } from "./needs.js";
import { processTable } from "./processes.js";
import { createWorld } from "./world.js";

/** A world whose owner acts from this process, which is many times faster. `owner` is like `cli`, for quick commands. */
export async function testWorld(options) {
  const world = await createWorld(options);
  // Another build may have another store.
  if (options?.cli) return world;
  world.approve = async (id) => (await import("./owner.js")).approve(world, id);
  world.owner = async (args, { cwd = world.folder, env } = {}) =>
    (await import("./in-process.js")).runInProcess(args, { ...world.env, ...env }, cwd);
  return world;
}

/** A world that ends with the running test. */
export async function newWorld(options) {
  const world = await testWorld(options);
  onTestFinished(() => world.close());
  return world;
}

/** A world with one stdio server for a whole test file; await it at the top. Each test arms a project of its own. */
export async function sharedServer(options) {
  const world = await testWorld(options);
  afterAll(() => world.close());
  const server = await world.stdio(options?.server);
  let projects = 0;
  const armed = async (files, projectOptions) => {
    const project = world.project(`project-${++projects}`, files, projectOptions);
    return { project, chat: await server.arm(project) };
  };
  return { world, server, armed };
}

/** The live processes whose command line contains `marker`, which a test makes unique. */
export function processesWith(marker) {
  return processTable()
    .map(({ command }) => command)
    .filter((command) => command.includes(marker));
}

/** A `describe` whose set-up needs these programs. Without them it counts as one skipped test. */
export function describeWith(programs, title, body) {
  if (lacks(...programs)) test.skip(title, () => {});
  else describe(title, body);
}

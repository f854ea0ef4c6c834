import { afterAll, expect, onTestFinished } from "vitest";
import { processTable } from "../support/processes.js";
import { createWorld } from "../support/world.js";

export const SECRET = "made-up-secret-4f9a71c2";
export const WRITE = { sandbox: "workspace-write" };
export const DONE = { text: "Done." };

const FILES = {
  "a.txt": "one\ntwo\nthree\n",
  ".gitignore": ".env\nnode_modules/\nbuild/\n",
  ".env": `API_KEY=${SECRET}\n`,
};

/** A world with a stdio server in profile delegate, for a whole file; await it at the top. */
export const sharedDelegate = (options) => startDelegate(afterAll, options);

/** The same, for one test. */
export const newDelegate = (options) => startDelegate(onTestFinished, options);

async function startDelegate(atEnd, { codex, limits, ...options } = {}) {
  const world = await createWorld({
    ...options,
    settings: { codex, approvals: { mode: "auto" }, limits: { waitSec: 55, ...limits } },
  });
  atEnd(() => world.close());
  const connect = () => world.stdio({ args: [world.root, "--profile", "delegate"] });
  let projects = 0;
  const setting = {
    world,
    server: await connect(),
    /** Connects to a new server, as after the last one has died. */
    async reconnect() {
      setting.server = await connect();
    },
    /** Scripts the model, then calls a tool. `requests` are those that the model got meanwhile. */
    async call(tool, args, ...steps) {
      const seen = world.model.requests.length;
      if (steps.length > 0) world.model.script(...steps);
      return { ...(await setting.server.call(tool, args)), requests: world.model.requests.slice(seen) };
    },
    /** A new project, with `delegate` to hand Codex a task in it. */
    project(files, projectOptions) {
      const project = world.project(`project-${++projects}`, { ...FILES, ...files }, projectOptions);
      const delegate = (args, ...steps) =>
        setting.call("codex_delegate", { prompt: "Do it.", working_dir: project.root, ...args }, ...steps);
      return { ...project, delegate };
    },
    reply: ({ fields }, args, ...steps) =>
      setting.call("codex_reply", { thread_id: fields.thread_id, prompt: "Go on.", ...args }, ...steps),
    status: ({ fields }, args) => setting.call("job_status", { job_id: fields.job_id, ...args }),
    cancel: ({ fields }) => setting.call("job_cancel", { job_id: fields.job_id }),
  };
  return setting;
}

/** A step that keeps the model's answer back: `reached` resolves when it is asked for, and `release` sends it. */
export function held(answer = DONE) {
  const gate = {};
  const released = new Promise((resolve) => {
    gate.release = () => resolve(answer);
  });
  gate.reached = new Promise((resolve) => {
    gate.step = (request) => {
      resolve(request);
      return released;
    };
  });
  return gate;
}

export const addFile = (path, line) => ({ patch: `*** Begin Patch\n*** Add File: ${path}\n+${line}\n*** End Patch` });

export const eventually = (look) => expect.poll(look, { timeout: 40_000, interval: 100 });

/** The ids of a world's processes whose command line has `words`. */
function processesOf({ env }, words) {
  const all = processTable({ environment: true }).filter(({ command }) => command.includes(env.TRESTLE_HOME));
  return all.flatMap(({ pid, command }) => (command.includes(words) ? pid : []));
}

export const appServersOf = (world) => processesOf(world, " app-server ");
export const workersOf = (world) => processesOf(world, "cli.js worker");

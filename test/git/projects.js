// What the tests of git and undo share.

import { execFileSync } from "node:child_process";
import { chmodSync, lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { configure } from "../../src/base/settings.js";
import { createServices } from "../../src/tools/services.js";
import { sharedServer } from "../support/fixtures.js";

/** A shared server whose owner says yes to everything. `asked` collects what the owner was shown. */
export async function approvingServer(options) {
  const asked = [];
  const onElicit = ({ message }) => {
    asked.push(message);
    return { action: "accept", content: { approve: true } };
  };
  return { asked, ...(await sharedServer({ ...options, server: { onElicit } })) };
}

/** The same in mode auto. Each new project empties `asked`, and comes with `change`, which calls git_change. */
export async function gitServer(options) {
  const shared = await approvingServer({ settings: { approvals: { mode: "auto" } }, ...options });
  const armed = async (...args) => {
    const { project, chat } = await shared.armed(...args);
    shared.asked.length = 0;
    const through = (call) => (action, more) => call("git_change", { action, ...more });
    return { project, chat, change: Object.assign(through(chat.ok), { call: through(chat.call) }) };
  };
  return { ...shared, armed };
}

export function hook(project, name, script) {
  project.write({ [name]: `#!/bin/sh\n${script}\n` });
  chmodSync(project.path(name), 0o755);
}

/** Trestle's services in this process, on the world's home. */
export function servicesOf(world) {
  return createServices(configure({ folders: [world.root] }, world.env), world.env);
}

/** Runs a shell script in a project, as the user or a command would. */
export function shell(world, project, script) {
  return execFileSync("sh", ["-ec", script], { cwd: project.root, env: world.env, encoding: "utf8", stdio: "pipe" });
}

/** Every file and link outside `.git`, with its permissions and bytes. */
export function filesIn(root, folder = "") {
  const entries = readdirSync(join(root, folder)).flatMap((name) => {
    const path = folder ? `${folder}/${name}` : name;
    const stats = lstatSync(join(root, path));
    if (name === ".git") return [];
    if (stats.isDirectory()) return Object.entries(filesIn(root, path));
    if (stats.isSymbolicLink()) return [[path, `link to ${readlinkSync(join(root, path))}`]];
    const content = stats.isFile() ? readFileSync(join(root, path), "latin1") : "special";
    return [[path, `${(stats.mode & 0o7777).toString(8)} ${content}`]];
  });
  return Object.fromEntries(entries);
}

/** All that an index holds. Only `status` tells an intent to add from an empty file. */
export function indexOf(project, folder = ".") {
  const git = (...args) => project.git("-C", folder, ...args);
  return [git("ls-files", "--stage", "-v"), git("status", "--porcelain", "--untracked-files=no")].join("\n");
}

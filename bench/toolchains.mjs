// Installs, builds, tests and serves a small project of each toolchain through a real MCP client, in approval
// mode auto, and prints a table. Arguments choose rows, as in `npm run toolchains -- Go Cargo`.

import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createWorld } from "../test/support/world.js";
import { PROJECTS } from "./toolchains/projects.mjs";
import { startRegistry } from "./toolchains/registry.mjs";

const SERVE_MS = 120_000;
const CHROMIUM =
  "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync";

function output(line) {
  const [file, ...args] = line.split(" ");
  const { status, stdout } = spawnSync(file, args, { encoding: "utf8" });
  return status === 0 ? stdout.trim() : undefined;
}

// The home is a scratch one, so the tools are told where the real one keeps their installations.
const installations = Object.entries({ RUSTUP_HOME: ".rustup", PYENV_ROOT: ".pyenv" })
  .map(([name, folder]) => [name, process.env[name] ?? join(homedir(), folder)])
  .filter(([, folder]) => existsSync(folder));
const passed = Object.entries(process.env).filter(([name]) =>
  /^(?:JAVA_HOME|SSL_CERT_\w+|NODE_EXTRA_CA_CERTS|(?:https?|no)_proxy)$/i.test(name),
);
const env = {
  ...Object.fromEntries([...installations, ...passed]),
  npm_config_registry: output("npm config get registry"),
};
const world = await createWorld({ env, settings: { approvals: { mode: "auto" }, limits: { waitSec: 50 } } });
const registry = await startRegistry(join(world.folder, "registry"), world.env.HOME, output("javac -version"));
const server = await world.stdio();

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

/** A chat on a new project, whose owner approves whatever is asked, and counts it. */
async function open(name, files, options) {
  const project = world.project(name, files, options);
  project.write({ "fetch.cjs": "fetch(process.argv[2]).then((reply) => reply.text()).then(console.log);\n" });
  project.write({ ".env": "API_KEY=made-up-4f9a71c2\n" });
  const chat = await server.arm(project);
  const session = { project, chat, approvals: 0 };
  session.call = async (tool, input) => {
    let result = await chat.call(tool, input);
    while (result.fields.approval_id) {
      session.approvals++;
      await world.cli(["approve", result.fields.approval_id]);
      result = await chat.call("resume_call", { approval_id: result.fields.approval_id });
    }
    while (input.wait_sec !== 0 && result.fields.status === "running")
      result = await chat.call("job_status", { job_id: result.fields.job_id });
    return result;
  };
  session.run = (line, more) => {
    const [command, ...args] = line.split(" ");
    return session.call("run_command", { command, args, ...more });
  };
  return session;
}

function verdict(step, result, expected = "") {
  if (result.fields.status === "completed" && result.body.includes(expected)) return "passes";
  console.error(`--- ${step}\n${result.text.slice(-3000)}\n`);
  process.exitCode = 1;
  return "FAILS";
}

/** The server has to answer both the project's next command and the owner, outside the sandbox. */
async function serve({ run, chat }, name, line, url, meanwhile) {
  const { job_id } = (await run(line, { wait_sec: 0 })).fields;
  const status = () => chat.call("job_status", { job_id, wait_sec: 0 });
  const answersOwner = () =>
    fetch(url)
      .then((reply) => reply.text())
      .then(
        (text) => text.includes("hello"),
        () => false,
      );
  const deadline = Date.now() + SERVE_MS;
  while (!(await answersOwner()) && Date.now() < deadline && (await status()).fields.status === "running")
    await sleep(500);
  const inside = await run(`node fetch.cjs ${url}`);
  const result = verdict(
    `${name} serve`,
    (await answersOwner()) ? inside : { ...(await status()), fields: {} },
    "hello",
  );
  await meanwhile?.();
  await chat.call("job_cancel", { job_id });
  return result;
}

const others = [];

/** What else is tried in a row's project while its server runs. */
const EXTRAS = {
  async npm({ run, project }, url) {
    others.push(["tsx", verdict("tsx", await run("npx tsx script.ts"), "typed")]);
    const hooks = await run("npm run prepare");
    const isUntouched = existsSync(project.path(".git/config")) && !project.read(".git/config").includes("husky");
    others.push([
      "husky's install step, leaving your git settings alone",
      isUntouched ? verdict("husky", hooks) : "FAILS",
    ]);
    const browser = `${CHROMIUM}${process.getuid() === 0 ? " --no-sandbox" : ""} --dump-dom ${url}`;
    const loaded = output("chromium --version") && verdict("Chromium", await run(browser), "page ran");
    others.push(["Chromium loading the dev server's page", loaded ?? "not installed"]);
    const empty = await open("generated", {}, { git: false });
    const created = await empty.run("npm create --yes vite@7 app -- --template vanilla", { network: true });
    others.push(["`npm create vite`", verdict("create vite", created, "Done")]);
  },
  async uv({ call, project }) {
    project.write({ "check.py": "import app\nassert app.ADDED\n" });
    const check = [".venv/bin/python", "check.py"];
    world.model.script({ shell: "echo 'ADDED = True' >> src/app/__init__.py" }, { text: "IMPLEMENTATION COMPLETE" });
    const job = await call("implement", { task: "Add it.", use_worktree: true, verify: [check] });
    others.push(["An editable Python install in a worktree job", verdict("editable install", job)]);
  },
};

async function row(name, { files, version, prepare, install, build, test, serve: line }) {
  const found = /\d+\.\d+[.\d]*/.exec(output(version) ?? "")?.[0];
  if (!found) return [name, "not installed", "", "", "", ""];
  const port = await freePort();
  const ignored = ".env\nnode_modules/\n.venv/\ndist/\ntarget/\nbuild/\n.gradle/\n__pycache__/\n/app\n";
  const session = await open(name, { ".gitignore": ignored, ...files({ port, registry: registry.url }) });
  const step = async (command, more) => verdict(command, await session.run(command, more));
  if (prepare) await step(prepare);
  const cells = [await step(install, { network: true }), await step(build), await step(test)];
  const url = `http://127.0.0.1:${port}/`;
  cells.push(await serve(session, name, line, url, () => EXTRAS[name]?.(session, url)));
  if (session.approvals > 1) process.exitCode = 1;
  return [`${name} ${found}`, ...cells, session.approvals];
}

function print(head, rows) {
  for (const cells of [head, head.map(() => "---"), ...rows]) console.log(`| ${cells.join(" | ")} |`);
  console.log();
}

try {
  const chosen = Object.entries(PROJECTS).filter(([name]) => process.argv.length === 2 || process.argv.includes(name));
  const rows = [];
  for (const [name, project] of chosen) rows.push(await row(name, project));
  print(["Toolchain", "Install", "Build", "Test", "Serve", "Approvals"], rows);
  print(["Also tried", "Result"], others);
} finally {
  registry.close();
  await world.close();
}

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { memoryOf } from "../bench/memory.mjs";
import { sources } from "../bench/repository.mjs";
import { median } from "../bench/timing.mjs";
import { connect } from "../test/support/client.js";
import { rawRequest } from "../test/support/network.js";
import { megabytesIn, processesIn, query, settled, within } from "./probes.mjs";
import { ceiling, figure, Rule, scaled } from "./rules.mjs";

const CALLS = 50_000;
const CLIENTS = 10;
const PROJECTS = 5;
const SOURCE = "packages/p1/m0/f1.ts";
const LATER = fileURLToPath(new URL("later.preload.js", import.meta.url));

/** How many of 100 calls, the tool, what the reply must hold, and the arguments for a client's own file. */
const MIX = [
  [24, "read_file", /^30\texport const value1_29/m, () => ({ path: SOURCE })],
  [3, "read_file", /^error: private_file/, () => ({ path: ".env" })],
  [3, "read_file", /^error: invalid_arguments/, () => ({ path: SOURCE, unknown: 7 })],
  [10, "list_tree", /f1\.ts/, () => ({ path: "packages/p1" })],
  [10, "outline", /value1_29/, () => ({ path: SOURCE })],
  [10, "grep", /^1 matching line/, () => ({ pattern: "value7_7\\b" })],
  [5, "git_status", /main/, () => ({})],
  [4, "git_diff", /files? changed/, () => ({})],
  [3, "git_log", /Start/, () => ({})],
  [10, "edit_file", /^hash: /m, (own) => ({ path: own.path, search: `= ${own.edits};`, replace: `= ${++own.edits};` })],
  [2, "edit_pack", /^preview_id: /, (own) => ({ preview: true, edits: [{ op: "delete", path: own.path }] })],
  [2, "git_commit", /^status: approval_required/m, (own) => ({ message: `Edit ${own.edits}` })],
  [2, "plan_write", /PLAN\.md/, (own) => ({ file: "PLAN.md", content: `Step ${own.edits}\n` })],
  [3, "plan_read", /PLAN\.md/, () => ({})],
  [2, "checkpoint", /^checkpoint_id: /, () => ({})],
  [2, "checkpoints", /^(?:cp|step)_|^No checkpoints/, () => ({})],
  [2, "job_status", /^job_|^No jobs/, () => ({})],
  [2, "run_command", /exit_code: 0.*value1_29/s, () => ({ command: "cat", args: [SOURCE] })],
  [1, "init", /^session_token: /, (own) => ({ project: own.project.root })],
].flatMap(([share, ...kind]) => Array(share).fill(kind));

/** `fetch` would keep its sockets for the next call. */
async function onNewSocket(url, { method, headers, body }) {
  const reply = await rawRequest(url, { method, body, headers: Object.fromEntries(headers) });
  return new Response(reply.body || null, reply);
}

export async function* calls(world, { scale }) {
  const total = scaled(CALLS, scale, 1000);
  const ownFiles = Array.from({ length: CLIENTS }, (_, client) => `client-${client}.ts`);
  const projects = Array.from({ length: PROJECTS }, (_, index) => {
    const project = world.project(`project-${index}`, { ...sources(200), ".gitignore": ".env\n" });
    project.write({ ".env": "API_KEY=made-up-4f9a71c2\n", ".codex-bridge/PLAN.md": "Start\n" });
    project.write(Object.fromEntries(ownFiles.map((path) => [path, "export const edits = 0;\n"])));
    return project;
  });
  const server = await world.http();
  const transport = { fetch: onNewSocket, requestInit: { headers: { authorization: `Bearer ${server.token}` } } };
  const callAnew = async (modern, tool, args) => {
    const client = await connect(world, new StreamableHTTPClientTransport(new URL(server.url), transport), { modern });
    return client.call(tool, args).finally(client.close);
  };

  const answered = new Rule("Calls with no reply, or a wrong one");
  const samples = [];
  const startedAt = performance.now();
  let sent = 0;
  const client = async (path, index) => {
    const own = { path, edits: 0, project: projects[index % PROJECTS] };
    const modern = index % 2 === 1;
    const { session_token } = (await callAnew(modern, "init", { project: own.project.root })).fields;
    while (sent < total) {
      // 37 and 100 have no common factor, so each hundred calls hold the whole mix, shuffled.
      const [tool, expected, args] = MIX[(sent++ * 37) % MIX.length];
      const { text } = await settled(callAnew(modern, tool, { session_token, ...args(own) }));
      answered.check(expected.test(text), `${tool}: ${text}`);
      if (tool !== "checkpoint") continue;
      samples.push({ mb: memoryOf(server.pid).now, files: readdirSync(`/proc/${server.pid}/fd`).length });
    }
    answered.check(own.project.read(path) === `export const edits = ${own.edits};\n`, `${path} lacks its last edit`);
  };
  await Promise.all(ownFiles.map(client));
  yield answered.row(`${figure(total / ((performance.now() - startedAt) / 1000))} calls a second`);

  const fifth = (index, key) =>
    median(samples.filter((_, at) => Math.floor((5 * at) / samples.length) === index).map((sample) => sample[key]));
  const growth = (measure, key, limit, unit) => {
    const fifths = [0, 1, 2, 3, 4].map((index) => fifth(index, key));
    return ceiling(measure, fifths[4] - fifths[1], limit, unit, `by fifths: ${fifths.map(Math.round).join(", ")}`);
  };
  yield ceiling("Peak memory", memoryOf(server.pid).peak, 200, "MB");
  yield growth("Growth of memory from the second fifth of the calls to the last", "mb", 10, "MB");
  yield growth("Growth of open files, likewise", "files", 20, "files");
  const inHome = (folder) => join(world.env.TRESTLE_HOME, folder);
  yield ceiling("The store with its write-ahead log", megabytesIn(inHome("store")), 20, "MB");
  yield ceiling("Trestle's log", megabytesIn(inHome("logs")), 10, "MB");

  await server.stop();
  const left = processesIn(world).map(({ command }) => command);
  yield { ...ceiling("Processes left after the server has stopped", left.length, 1, "processes"), faults: left };
  yield await pruning(world, inHome);
}

/** What a busy day leaves in the home must go again, down to the limits that the manual gives. */
async function pruning(world, inHome) {
  const rows = (table) => () => query(world, `SELECT count(*) FROM ${table}`)[0];
  const tables = {
    sessions: 0,
    approvals: 0,
    previews: 0,
    jobs: 500,
    checkpoints: 1000 * PROJECTS,
    steps: 1000 * PROJECTS,
    audit: 200_000,
  };
  const limits = [
    ...Object.entries(tables).map(([table, most]) => [table, rows(table), most]),
    ["outputs of jobs", () => readdirSync(inHome("jobs")).length, tables.jobs],
  ];
  await world.stdio({ nodeArgs: ["--import", LATER] });
  await within(30, () => limits.every(([, count, most]) => count() <= most));
  const pruned = new Rule("Kinds of record that are past their limit a month later");
  for (const [name, count, most] of limits) pruned.check(count() <= most, `${count()} ${name}, of at most ${most}`);
  return pruned.row();
}

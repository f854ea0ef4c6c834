import { afterAll, expect, test } from "vitest";
import { testWorld } from "../support/fixtures.js";
import { freePorts, rawRequest } from "../support/network.js";
import { CLI } from "../support/world.js";
import { consoleLink, inStore } from "./owner.js";

const world = await testWorld({ settings: { approvals: { mode: "auto" } } });
afterAll(() => world.close());
const [port] = await freePorts(1);
const start = () => world.http({ args: ["--port", String(port), world.root] });
let server = await start();
const origin = `http://127.0.0.1:${port}`;
const project = world.project("app", { "a.txt": "a\n" });
const chat = await (await server.connect()).arm(project);

const follow = (link, init) => fetch(link, { redirect: "manual", ...init });
async function signIn() {
  const { headers } = await follow(await consoleLink(world.owner));
  const cookie = headers.get("set-cookie").split(";")[0];
  return { cookie, origin, "x-trestle-console": headers.get("location").split("/").at(-1) };
}
const ask = (name, headers, input = {}) =>
  fetch(`${origin}/api/${name}`, { method: "POST", headers, body: JSON.stringify(input) });
const waiting = async () => (await chat.call("run_command", { command: "rm", args: ["a.txt"] })).fields.approval_id;
const stateOf = async (id) => JSON.parse((await world.owner(["approvals", id, "--json"])).stdout).state;

test("a link works once, is not used up by a preview, and expires", async () => {
  const link = await consoleLink(world.owner);
  expect((await follow(link, { method: "HEAD" })).status).toBe(401);
  const first = await follow(link);
  expect(first.headers.get("set-cookie")).toMatch(/HttpOnly/);
  expect((await follow(link)).status).toBe(401);

  const page = await fetch(origin, { headers: { cookie: first.headers.get("set-cookie").split(";")[0] } });
  expect(page.status).toBe(200);
  expect(page.headers.get("content-security-policy")).toMatch(/^default-src 'none';.* frame-ancestors 'none'$/);

  const late = await consoleLink(world.owner);
  inStore(world, "UPDATE state SET value = json_set(value, '$.links[0].expiresAt', 1) WHERE key = 'console-access'");
  const refused = await follow(late);
  expect([refused.status, await refused.text()]).toEqual([401, expect.stringContaining("trestle console")]);
});

test("approval_required links to the console, which that link alone does not open", async () => {
  const { body, fields } = await chat.call("run_command", { command: "rm", args: ["a.txt"] });
  expect(body).toContain(`${origin}/#approvals/${fields.approval_id} `);
  expect((await fetch(origin)).status).toBe(401);
});

test("only the cookie with its own key, from the page's own origin, reads or answers", async () => {
  const id = await waiting();
  const [owner, other] = [await signIn(), await signIn()];
  const { cookie, "x-trestle-console": key } = owner;
  const attempts = [
    [401, { origin }],
    [401, { origin, authorization: `Bearer ${server.token}`, "x-trestle-token": server.token }],
    [401, { ...owner, "x-trestle-console": server.token }],
    // What another local server learns when the owner's browser visits it.
    [401, { origin, cookie }],
    [401, { origin, "x-trestle-console": key }],
    [401, { ...other, cookie }],
    [403, { ...owner, origin: `http://127.0.0.1:${port + 1}` }],
    [403, { ...owner, origin: "https://chat.example" }],
    [403, { ...owner, origin: "null" }],
    [403, { cookie, "x-trestle-console": key }],
  ];
  for (const [status, headers] of attempts) {
    for (const name of ["approval", "answer"])
      expect((await ask(name, headers, { id, decision: "approved" })).status, JSON.stringify(headers)).toBe(status);
  }
  for (const path of ["/", "/api/answer"]) {
    const headers = { ...owner, host: `rebound.example:${port}` };
    expect((await rawRequest(origin + path, { headers })).status).toBe(403);
  }
  expect(await stateOf(id)).toBe("pending");
  expect((await ask("answer", owner, { id, decision: "denied" })).status).toBe(200);
  expect(await stateOf(id)).toBe("denied");
  await chat.call("resume_call", { approval_id: id });
});

test("a sandboxed command gets no link, and with the network it is still refused", async () => {
  const made = await chat.call("run_command", {
    command: "env",
    args: [`TRESTLE_HOME=${world.env.TRESTLE_HOME}`, process.execPath, CLI, "console", "--json"],
  });
  expect(made.fields.exit_code).toBe("1");
  expect(made.body).not.toContain("/enter");

  const init = { method: "POST", headers: { origin }, body: "{}" };
  project.write({ "ask.mjs": `console.log((await fetch("${origin}/api/overview", ${JSON.stringify(init)})).status)` });
  const asked = await chat.approved("run_command", {
    command: "node",
    args: ["ask.mjs"],
    hosts: [`localhost:${port}`],
  });
  expect(asked.body).toMatch(/^401$/m);
});

test("bad input is named", async () => {
  const owner = await signIn();
  const said = async (name, input) => (await (await ask(name, owner, input)).json()).message;
  expect(await said("answer", { id: "ap_1", decision: "perhaps" })).toContain("decision");
  expect(await said("job", { id: "../keys/token" })).toContain("There is no job");
  expect(await said("plan", { project: world.env.TRESTLE_HOME })).toContain("cannot be a project");
  expect(await said("plan", { project: `${project.root}-gone` })).toContain("no longer exists");
  expect((await ask("constructor", owner)).status).toBe(404);
});

test("a call waits for the owner while a page is open, and no longer once it has closed", async () => {
  const owner = await signIn();
  await ask("overview", owner);
  const command = { command: "rm", args: ["b.txt"] };
  const running = chat.call("run_command", command);
  let approval;
  while (!approval) [approval] = (await (await ask("overview", owner, { after: "" })).json()).approvals;
  await ask("answer", owner, { id: approval.id, decision: "denied" });
  expect((await running).error).toBe("approval_denied");

  await expect.poll(() => inStore(world, "SELECT * FROM watchers"), { timeout: 20_000 }).toEqual([]);
  expect((await chat.call("run_command", command)).fields.status).toBe("approval_required");
});

test("a sign-in outlives a restart, and ends with --sign-out", async () => {
  const owner = await signIn();
  await server.stop();
  server = await start();
  expect((await ask("permissions", owner)).status).toBe(200);
  await world.owner(["console", "--sign-out"]);
  expect((await ask("permissions", owner)).status).toBe(401);
});

import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Home } from "../../src/base/home.ts";
import { Locks } from "../../src/base/locks.ts";
import { Store } from "../../src/base/store.ts";
import { Approvals } from "../../src/policy/approvals.ts";
import { Audit } from "../../src/policy/audit.ts";
import { maskedRequest } from "../../src/policy/display.ts";
import { Masker } from "../../src/policy/masker.ts";
import { sharedServer } from "../support/fixtures.js";

const { world, armed } = await sharedServer({ settings: { limits: { waitSec: 20 } } });
const approve = async (id, ...flags) => {
  const { stdout, code } = await world.owner(["approve", id, "--json", ...flags]);
  return { code, ...JSON.parse(stdout) };
};

async function askedToCommit() {
  const { project, chat } = await armed({ "a.txt": "a\n" });
  project.write({ "a.txt": "b\n" });
  return { project, chat, id: (await chat.call("git_commit", { message: "Change" })).fields.approval_id };
}

test("a yes that no call waits for says that nothing has run, and later what the commit really holds", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n" });
  project.write({ "a.txt": "b\n", ".git/hooks/pre-commit": "#!/bin/sh\necho 1 > stamp.txt\ngit add stamp.txt\n" });
  chmodSync(project.path(".git/hooks/pre-commit"), 0o755);
  const { approval_id } = (await chat.call("git_commit", { message: "Change" })).fields;
  expect(await approve(approval_id)).toMatchObject({
    code: 0,
    client: "An agent on this machine that calls itself “test”",
    risks: [{ level: "high", text: expect.stringContaining("Hooks") }],
    outcome: { status: "held" },
  });
  await chat.ok("resume_call", { approval_id });
  expect((await world.owner(["approvals", approval_id])).stdout).toMatch(
    /It has run.\nCommitted \w+ on main: a.txt, stamp.txt\nAdded by a hook: stamp.txt/,
  );
});

test.each([
  ["has changed", "c\n", "has changed since you were asked"],
  ["has been put back", "a\n", "There is nothing to commit"],
])("a yes to a commit whose file %s says that nothing ran", async (_name, content, cause) => {
  const { project, id } = await askedToCommit();
  project.write({ "a.txt": content });
  expect(await approve(id)).toMatchObject({
    code: 1,
    outcome: { status: "stale", message: expect.stringContaining(cause) },
  });
  expect(project.git("log", "--format=%s")).toBe("Start");
});

test("a yes to a program that has ended says so, and still serves the same call", async () => {
  const project = world.project("ended", { "a.txt": "a\n" });
  const call = ["call", "write_file", '{"path":".mcp.json","content":"{}"}', "--json"];
  const { approval_id } = JSON.parse((await world.cli(call, { cwd: project.root })).stdout);
  expect((await approve(approval_id)).outcome.status).toBe("gone");
  expect(existsSync(project.path(".mcp.json"))).toBe(false);
  await world.cli(call, { cwd: project.root });
  expect(project.read(".mcp.json")).toBe("{}");
});

test("a job's request cannot be approved once its process has ended, or its client's grant", () => {
  const home = new Home(join(world.folder, "jobs-home"));
  const store = new Store(home.path("store", "trestle.db"));
  const [jobs, owners] = [new Locks(home), new Locks(home)];
  const [job, owner] = [jobs, owners].map((locks) => new Approvals(store, locks, new Audit(store), {}));
  const requester = { project: "/p", channel: "gateway", tool: "job_status", arguments: {} };
  const ask = (grantId) =>
    job.ask({ ...requester, client: { name: "Codex", grantId } }, { action: "Run", reason: "" }).id;
  const [lost, revoked] = [ask(), ask("grant_gone")];
  expect(owner.pending().map(({ id }) => id)).toEqual([lost]);
  jobs.close();
  expect(owner.pending()).toEqual([]);
  expect(() => owner.answer(lost, "approved", "cli")).toThrow("whoever asked no longer waits. Nothing ran");
  expect(() => owner.answer(revoked, "approved", "cli")).toThrow("signed out. Nothing ran");
  store.close();
});

test("a result with secrets unmasked is not kept for the owner", async () => {
  const token = `ghp_${"a1B2".repeat(9)}`;
  const { chat } = await armed({ "ci.js": `login("${token}");\n` }, { git: false });
  const { approval_id } = (await chat.call("read_file", { path: "ci.js", redact_secrets: false })).fields;
  await approve(approval_id);
  expect((await chat.ok("resume_call", { approval_id })).body).toContain(token);
  const { outcome } = JSON.parse((await world.owner(["approvals", approval_id, "--json"])).stdout);
  expect(outcome).toEqual({ status: "ran", message: "Approved. It has run.", failed: false });
});

test("the phone and the card say that something is masked, also when only a secret changes", () => {
  const file = { name: "db.yml", header: "", hunks: "-password: old\n+password: new" };
  const shown = (file) =>
    maskedRequest(
      { action: "Write", reason: "", detail: "", loadDiff: () => ({ summary: [], files: [file] }) },
      new Masker(),
    );
  expect(shown({ ...file, masked: "" })).toMatchObject({ isMasked: true, diff: { files: [{ hunks: "" }] } });
  expect(shown(file)).toMatchObject({ isMasked: false, diff: { files: [file] } });
});

test("removing a rule names the rule that still allows its command", async () => {
  const { chat } = await armed({ "a.txt": "a\n" }, { git: false });
  const ask = async (file) => (await chat.call("run_command", { command: "rm", args: [file] })).fields.approval_id;
  await approve(await ask("a.txt"), "--always");
  await approve(await ask("b.txt"), "--prefix", "rm");
  const [exact, prefix] = JSON.parse((await world.owner(["approvals", "--remembered", "--json"])).stdout);
  const forget = async ({ id }) => (await world.owner(["approvals", "--forget", id])).stdout;
  expect(await forget(exact)).toContain("still runs unasked: “Run rm *” allows it too");
  expect(await forget(prefix)).toContain("That command will ask again");
  expect(await ask("a.txt")).toMatch(/^ap_/);
});

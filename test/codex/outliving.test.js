import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { processTable } from "../support/processes.js";
import { addFile, DONE, eventually, held, newDelegate, sharedDelegate, WRITE } from "./delegating.js";

const setting = await sharedDelegate();
const { world, project, status } = setting;
const jobs = (...args) => world.cli(["jobs", ...args]);
const listed = async () => JSON.parse((await jobs("--json")).stdout);
const everyProcess = () => processTable({ environment: true }).filter(({ command }) => command.includes(world.folder));

function killTree(pid) {
  const children = processTable().filter(({ ppid }) => ppid === pid);
  process.kill(pid, "SIGKILL");
  for (const child of children) killTree(child.pid);
}

test.each([
  ["closes its input", () => setting.server.close()],
  ["kills the server's whole tree", () => killTree(setting.server.pid)],
])("a job goes on when the host %s, the next session finds it, and no process is left", async (_, closeHost) => {
  const [app, gate] = [project(), held(addFile("late.txt", "late"))];
  const waiting = app.delegate(WRITE, gate.step, DONE).catch(() => "closed");
  await gate.reached;
  await closeHost();
  expect(await waiting).toBe("closed");
  const [job] = await listed();
  expect(job).toMatchObject({ status: "running", project: app.root });

  const following = jobs("follow", job.job_id);
  gate.release();
  expect(await following).toMatchObject({ code: 0, stdout: expect.stringContaining("+++ b/late.txt") });
  await eventually(everyProcess).toEqual([]);
  await setting.reconnect();
  expect((await setting.call("job_status", {})).body).toMatch(new RegExp(`^${job.job_id} completed.* in ${app.root}`));
  expect(app.read("late.txt")).toBe("late\n");
});

test("trestle jobs shows, applies and discards worktrees, and names a wrong call", async () => {
  const app = project();
  const inWorktree = async (name) =>
    (await app.delegate({ ...WRITE, use_worktree: true, prompt: name }, addFile(name, "x"), DONE)).fields.job_id;
  const [kept, dropped] = [await inWorktree("kept.txt"), await inWorktree("dropped.txt")];
  expect((await jobs()).stdout).toContain(`trestle jobs diff|apply|discard ${kept}`);
  expect((await jobs("diff", kept)).stdout).toContain("+++ b/kept.txt");
  expect([(await jobs("apply", kept)).code, (await jobs("discard", dropped)).code]).toEqual([0, 0]);
  expect([app.read("kept.txt"), existsSync(app.path("dropped.txt"))]).toEqual(["x\n", false]);
  expect([(await jobs("apply")).code, (await jobs("cancel", "job_none")).code]).toEqual([2, 1]);
});

test("trestle jobs apply leaves a protected file to the owner, and names the step that is missing", async () => {
  const app = project();
  const { job_id } = (await app.delegate({ ...WRITE, use_worktree: true }, DONE)).fields;
  writeFileSync(join(world.env.TRESTLE_HOME, "worktrees", job_id, ".mcp.json"), "{}\n");
  expect((await jobs("apply", job_id)).stdout).toContain(`Run trestle jobs diff ${job_id}, then this again.`);
  await jobs("diff", job_id);

  const asAgent = await world.cli(["jobs", "apply", job_id], { env: { CLAUDE_CODE_CHILD_SESSION: "1" } });
  expect([asAgent.code === 0, existsSync(app.path(".mcp.json"))]).toEqual([false, false]);
  expect(asAgent.stdout).toContain("Only the owner can answer");
  expect(asAgent.stdout).not.toContain("trestle approve");

  const [, id] = /trestle approve (\w+)/.exec((await jobs("apply", job_id)).stdout);
  await world.cli(["approve", id], { cwd: app.root });
  expect([(await jobs("apply", job_id)).code, app.read(".mcp.json")]).toEqual([0, "{}\n"]);
});

const outOfUsage = (seconds) => () => ({
  fail: "usage-limit",
  headers: {
    "x-codex-primary-used-percent": "100",
    "x-codex-primary-window-minutes": "300",
    "x-codex-primary-reset-at": String(Math.ceil(Date.now() / 1000) + seconds),
  },
});
const RESUMING = { ...WRITE, resume_after_limit: true };

test("a job that was asked to goes on in its thread once the allowance has reset", async () => {
  const app = project();
  const seen = world.model.requests.length;
  const job = await app.delegate(RESUMING, addFile("half.txt", "x"), outOfUsage(3), addFile("rest.txt", "y"), DONE);
  const result = await status(job);
  expect(result.fields).toMatchObject({ status: "completed", thread_id: job.fields.thread_id });
  expect([app.read("half.txt"), app.read("rest.txt")]).toEqual(["x\n", "y\n"]);
  const [, refused, resumed] = world.model.requests.slice(seen);
  expect(resumed.text).toContain("half.txt");
  expect(resumed.at - refused.at).toBeGreaterThan(2900);
});

test("after a resume, a worktree's report shows all that apply would take", async () => {
  const steps = [addFile("half.txt", "x"), outOfUsage(1), addFile("rest.txt", "y"), DONE];
  const { body } = await status(await project().delegate({ ...RESUMING, use_worktree: true }, ...steps));
  expect(body).toContain("+++ b/half.txt");
  expect(body).toContain("+++ b/rest.txt");
  expect(body).not.toContain("not in the diff");
});

test("what a job spent before a resume counts towards its ceiling on tokens", async () => {
  const own = await newDelegate({ codex: { maxTokensPerJob: 200 } });
  const job = await own.project().delegate(RESUMING, { shell: "true" }, outOfUsage(1), { shell: "true" }, DONE);
  expect((await own.status(job)).body).toContain("stopped at its ceiling of 200 tokens");
});

test("while it waits for the reset it says until when, blocks no other job, and can be cancelled", async () => {
  const app = project();
  const job = await app.delegate(RESUMING, outOfUsage(3600));
  expect(job.fields.status).toBe("queued");
  expect(job.body).toContain((await listed())[0].resumes_at);
  expect((await app.delegate({ ...WRITE, prompt: "Another." }, DONE)).fields.status).toBe("completed");
  expect((await jobs("cancel", job.fields.job_id)).stdout).toContain("is cancelled");
});

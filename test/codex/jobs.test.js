import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { processesWith } from "../support/fixtures.js";
import {
  addFile,
  appServersOf,
  DONE,
  eventually,
  held,
  newDelegate,
  SECRET,
  sharedDelegate,
  WRITE,
  workersOf,
} from "./delegating.js";

const setting = await sharedDelegate();
const { world, project, reply, status, cancel } = setting;

/** Starts a job, and resolves once the model has its first request. */
async function inTurn(app, args, ...steps) {
  const gate = held(steps[0]);
  const job = await app.delegate({ ...args, wait_sec: 0 }, gate.step, ...steps.slice(1));
  await gate.reached;
  return { ...(await status(job, { wait_sec: 0 })), release: gate.release };
}

describe("the same call sent again", () => {
  test("is the same job, while that runs and until the project changes", async () => {
    const app = project();
    const job = await inTurn(app, WRITE, addFile("new.txt", "x"), DONE);
    expect((await app.delegate({ ...WRITE, wait_sec: 0.1 })).fields.job_id).toBe(job.fields.job_id);
    job.release();
    await status(job);
    const again = await app.delegate(WRITE);
    expect([again.fields.job_id, again.requests]).toEqual([job.fields.job_id, []]);
    expect(again.body).toMatch(/\+\+\+ b\/new\.txt.*Codex was not paid again\.$/s);

    app.write({ "a.txt": "changed\n" });
    expect((await app.delegate(WRITE, DONE)).requests).toHaveLength(1);
  });

  test("is one job when both arrive at once, and a new message if the thread has had another turn since", async () => {
    const app = project();
    world.model.script(DONE);
    const [first, twin] = await Promise.all([app.delegate({}), app.delegate({})]);
    expect([first.fields.status, twin.fields.job_id]).toEqual(["completed", first.fields.job_id]);

    const paid = [];
    for (const prompt of ["Yes.", "Yes.", "No.", "Yes."])
      paid.push((await reply(first, { prompt }, DONE)).requests.length);
    expect(paid).toEqual([1, 0, 1, 1]);
  });
});

describe("codex_reply to a running job", () => {
  test("steers its turn, from another process too, and only once", async () => {
    const job = await inTurn(project(), {}, { shell: "true" }, DONE);
    const other = await world.stdio({ args: [world.root, "--profile", "delegate"] });
    const steering = { thread_id: job.fields.thread_id, prompt: "Use tabs.", wait_sec: 0 };
    const steered = await other.ok("codex_reply", steering);
    expect(steered.fields.job_id).toBe(job.fields.job_id);
    expect(steered.body).toContain("The prompt went to the turn that was already running.");
    expect((await other.ok("codex_reply", steering)).body).toContain("This call was sent before.");
    expect((await reply(job, { effort: "high" })).error).toBe("busy");

    job.release();
    await status(job);
    expect(world.model.requests.at(-1).text.match(/Use tabs\./g)).toHaveLength(1);
    expect((await other.ok("codex_reply", steering)).fields).toMatchObject({ ...job.fields, status: "completed" });
  });

  test("says so if there is no turn to take the prompt", async () => {
    const marker = `801.${process.pid}`;
    const job = await project().delegate({ verify: [["sleep", marker]], wait_sec: 0 }, DONE);
    await eventually(() => processesWith(`sleep ${marker}`)).not.toEqual([]);
    const late = await reply(await status(job, { wait_sec: 0 }), { wait_sec: 0.3 });
    expect(late.text).toMatch(/^error: busy.*The prompt was not delivered/s);
    expect((await cancel(job)).body).toContain(`stopped: sleep ${marker}`);
  });
});

describe("a request to leave the sandbox", () => {
  const answer = async (verb, { fields: { approval_id } }) => {
    await world.cli([verb, approval_id]);
    return setting.call("resume_call", { approval_id });
  };

  test("waits for the owner; a refusal lets Codex go on, and an approval holds for one command", async () => {
    const app = project();
    const outside = (name) => join(world.folder, name);
    const ask = (name) => ({ shell: `touch ${name} ${outside(name)}; cat .env; true`, escalate: "It needs that" });
    const first = await app.delegate({}, ask("refused"), ask("allowed"), DONE);
    expect(first.fields.status).toBe("waiting_approval");
    expect(first.body).not.toContain("trestle approve");
    expect((await world.cli(["approvals"])).stdout).toMatch(/with network .*: touch refused .*"It needs that"/s);

    await world.cli(["deny", first.fields.approval_id]);
    const approvalId = async () =>
      (await status(first, { wait_sec: 0 })).fields.approval_id ?? first.fields.approval_id;
    await eventually(approvalId).not.toBe(first.fields.approval_id);
    const result = await answer("approve", await status(first));
    expect(["refused", "allowed"].map((name) => existsSync(app.path(name)))).toEqual([false, true]);
    expect(existsSync(outside("allowed"))).toBe(false);
    expect(result.body).toMatch(/refused: touch refused.*exit 0: touch allowed.*1 file changed/s);
    expect(result.fields).toMatchObject({ status: "completed", checkpoint_id: expect.any(String) });
    expect(world.model.requests.at(-1).output).toMatch(/API_KEY=\W/);
  });

  test("to patch a protected file shows the patch, and one to patch a private file is never put to the owner", async () => {
    const app = project();
    const asked = await app.delegate(WRITE, addFile(".env", "A=1"), addFile(".vscode/tasks.json", "{}"), DONE);
    expect((await world.cli(["approvals"])).stdout).toMatch(/add \S+\/\.vscode\/tasks\.json\n│ \{\}/);
    expect((await answer("approve", asked)).body).toContain("+++ b/.vscode/tasks.json");
    expect([app.read(".vscode/tasks.json"), app.read(".env")]).toEqual(["{}\n", expect.stringContaining("API_KEY")]);
  });

  test("is shown to the caller masked, however it asks, and is withdrawn when its job is cancelled", async () => {
    const app = project();
    const asked = await app.delegate({}, { shell: `echo ${SECRET}`, escalate: "Please" });
    expect((await status(asked)).body).toMatch(/^Waiting for the owner: .*: echo «masked»$/m);
    const audit = JSON.parse((await world.cli(["audit", "--json"])).stdout);
    expect(audit.at(-1)).toMatchObject({ tool: "job_status", project: app.root });
    rmSync(app.root, { recursive: true });
    expect((await cancel(asked)).fields.status).toBe("cancelled");
    expect((await world.cli(["approvals"])).stdout).not.toContain(asked.fields.approval_id);
  });
});

test("a question that Codex asks in passing shows in the job's output, and is not taken for its answer", async () => {
  // Only the stock instructions come with the tool for asking.
  const { project, status, cancel } = await newDelegate({ codex: { instructions: "stock" } });
  const job = await project().delegate({ wait_sec: 0 }, { question: "Tabs or spaces?" }, { hang: true });
  await eventually(async () => (await status(job, { wait_sec: 0 })).body).toContain("asks: Tabs or spaces?");
  expect((await cancel(job)).body).not.toContain("<report>");
});

test("a waiting call sends progress, and cancelling the call cancels its job", async () => {
  const app = project();
  world.model.script({ shell: "echo hello" }, { hang: true });
  const messages = [];
  const caller = new AbortController();
  const options = { signal: caller.signal, onprogress: ({ message }) => messages.push(message) };
  const waiting = setting.server.call("codex_delegate", { prompt: "Watch.", working_dir: app.root }, options);
  await eventually(() => messages.join("\n")).toMatch(/running: .*echo hello/);
  caller.abort();
  await expect(waiting).rejects.toThrow();
  await eventually(async () => (await setting.call("job_status", {})).body).toMatch(/^\S+ cancelled, .*Watch\./);
});

test("two jobs never write to one folder, or one above the other, at once; a reader need not wait", async () => {
  const app = project({ "sub/b.txt": "b\n" });
  const first = await inTurn(app, WRITE, DONE);
  const second = await app.delegate({ ...WRITE, working_dir: app.path("sub"), wait_sec: 0 });
  expect((await app.delegate({}, DONE, DONE)).fields.status).toBe("completed");
  expect((await status(second, { wait_sec: 0 })).fields.status).toBe("queued");
  first.release();
  expect((await status(second)).fields.status).toBe("completed");
});

test("eight jobs run on one app-server and a ninth queues; no process outlives a cancel, a timeout or its worker", async () => {
  const sleeper = (index) => `sleep 9${index}1.${process.pid}`;
  const running = (indexes) => {
    const table = processesWith(`1.${process.pid}`).join("\n");
    return indexes.filter((index) => table.includes(sleeper(index)));
  };
  const step = ({ text, output }) => {
    const command = sleeper(/Job (\d)/.exec(text)[1]);
    return output ? { hang: true } : { shell: `setsid ${command} & ${command}` };
  };
  world.model.script(...Array(20).fill(step));
  const app = project();
  const start = (index, args) => app.delegate({ prompt: `Job ${index}`, wait_sec: 0, ...args });
  const eight = [0, 1, 2, 3, 4, 5, 6, 7];
  const jobs = await Promise.all(eight.map((index) => start(index)));
  await eventually(() => running(eight)).toEqual(eight);
  // An earlier test has left a second session.
  expect(appServersOf(world)).toHaveLength(workersOf(world).length);

  const ninth = await start(8, { timeout_sec: 15 });
  expect((await status(ninth, { wait_sec: 0.3 })).fields.status).toBe("queued");
  expect((await cancel(jobs[0])).fields.status).toBe("cancelled");
  await eventually(() => running([0, 1, 8])).toEqual([1, 8]);
  expect((await status(ninth)).fields.status).toBe("timed_out");
  await eventually(() => running([1, 8])).toEqual([1]);

  for (const pid of workersOf(world)) process.kill(pid, "SIGTERM");
  await eventually(() => running(eight)).toEqual([]);
  expect((await status(jobs[7])).fields.status).toBe("interrupted");
}, 120_000);

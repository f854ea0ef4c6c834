import { readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { withBubblewrap } from "../sandbox/methods.js";
import { CODEX } from "../support/codex-home.js";
import { newWorld, processesWith } from "../support/fixtures.js";
import { writeFiles } from "../support/world.js";
import {
  addFile,
  appServersOf,
  DONE,
  eventually,
  held,
  newDelegate,
  sharedDelegate,
  WRITE,
  workersOf,
} from "./delegating.js";

describe("a fault in the middle of a job", async () => {
  const setting = await sharedDelegate();
  const { world, project, reply, status } = setting;

  test("ends it with its cause and no retry, and keeps the work and the thread", async () => {
    const faults = [
      ["usage-limit", "codex_usage_limit", /out of usage: .*try again at May 1\dth, 2033/],
      ["unauthorized", "codex_logged_out", /login was refused.*`codex login`/s],
      ["overloaded", "codex_failed", /no capacity now/],
      ["no-model", "unknown_model", /The others in the catalog: gpt-6\.3-astra, /],
      ["disconnect", "codex_failed", /stream disconnected/],
    ];
    // Each turn resumes the thread that the fault before it has ended.
    let result;
    for (const [fail, error, cause] of faults) {
      const steps = [addFile(`${fail}.txt`, "half"), { fail }, DONE];
      result = await (result
        ? reply(result, {}, ...steps)
        : project().delegate({ ...WRITE, verify: [["true"]] }, ...steps));
      expect([result.error, result.fields.status, result.requests.length], fail).toEqual([error, "failed", 2]);
      expect(result.body).toMatch(cause);
      expect(result.body).toContain(`+++ b/${fail}.txt`);
      expect(result.body).not.toContain("Checks that Trestle ran");
    }
    const { stdout } = await world.cli(["jobs", "follow", result.fields.job_id, "--json"]);
    expect([result.body, stdout].map((text) => text.includes("codex_reply"))).toEqual([true, false]);
    expect(stdout).toContain("stream disconnected");
    const resumed = await reply(result, {}, DONE);
    expect(resumed.fields.status).toBe("completed");
    for (const [fail] of faults) expect(resumed.requests[0].text).toContain(`${fail}.txt`);
  }, 120_000);

  test("an empty answer is a failure, and a follow-up that is refused is not charged the turn before it", async () => {
    const empty = await project().delegate({}, { text: "" });
    expect(empty.text).toMatch(/^error: codex_failed.*with no answer/s);
    const { body } = await reply(empty, {}, { fail: "usage-limit" });
    expect(body).toContain("tokens unknown (Codex reported none). The whole thread has used 120 tokens.");
    expect(body).not.toContain("went unreported");
  });

  /** Starts a job that has written a file and is now in a long command. */
  async function halfway(marker) {
    const job = await project().delegate(
      { ...WRITE, wait_sec: 0 },
      addFile("half.txt", "x"),
      { shell: `sleep ${marker}` },
      { hang: true },
    );
    await eventually(() => processesWith(`sleep ${marker}`)).not.toEqual([]);
    return job;
  }

  test("a crash of the app-server fails it and ends its commands, and the next call starts a new one", async () => {
    const marker = `701.${process.pid}`;
    const job = await halfway(marker);
    process.kill(appServersOf(setting.world)[0], "SIGKILL");
    const result = await status(job);
    expect(result.text).toMatch(
      /^error: codex_failed.*app-server exited \(SIGKILL\).*codex_reply.*\+\+\+ b\/half\.txt/s,
    );
    await eventually(() => processesWith(`sleep ${marker}`)).toEqual([]);
    expect((await reply(result, {}, DONE)).fields.status).toBe("completed");
  });

  test("after its worker is killed it reads interrupted, and codex_reply resumes it", async () => {
    const marker = `702.${process.pid}`;
    const job = await halfway(marker);
    process.kill(workersOf(setting.world)[0], "SIGKILL");
    await eventually(() => processesWith(`sleep ${marker}`)).toEqual([]);
    const result = await status(job);
    expect(result.fields).toMatchObject({ status: "interrupted", checkpoint_id: expect.any(String) });
    const resumed = await reply(result, {}, addFile("rest.txt", "y"), DONE);
    expect(resumed.requests[0].text).toContain("half.txt");
    expect(resumed.body).toContain("+++ b/rest.txt");
    expect((await setting.call("codex_usage", { group_by: "outcome" })).body).toMatch(/interrupted: 1 job, \d model/);
  });

  test("a thread that Trestle never made, or that Codex has lost, is not found", async () => {
    expect((await reply({ fields: { thread_id: "--help" } })).error).toBe("not_found");
    const result = await project().delegate({}, DONE);
    rmSync(join(world.env.CODEX_HOME, "sessions"), { recursive: true });
    expect((await reply(result)).text).toMatch(/^error: not_found.*Codex has no record of thread/s);
  });

  test("a dead endpoint fails it, and does not wait for the network for ever", async () => {
    const file = join(world.env.CODEX_HOME, "config.toml");
    writeFileSync(file, readFileSync(file, "utf8").replace(", unbounded_connection_retries = false", ""));
    await world.model.close();
    const result = await project().delegate({});
    expect([result.error, result.fields.status]).toEqual(["codex_failed", "failed"]);
    expect(result.body).toContain("tokens unknown");
  });
});

describe("codex_doctor", () => {
  test("says that Codex is missing and how to get it, as a job does, and the other tools still work", async () => {
    const { world, reconnect, call, project } = await newDelegate({ env: { TRESTLE_CODEX_BIN: "/nowhere/codex" } });
    // A bubblewrap of this machine's would make the sandbox hold without Codex.
    world.env.PATH = withBubblewrap(world, "exit 1").PATH;
    await reconnect();
    expect((await call("codex_doctor", {})).body).toMatch(
      /^Codex is not ready\.\nProgram: FAULT\..*npm install -g.*\nSandbox: FAULT\. None holds, so commands ask first/,
    );
    expect((await project().delegate(WRITE)).error).toBe("codex_missing");
    expect((await call("codex_usage", {})).body).toContain("0 Codex jobs");
    expect((await call("job_status", {})).body).toBe("No jobs.");
  });

  test("shows the real executable behind npm's shim, and names a fault in Codex's settings", async () => {
    const world = await newWorld();
    const npm = join(world.folder, "npm");
    writeFiles(npm, { "node_modules/.keep": "" });
    symlinkSync(dirname(dirname(dirname(CODEX))), join(npm, "node_modules", "@openai"));
    writeFileSync(join(npm, "codex.cmd"), "@exit 1", { mode: 0o755 });
    const env = { TRESTLE_CODEX_BIN: join(npm, "codex.cmd") };
    const server = await world.stdio({ args: [world.root, "--profile", "delegate"], env });
    expect((await server.ok("codex_doctor")).body).toMatch(
      /^Codex is ready\.\nProgram: .*\/vendor\/.*\/codex\nVersion: [\d.]+\nSettings: readable\nLogin: .*\nDefault model: gpt-6-luna, effort medium\nSandbox: holds$/,
    );

    // Only now: an app-server that started on a broken file would fall back on defaults that contact outside hosts.
    const file = join(world.env.CODEX_HOME, "config.toml");
    writeFileSync(file, `${readFileSync(file, "utf8")}\n[broken`);
    expect((await server.ok("codex_doctor")).body).toMatch(/^Settings: FAULT\. .*config\.toml:\d+.* correct Codex's/m);
    const job = await server.call("codex_delegate", { prompt: "Do it.", ...WRITE, use_worktree: true });
    expect(job.text).toMatch(/^error: codex_failed.*correct Codex's config\.toml/s);
    expect((await server.ok("job_status")).body).not.toContain("worktree_finish");
    expect(world.model.requests).toEqual([]);
  });

  test("a new login takes hold with no restart, after a logout and after a 401, and running jobs go on", async () => {
    const codexConfig = { provider: "requires_openai_auth = true" };
    const { world, call, project, reply, status } = await newDelegate({ codexConfig });
    const logIn = (key) => writeFiles(world.env.CODEX_HOME, { "auth.json": JSON.stringify({ OPENAI_API_KEY: key }) });
    expect((await call("codex_doctor", {})).body).toMatch(/^Login: FAULT\. .*`codex login`/m);
    const refused = await project().delegate(WRITE);
    expect([refused.error, refused.fields.job_id]).toEqual(["codex_logged_out", undefined]);

    logIn("old-key");
    const gate = held();
    const running = await project().delegate({ wait_sec: 0 }, gate.step);
    await gate.reached;
    const failed = await project().delegate({}, { fail: "unauthorized" });
    logIn("new-key");
    expect((await reply(failed, {}, DONE)).requests[0].headers.authorization).toBe("Bearer new-key");
    gate.release();
    expect((await status(running)).fields.status).toBe("completed");
    await eventually(() => appServersOf(world)).toHaveLength(1);
  });
});

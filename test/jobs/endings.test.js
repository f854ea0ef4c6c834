// However a job ends, its processes end with it, its status is true, and nothing of the sandbox stays in the project.

import { randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { PATIENTLY, startUntilReady, words } from "../commands/calls.js";
import { processesWith, sharedServer } from "../support/fixtures.js";

const { world, server } = await sharedServer({ settings: { approvals: { mode: "auto" } } });

/** `npm test` starts a child that has a session of its own and ignores SIGTERM. */
function stubbornProject() {
  const marker = randomUUID();
  const project = world.project(marker.slice(0, 8), {
    "package.json": JSON.stringify({ scripts: { test: "node parent.js" } }),
    "parent.js": `require("child_process").spawn("node", ["child.js", "${marker}"], { detached: true, stdio: "inherit" });`,
    "child.js": 'process.on("SIGTERM", () => {}); console.log("ready"); setTimeout(() => {}, 200_000);',
  });
  const entries = readdirSync(project.root);
  const expectEnded = async (job_id, status) => {
    await expect.poll(() => processesWith(marker), PATIENTLY).toEqual([]);
    const chat = await (status === "interrupted" ? await world.stdio() : server).arm(project);
    expect((await chat.ok("job_status", { job_id })).fields.status).toBe(status);
    expect(readdirSync(project.root)).toEqual(entries);
  };
  const start = async (connection) => {
    const chat = await connection.arm(project);
    const job_id = await startUntilReady(chat, words("npm test"));
    expect(processesWith(marker)).toHaveLength(1);
    return job_id;
  };
  return { project, marker, start, expectEnded };
}

test("a timeout ends the tree, and says how to get more time", async () => {
  const { project, expectEnded } = stubbornProject();
  const { fields, body } = await (await server.arm(project)).ok("run_command", words("npm test", { timeout_sec: 3 }));
  expect(body).toContain("a larger timeout_sec");
  await expectEnded(fields.job_id, "timed_out");
});

test("job_cancel ends the tree, also when another process is asked", async () => {
  const { project, start, expectEnded } = stubbornProject();
  const job_id = await start(server);
  const { stdout } = await world.cli(["call", "job_cancel", JSON.stringify({ job_id })], { cwd: project.root });
  expect(stdout).toContain("status: cancelled");
  await expectEnded(job_id, "cancelled");
});

test.each(["SIGTERM", "SIGKILL"])("%s to Trestle ends the tree, and the job reads interrupted", async (signal) => {
  const { start, expectEnded } = stubbornProject();
  const doomed = await world.http();
  const job_id = await start(await doomed.connect());
  await doomed.stop(signal);
  await expectEnded(job_id, "interrupted");
});

test("a host that closes the connection interrupts the job", async () => {
  const { start, expectEnded } = stubbornProject();
  const connection = await world.stdio();
  const job_id = await start(connection);
  await connection.close();
  await expectEnded(job_id, "interrupted");
});

test.each([
  ["stdio", "cancelled"],
  ["HTTP", "running"],
])("a call that is dropped over %s leaves its job %s", async (door, status) => {
  const { project, marker, expectEnded } = stubbornProject();
  const chat = await (door === "stdio" ? server : await (await world.http()).connect({ modern: true })).arm(project);
  const dropping = new AbortController();
  const call = chat.call("run_command", words("npm test"), { signal: dropping.signal });
  await expect.poll(() => processesWith(marker), PATIENTLY).toHaveLength(1);
  dropping.abort();
  await expect(call).rejects.toThrow();

  const [job_id] = (await chat.ok("job_status")).body.split(" ");
  const wait_sec = status === "running" ? 0.5 : 30;
  expect((await chat.ok("job_status", { job_id, wait_sec })).fields.status).toBe(status);
  await chat.ok("job_cancel", { job_id });
  await expectEnded(job_id, "cancelled");
});

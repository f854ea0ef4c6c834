import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { script, startUntilReady, words } from "../commands/calls.js";
import { sharedServer } from "../support/fixtures.js";

const { world, server, armed } = await sharedServer({ settings: { approvals: { mode: "auto" } } });

/** The arguments of the call that a reply offers after `label`. */
const offered = (body, label) => JSON.parse(new RegExp(`${label}: job_status (\\{.*?\\})`).exec(body)?.[1] ?? "null");

test("a slow command returns its handle, keeps running, and is followed from where the reply ended", async () => {
  const { project, chat } = await armed();
  const slow = script(project, "echo ready; until [ -e go ]; do sleep 0.05; done; echo finished");
  const job_id = await startUntilReady(chat, slow);
  const { fields, body } = await chat.ok("job_status", { job_id, wait_sec: 0.2 });
  expect(fields.status).toBe("running");
  expect((await server.arm(project)).brief.body).toContain(`${job_id} running`);

  project.write({ go: "" });
  const ended = await chat.ok("job_status", offered(body, "To wait for it"));
  expect(ended.fields).toMatchObject({ status: "completed", exit_code: "0" });
  expect(ended.body).toMatch(/^finished\n\[1 file changed while it ran: A go\. .*\]$/);
  expect((await chat.ok("job_status")).body).toMatch(new RegExp(`^${job_id} completed, started .*: ${slow.command}$`));
  expect((await chat.ok("job_cancel", { job_id })).fields.status).toBe("completed");
});

test("a command of 200 s returns its handle when the wait is over", async () => {
  const { chat } = await armed();
  const { fields } = await chat.ok("run_command", words("sleep 200", { wait_sec: 0.2 }));
  expect(fields.status).toBe("running");
  expect((await chat.ok("job_cancel", { job_id: fields.job_id })).fields.status).toBe("cancelled");
});

test("a long result keeps the end, and its offered calls page through all of it, masked", async () => {
  const { project, chat } = await armed({ ".env": "API_TOKEN=hunter2-value\n" });
  const result = await chat.ok("run_command", script(project, "seq -f '%g hunter2-value' 6000"));
  expect(result.body.endsWith("\n6000 «masked»")).toBe(true);

  const seen = [];
  for (let next = offered(result.body, "earlier output"); next; ) {
    const { text, body } = await chat.ok("job_status", next);
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(28_000);
    seen.push(...body.split("\n").filter((line) => !line.startsWith("[")));
    next = offered(body, "Continue");
  }
  expect(seen).toEqual(Array.from({ length: 6000 }, (_, index) => `${index + 1} «masked»`));
  const log = join(world.env.TRESTLE_HOME, "jobs", result.fields.job_id);
  for (const name of readdirSync(log)) expect(readFileSync(join(log, name), "utf8")).not.toContain("hunter2");
});

test("paging the log of a running job does not wait for the job", async () => {
  const { project, chat } = await armed();
  const job_id = await startUntilReady(chat, script(project, "seq 20000; echo ready; sleep 200"));
  const first = offered((await chat.ok("job_status", { job_id, wait_sec: 0 })).body, "earlier output");
  expect(first).toEqual({ job_id, offset: 0, wait_sec: 0 });
  expect(offered((await chat.ok("job_status", first)).body, "Continue").wait_sec).toBe(0);
  await chat.ok("job_cancel", { job_id });
});

test("output is unmasked only for the command that the owner approved", async () => {
  const { chat } = await armed({ ".env": "API_TOKEN=hunter2-value\n", "a.txt": "hunter2-value\n" });
  expect((await chat.approved("run_command", words("cat a.txt", { redact_secrets: false }))).body).toBe(
    "hunter2-value",
  );
  expect((await chat.ok("run_command", words("cat a.txt"))).body).toBe("«masked»");
});

test("a flood is stopped, and the part of its log that was dropped is counted", async () => {
  const { chat } = await armed();
  const { fields, body } = await chat.ok("run_command", words(`yes ${"x".repeat(200)}`, { wait_sec: 55 }));
  expect(fields.status).toBe("failed");
  expect(body).toContain("Trestle stopped it: it printed more than 256 MB");
  const middle = await chat.ok("job_status", { job_id: fields.job_id, offset: 100 * 2 ** 20 });
  expect(middle.body).toMatch(/^\[1\d\d(\.\d)? MB are no longer kept\.\]\nx/);
});

test("an unknown job is named, and another project's is not listed", async () => {
  const { chat } = await armed();
  expect((await chat.call("job_status", { job_id: "job_0" })).error).toBe("not_found");
  expect((await chat.ok("job_status")).body).toBe("No jobs.");
});

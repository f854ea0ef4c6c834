import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";
import { DONE } from "./delegating.js";

const { world, armed } = await sharedServer({ settings: { limits: { waitSec: 55 } } });

test("checks are judged as run_command is, and one approval covers them and the model", async () => {
  const { project, chat } = await armed({ "data/a": "a\n", "logs/b": "b\n" });
  const verify = [["ls"], ["rm", "-rf", "data"], ["rm", "-rf", "logs"]];
  const call = { task: "Tidy up.", model: "gpt-6.3-astra", verify };
  const asked = await chat.call("implement", call);
  expect(asked.text).toMatch(/approval_required.*on gpt-6\.3-astra.*check: Run rm -rf data.*check: Run rm -rf logs/s);
  expect([asked.text.includes("Run ls"), world.model.requests.length, existsSync(project.path("data"))]).toEqual([
    false,
    0,
    true,
  ]);

  world.model.script(DONE);
  const { fields } = await chat.approved("implement", call);
  expect([fields.status, existsSync(project.path("data"))]).toEqual(["completed", false]);
  expect((await chat.ok("implement", call)).fields.job_id).toBe(fields.job_id);

  // A follow-up runs the checks again, and an approval works once.
  const followed = await chat.call("codex_reply", { thread_id: fields.thread_id, prompt: "Again." });
  expect(followed.text).toMatch(/approval_required.*rm -rf data/s);
  expect((await chat.call("implement", { task: "Push.", verify: [["git", "push"]] })).text).toContain("is refused");
});

test("in normal mode an ordinary check asks too, from either profile, though its program does not exist yet", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n" });
  const verify = [["./check.sh"]];
  await chat.ok("set_approval_mode", { mode: "normal" });
  const delegate = await world.stdio({ args: [world.root, "--profile", "delegate"] });
  expect((await chat.call("implement", { task: "Go.", verify })).fields.status).toBe("approval_required");
  const asked = await delegate.call("codex_delegate", { prompt: "Go.", working_dir: project.root, verify });
  expect(asked.text).toMatch(/approval_required.*Run \.\/check\.sh/s);
});

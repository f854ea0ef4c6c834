import { existsSync, mkdirSync, rmSync, statSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { createWorld } from "../support/world.js";
import { restore } from "./release-1/restore.js";

const world = await createWorld();
afterAll(() => world.close());
mkdirSync(world.env.TRESTLE_HOME, { recursive: true });
const { ids, plans, views } = restore(world);
const project = world.project("app", {}, { git: false });
const trestle = (args) => world.cli([...args, "--json"], { cwd: project.root });
const server = await world.stdio({ args: [], onElicit: () => ({ action: "accept", content: { approve: true } }) });
const chat = server.session(ids.token);

/** The times have moved, and the `next` step and the `text` are wording, which is free to change. */
const facts = (printed) =>
  JSON.parse(JSON.stringify(printed), (key, value) =>
    /(?:^time|^at|At|_at|^next|^text)$/.test(key) ? undefined : value,
  );

test("its receipt, cycle, remembered command, grant, mode and audit record read as the first release printed them", async () => {
  const printed = await Promise.all(views.map(async ({ args }) => JSON.parse((await trestle(args)).stdout)));
  expect(printed).toMatchObject(views.map((view) => facts(view.printed)));
  expect(printed[0]).toEqual(views[0].printed);
});

test("its settings still apply, and its plans and its count of Codex's tokens are there", async () => {
  project.write({ "shop.dump": "rows\n" });
  expect((await chat.call("read_file", { path: "shop.dump" })).error).toBe("private_file");
  rmSync(project.path("shop.dump"));
  expect((await chat.ok("data_query", { source: "prices", query: "/rope" })).body).toContain("12");
  expect((await chat.ok("get_settings")).body).toMatch(/4 model requests, 400 input tokens/);
  for (const [file, text] of Object.entries(plans))
    expect((await chat.ok("plan_read", { file })).body).toContain(text.trim());
});

test("its checkpoints, worktrees and jobs open whole", async () => {
  const contents = (...names) => names.map((name) => existsSync(project.path(name)) && project.read(name));
  const state = () => [
    ...contents("a.txt", "b.txt", "notes.local", "made.local", "other.local"),
    project.git("show", ":a.txt"),
  ];
  const latest = state();

  expect((await chat.ok("checkpoints")).body.match(/^\w+/gm)).toEqual(ids.listed);
  expect((await chat.ok("job_status", { job_id: ids.command })).body).toBe("ran");
  expect((await chat.ok("git_diff", { since: "start", stat: true })).body).toMatch(/^4 files changed/);

  const { step_id: step } = (await chat.ok("rollback", { id: ids.first })).fields;
  expect(state()).toEqual(["staged\r\n", "committed\n", "the owner's\n", false, "never saved\n", "staged"]);
  expect(statSync(project.path("notes.local")).mode & 0o777).toBe(0o600);
  await chat.ok("rollback", { step });
  expect(state()).toEqual(latest);
  await chat.ok("rollback", { id: ids.second });
  expect(state()).toEqual(["second\r\n", "committed\n", "edited\n", "made\n", "never saved\n", "second"]);

  await chat.ok("worktree_finish", { job_id: ids.unfinished, action: "apply" });
  await chat.ok("rollback", { id: ids.discarded, files: ["discarded.txt"] });
  expect(contents("waiting.txt", "discarded.txt")).toEqual(["waiting\n", "discarded\n"]);
});

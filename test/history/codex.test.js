import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { DONE, held, sharedDelegate, WRITE } from "../codex/delegating.js";
import { filesIn } from "../git/projects.js";

const { world, project, status, cancel } = await sharedDelegate();
const LINES = "one\ntwo\nthree\nfour\nfive\n";
const patch = (path, from, to) => ({
  patch: `*** Begin Patch\n*** Update File: ${path}\n@@\n-${from}\n+${to}\n*** End Patch`,
});
const rollback = (app, ...args) => world.cli(["rollback", ...args], { cwd: app.root });

/** The owner saves while the model thinks about its next step. */
const afterSaving = (app, files, step) => async () => {
  await new Promise((resolve) => setTimeout(resolve, 100));
  app.write(typeof files === "function" ? files() : files);
  await new Promise((resolve) => setTimeout(resolve, 30));
  return step;
};

test.for([
  ["its step", ({ step_id }) => ["--step", step_id]],
  ["its checkpoint", ({ checkpoint_id }) => [checkpoint_id]],
  ["no id", () => []],
])(
  "what the owner saves during a job survives a rollback by %s, also in a file that Codex patched",
  async ([, args]) => {
    const app = project({ "a.txt": LINES, "b.txt": "1\n", "c.txt": "1\n" });
    const saves = () => ({ "a.txt": app.read("a.txt").replace("five", "the owner's"), "c.txt": "the owner's\n" });
    const steps = [patch("a.txt", "one", "1"), afterSaving(app, saves, { shell: "echo 2 >b.txt" })];
    const job = await app.delegate(WRITE, ...steps, afterSaving(app, { "d.txt": "the owner's\n" }, DONE));
    expect(job.body).toContain("2 files changed, +2 -2");
    expect(job.body).toMatch(/by someone else, and not the job's: .*M c\.txt/);
    expect((await rollback(app, ...args(job.fields))).code).toBe(0);
    expect(["a.txt", "b.txt", "c.txt", "d.txt"].map((file) => app.read(file))).toEqual([
      LINES.replace("five", "the owner's"),
      "1\n",
      "the owner's\n",
      "the owner's\n",
    ]);
  },
);

test("a save that Codex then overwrites is what a rollback brings back", async () => {
  const app = project();
  await app.delegate(WRITE, afterSaving(app, { "a.txt": "the owner's\n" }, { shell: "echo Codex >a.txt" }), DONE);
  await rollback(app);
  expect(app.read("a.txt")).toBe("the owner's\n");
});

test("git clean -fdx is listed, and all but the rebuildable files come back", async () => {
  const app = project({ ".gitignore": ".env\n*.db\ndata/\nbuild/\n" });
  app.write({
    "local.db": "\0rows",
    "data/set.csv": Buffer.alloc(5 * 2 ** 20, "1,2\n"),
    "draft.txt": "",
    "build/out": "",
  });
  const { "build/out": _, ...before } = filesIn(app.root);
  const job = await app.delegate(WRITE, { shell: "git clean -fdx" }, DONE);
  expect(job.body).toMatch(/D build \(not saved.*D data\/set\.csv \(ignored by git\).*D draft\.txt.*D local\.db/s);
  await rollback(app, "--step", job.fields.step_id);
  expect(filesIn(app.root)).toEqual(before);
});

test("a running job stops a rollback, and once cancelled says what it wrote", async () => {
  const app = project();
  const gate = held();
  const job = await app.delegate({ ...WRITE, wait_sec: 0 }, { shell: "touch x y z" }, gate.step);
  await gate.reached;
  expect((await rollback(app)).stderr).toContain(`${job.fields.job_id} (Codex job`);
  await cancel(job);
  const { body, fields } = await status(job);
  expect(body).toMatch(new RegExp(`A x.*A y.*A z.*To undo: trestle rollback --step ${fields.step_id}`, "s"));
  await rollback(app, "--step", fields.step_id);
  expect(existsSync(app.path("x"))).toBe(false);
});

test.runIf(process.platform === "linux")("what a command left in the background writes is the job's", async () => {
  const app = project();
  const late = async () => {
    await expect.poll(() => existsSync(app.path("late.txt")), { timeout: 20_000 }).toBe(true);
    return DONE;
  };
  const job = await app.delegate(WRITE, { shell: "(sleep 1; echo late >late.txt) >/dev/null 2>&1 &" }, late);
  expect(job.body).not.toContain("someone else");
  await rollback(app, "--step", job.fields.step_id);
  expect(existsSync(app.path("late.txt"))).toBe(false);
});

test("a protected file that was set aside is neither in the job's diff nor someone else's work", async () => {
  const app = project();
  const made = "mkdir .vscode; echo {} >.vscode/tasks.json; echo 1 >kept.txt";
  const job = await app.delegate(WRITE, { shell: made }, { shell: "true" }, DONE);
  expect(job.body).toMatch(/set aside.*1 file changed/s);
  expect(job.body).not.toContain("someone else");
});

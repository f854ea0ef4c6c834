import { chmodSync, existsSync, mkdirSync, readFileSync, readlinkSync, statSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { writeFiles } from "../support/world.js";
import { DONE, held, sharedDelegate, WRITE } from "./delegating.js";

const { world, project, call, reply, status } = await sharedDelegate();
const APART = { ...WRITE, use_worktree: true };
const finish = ({ fields }, action) => call("worktree_finish", { job_id: fields.job_id, action });

test("two jobs write at once, each to a copy with the uncommitted work, and both merge into the project", async () => {
  const app = project({ "a.txt": "1\r\n2\r\n3\r\n4\r\n5\r\n" });
  app.write({ "draft.txt": "uncommitted\n" });
  const gates = [
    held({ shell: "sed -i s/1/one/ a.txt; cp draft.txt copy.txt" }),
    held({ shell: "sed -i s/5/five/ a.txt" }),
  ];
  const jobs = [];
  for (const [index, gate] of gates.entries()) {
    jobs.push(await app.delegate({ ...APART, prompt: `Job ${index}`, wait_sec: 0 }, gate.step, DONE, DONE));
    await gate.reached;
  }
  expect((await finish(jobs[0], "discard")).error).toBe("busy");
  for (const gate of gates) gate.release();
  for (const job of jobs)
    expect((await status(job)).body).toContain(`worktree_finish with job_id ${job.fields.job_id}`);
  expect(app.git("status", "--short")).toBe("?? draft.txt");
  expect(app.git("worktree", "list").split("\n")).toHaveLength(1);

  for (const job of jobs) expect((await finish(job, "apply")).body).toContain("M a.txt +1 -1");
  expect([app.read("a.txt"), app.read("copy.txt")]).toEqual(["one\r\n2\r\n3\r\n4\r\nfive\r\n", "uncommitted\n"]);
  expect((await finish(jobs[0], "apply")).error).toBe("not_found");
});

test("a conflict applies nothing and keeps the worktree, which applies once the conflict is gone", async () => {
  const app = project();
  const job = await app.delegate(
    APART,
    { shell: "sed -i s/two/2/ a.txt; echo x > clean; echo x > x; mkdir y; echo y > y/y" },
    DONE,
  );
  app.write({ "a.txt": "one\nzwei\nthree\n", "x/mine": "mine", y: "mine" });
  const refused = await finish(job, "apply");
  expect(refused.text).toMatch(
    /^error: conflict.*Nothing was applied.*\na\.txt: line 2\n.*\nx: a file stands.*\ny\/y: /s,
  );
  expect(existsSync(app.path("clean"))).toBe(false);
  expect((await call("job_status", {})).body).toContain(`wait for worktree_finish: ${job.fields.job_id}`);

  app.git("stash", "--include-untracked");
  await finish(job, "apply");
  expect([app.read("a.txt"), app.read("clean")]).toEqual(["one\n2\nthree\n", "x\n"]);
});

test("deletions, links, modes, binary files and a file that became a folder all arrive", async () => {
  const app = project({ gone: "x", "tool.bin": "\0old", "was-file": "x", "was-folder/x": "x" });
  const shell = `rm -r gone was-file was-folder; mkdir was-file; echo 1 > was-file/x; echo 2 > was-folder
ln -s a.txt link; chmod +x tool.bin; printf '\\0\\351' > 'né w.bin'`;
  const job = await app.delegate(APART, { shell }, DONE);
  app.write({ "tool.bin": "\0new" });
  chmodSync(app.path("tool.bin"), 0o644);
  expect((await finish(job, "apply")).error).toBeUndefined();
  expect(existsSync(app.path("gone"))).toBe(false);
  expect(["was-file/x", "was-folder", "tool.bin", "né w.bin"].map((file) => app.read(file, "latin1"))).toEqual([
    "1\n",
    "2\n",
    "\0new",
    "\0é",
  ]);
  expect([readlinkSync(app.path("link")), statSync(app.path("tool.bin")).mode & 0o777]).toEqual(["a.txt", 0o755]);
});

test("a discarded worktree is saved first, the same call then runs anew, and its thread goes on in a new copy", async () => {
  const app = project();
  const job = await app.delegate(APART, { shell: "echo idea > idea.txt" }, DONE);
  const { checkpoint_id } = (await finish(job, "discard")).fields;
  expect(existsSync(app.path("idea.txt"))).toBe(false);
  expect((await app.delegate(APART, DONE)).requests).toHaveLength(1);

  const followed = await reply(job, {}, { shell: "echo second > second.txt" }, DONE);
  expect(followed.requests[0].text).toContain("You are now in a new copy");
  expect(existsSync(app.path("second.txt"))).toBe(false);
  expect((await finish(followed, "apply")).body).toMatch(/\nA second\.txt \+1 -0$/);

  await world.cli(["rollback", checkpoint_id], { cwd: app.root });
  expect(app.read("idea.txt")).toBe("idea\n");
});

test("a new ignored file is applied, and whatever is not applied is named and kept", async () => {
  const app = project({ ".gitignore": "*.local\n" });
  app.write({ "db.local": "the owner's" });
  const job = await app.delegate(APART, { shell: "echo 1 >new.local; echo 2 >db.local; echo A=3 >.env.test" }, DONE);
  expect(job.body).toContain("A new.local (ignored by git)");
  const { body } = await finish(job, "apply");
  expect([app.read("new.local"), app.read("db.local")]).toEqual(["1\n", "the owner's"]);
  const [, id] = /Not applied.*: db\.local\. They are saved in (cp_\w+)/.exec(body);
  const [, folder] = /neither applied nor saved: \.env\.test\. They are kept in (.*)\./.exec(body);
  expect(readFileSync(`${folder}/.env.test`, "utf8")).toBe("A=3\n");
  await world.cli(["rollback", id, "--files", "db.local"], { cwd: app.root });
  expect(app.read("db.local")).toBe("2\n");
});

test("only what a diff has shown is applied, and the rest waits in the worktree", async () => {
  const app = project();
  const job = await app.delegate(APART, { shell: "sed -i s/one/1/ a.txt" }, DONE);
  const copy = `${world.env.TRESTLE_HOME}/worktrees/${job.fields.job_id}`;
  writeFiles(copy, { "a.txt": "1\ntwo\nthree\nunseen\n", "late.txt": "unseen\n" });
  expect((await finish(job, "apply")).body).toContain("changed since its diff was shown, in a.txt, late.txt");
  expect([app.read("a.txt"), existsSync(app.path("late.txt"))]).toEqual(["1\ntwo\nthree\n", false]);
  expect((await finish(job, "apply")).error).toBe("stale_edit");

  expect((await finish(job, "diff")).body).toMatch(/^2 files changed, \+2 -0/);
  await finish(job, "apply");
  expect([app.read("a.txt"), app.read("late.txt")]).toEqual(["1\ntwo\nthree\nunseen\n", "unseen\n"]);
  expect(existsSync(copy)).toBe(false);
});

test("a worktree can use the installed packages but not change them, and a workspace's own package is its copy", async () => {
  const app = project({
    "node_modules/dep/index.js": 'module.exports = "installed";',
    "packages/own/index.js": 'module.exports = "old";',
    "check.js": 'if (require("dep") !== "installed" || require("@app/own") !== "new") process.exit(1);',
  });
  mkdirSync(app.path("node_modules/@app"));
  symlinkSync("../../packages/own", app.path("node_modules/@app/own"));
  const shell = "sed -i s/old/new/ packages/own/index.js; echo broken > node_modules/dep/index.js";
  const job = await app.delegate({ ...APART, verify: [["node", "check.js"]] }, { shell }, DONE);
  expect(job.body).toMatch(/exit 0: node check\.js.*1 file changed/s);

  const inner = { working_dir: app.path("packages/own"), verify: [["node", "--require", "dep", "index.js"]] };
  expect((await app.delegate({ ...APART, ...inner }, DONE)).body).toContain("exit 0: node --require dep");
  await finish(job, "discard");
  expect(app.read("node_modules/dep/index.js")).toContain("installed");
});

import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { DONE, sharedDelegate, WRITE } from "../codex/delegating.js";
import { writeFiles } from "../support/world.js";

const { world, project, call, reply } = await sharedDelegate();

/** A job that ran `shell` in a worktree, after which the owner saved `saved`. */
async function diverged(files, shell, saved) {
  const app = project(files);
  const job = await app.delegate({ ...WRITE, use_worktree: true }, { shell }, DONE);
  app.write(saved);
  const { job_id } = job.fields;
  const finish = (action, files) => call("worktree_finish", { job_id, action, files });
  return { app, job, finish, copy: `${world.env.TRESTLE_HOME}/worktrees/${job_id}` };
}
const onLineTwo = () => diverged({}, "sed -i s/two/2/ a.txt", { "a.txt": "one\nzwei\nthree\n", "mine.txt": "mine\n" });

test("a conflict shows its hunks, and Codex resolves it beside the project's other changes", async () => {
  const { app, job, finish } = await onLineTwo();
  const before = app.git("status", "--short");
  const refused = await finish("apply");
  expect(refused.error).toBe("conflict");
  expect(refused.body).toMatch(/a\.txt: line 2\n<{7} project.*\nzwei\n\|{7} base.*\ntwo\n={7}\n2\n>{7} worktree/);
  expect([app.read("a.txt"), app.git("status", "--short")]).toEqual(["one\nzwei\nthree\n", before]);

  const verify = [["test", "-f", "mine.txt"]];
  const half = await reply(job, { verify }, { shell: "sed -i '/^[<|>]/d' a.txt" }, DONE);
  expect([half.fields.status, half.requests[0].text]).toEqual(["completed", expect.stringMatching(/markers.*a\.txt/)]);
  expect((await finish("apply")).body).toContain("Conflict markers are left in a.txt");

  await reply(job, { prompt: "All of them." }, { shell: "printf 'one\\nzwei 2\\nthree\\n' > a.txt" }, DONE);
  expect((await finish("diff")).body).toMatch(/^1 file changed.*\n-zwei\n\+zwei 2\n/s);
  expect((await finish("apply")).error).toBeUndefined();
  expect([app.read("a.txt"), app.read("mine.txt")]).toEqual(["one\nzwei 2\nthree\n", "mine\n"]);
});

test("a resolution in the worktree's folder must be shown first, and merges with what the owner saves later", async () => {
  const { app, finish, copy } = await onLineTwo();
  expect((await finish("apply")).body).toContain(copy);
  const marked = readFileSync(`${copy}/a.txt`, "utf8");
  writeFiles(copy, { "a.txt": "one\nboth\nthree\n" });
  expect((await finish("apply")).error).toBe("stale_edit");
  writeFiles(copy, { "moved.txt": marked });
  await finish("diff");
  expect((await finish("apply")).body).toContain("Conflict markers are left in moved.txt");
  writeFiles(copy, { "moved.txt": "clean\n" });
  await finish("diff");

  app.write({ "a.txt": "one\ndeux\nthree\n" });
  expect((await finish("apply")).body).toMatch(/\ndeux\n.*\nzwei\n={7}\nboth\n/);
  await finish("resolve", [{ path: "a.txt", keep: "worktree" }]);
  app.write({ "a.txt": "one\ndeux\nthree\nfour\n" });
  await finish("apply");
  expect(app.read("a.txt")).toBe("one\nboth\nthree\nfour\n");
});

test("the caller resolves by hunk or by side, whatever the kind of file, and the other side stays saved", async () => {
  const latin1 = (text) => Buffer.from(text, "latin1");
  const { app, finish } = await diverged(
    { "crlf.txt": latin1("1\r\né\r\n3\r\n4\r\n5\r\n"), "a.bin": "\0", "b.bin": "\0", gone: "x\n" },
    "sed -i 's/[15]/w/' crlf.txt; printf '\\0w' | tee a.bin > b.bin; rm gone; echo w > new",
    { "crlf.txt": latin1("p\r\né\r\n3\r\n4\r\np\r\n"), "a.bin": "\0p", "b.bin": "\0p", gone: "p\n", new: "p\n" },
  );
  expect((await finish("apply")).body).toMatch(/gone \(deleted in the worktree\).*keep one: a\.bin, b\.bin/s);
  for (const [file, error] of [
    [{ path: "crlf.txt", hunks: ["only one"] }, "invalid_arguments"],
    [{ path: "crlf.txt", hunks: ["é", ""] }, "unsupported_file"],
    [{ path: "a.bin", hunks: [] }, "invalid_arguments"],
    [{ path: "../outside", keep: "project" }, "not_found"],
  ])
    expect((await finish("resolve", [{ path: "new", keep: "project" }, file])).error).toBe(error);

  const some = await finish("resolve", [
    { path: "crlf.txt", hunks: ["p\nw", ""] },
    { path: "a.bin", keep: "project" },
    { path: "gone", keep: "worktree" },
    { path: "new", hunks: ["p\nw\n"] },
  ]);
  expect(some.body).toMatch(/keep one: b\.bin\n/);
  expect((await finish("apply")).error).toBe("conflict");
  expect((await finish("resolve", [{ path: "b.bin", keep: "worktree" }])).body).toContain("No conflict is left");
  expect((await finish("apply")).error).toBeUndefined();
  const texts = ["crlf.txt", "a.bin", "b.bin", "new"].map((file) => app.read(file, "latin1"));
  expect(texts).toEqual(["p\r\nw\r\né\r\n3\r\n4\r\n", "\0p", "\0w", "p\nw\n"]);
  expect(existsSync(app.path("gone"))).toBe(false);

  const { stdout } = await world.cli(["checkpoints"], { cwd: app.root });
  const first = [...stdout.matchAll(/(cp_\w+).*before a merge/g)].at(-1)[1];
  await world.cli(["rollback", first, "--files", "a.bin"], { cwd: app.root });
  expect(app.read("a.bin")).toBe("\0w");
});

test.each([
  ["compose.yml", (value) => `db:\n  password: ${value}\n`],
  ["config.json", (value) => `{\n  "password": "${value}"\n}\n`],
])("a secret in a conflict of %s stays masked, and its mask is not written back", async (path, content) => {
  // With a digit in the secret, commands could not change the file.
  const { app, finish } = await diverged({ [path]: content("first-made-up-word") }, `sed -i s/first/third/ ${path}`, {
    [path]: content("second-made-up-word"),
  });
  const { body } = await finish("apply");
  expect(body + (await finish("diff")).body).not.toContain("made-up");
  const hunks = [body.split("\n").find((line) => line.includes("password"))];
  expect((await finish("resolve", [{ path, hunks }])).error).toBe("masked_text");
  await finish("resolve", [{ path, keep: "project" }]);
  await finish("apply");
  expect(app.read(path)).toBe(content("second-made-up-word"));
});

test("a review of a worktree gets the work of all its turns, and places findings there", async () => {
  const { app, job, finish } = await diverged({}, "sed -i /two/d a.txt", {});
  const second = await reply(job, {}, { shell: "echo 'eval(input)' > b.js" }, DONE);
  const finding = { severity: "low", title: "Wrong", explanation: "Because.", recommendation: "Fix it." };
  const findings = [
    { ...finding, file: "b.js", line: 1, evidence: "eval(input)" },
    { ...finding, file: "a.txt", line: 2, evidence: "two" },
  ];
  const answer = { text: JSON.stringify({ verdict: "changes_requested", summary: "Hm.", findings }) };
  const review = { job_id: second.fields.job_id, working_dir: app.root };
  const { body, requests } = await call("codex_review", review, { shell: "cat b.js" }, answer);
  expect(requests[0].text).toMatch(/-two.*\+eval\(input\)/);
  expect(requests[1].output).toContain("eval(input)");
  expect(body).toMatch(/\[evidence confirmed\] low, b\.js:1.*\[evidence confirmed in removed code\] low, a\.txt:2/s);
  await finish("apply");
  expect([app.read("a.txt"), app.read("b.js")]).toEqual(["one\nthree\n", "eval(input)\n"]);
});

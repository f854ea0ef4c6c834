import { cpSync, existsSync, renameSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { approvingServer, filesIn, shell } from "../git/projects.js";

const { world, server, armed, asked } = await approvingServer();

const NUMBERED = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";
const edit = async (chat, path, search, replace) =>
  (await chat.ok("edit_file", { path, search, replace })).fields.step_id;
const sh = (chat, script, more) => chat.call("run_command", { command: "sh", args: ["-c", script], ...more });
const appears = (project, file) => expect.poll(() => existsSync(project.path(file)), { timeout: 30_000 }).toBe(true);

describe("the history", () => {
  test("lists each write once, with who made it, and nothing for a command that wrote nothing", async () => {
    const { project, chat } = await armed({ a: "1\n", b: "1\n" });
    const other = await server.arm(project);
    const first = (await chat.ok("edit_file", { path: "a", search: "1", replace: "2" })).fields;
    await chat.ok("run_command", { command: "touch", args: ["a"] });
    const command = (await sh(other, "rm b")).fields;
    const ids = [await chat.ok("checkpoint"), await other.ok("checkpoint")].map(({ fields }) => fields.checkpoint_id);
    expect(ids[0]).toBe(ids[1]);
    const listed = (await chat.ok("checkpoints")).body.replace(/ (?:just now|[\d.]+ s ago)/g, "").split("\n");
    expect(listed).toEqual([
      `${ids[0]}: Saved on request`,
      expect.stringMatching(`^${command.step_id}, chat \\w{4}: sh -c "rm b" \\(D b; from ${command.checkpoint_id}\\)$`),
      `${first.step_id}, this session: Editing a (from ${first.checkpoint_id})`,
    ]);
  });

  test("an edit saves only its own files", async () => {
    const { project, chat } = await armed({ a: "1\n", b: "untouched\n" });
    await edit(chat, "a", "1", "2");
    const shadows = join(world.env.TRESTLE_HOME, "checkpoints");
    const id = project.git("rev-parse", ":b");
    expect(shell(world, project, `find ${shadows} -name ${id.slice(2)}`)).toBe("");
  });

  test("what the owner saved between two edits is kept by the edit that replaces it", async () => {
    const { project, chat } = await armed({ a: "1\n", b: "committed\n" });
    await edit(chat, "a", "1", "2");
    project.write({ b: "the owner's\n" });
    await edit(chat, "b", "the owner's", "the chat's");
    await chat.ok("rollback");
    expect([project.read("a"), project.read("b")]).toEqual(["1\n", "the owner's\n"]);
  });

  test.for([
    ["renamed", (from, to) => renameSync(from, to), true],
    [
      "moved to another disk",
      (from, to) => [cpSync(from, to, { recursive: true }), rmSync(from, { recursive: true })],
      true,
    ],
    ["a plain folder and renamed", (from, to) => renameSync(from, to), false],
  ])("follows a project that is %s", async ([name, move, git]) => {
    const { project, chat } = await armed({ a: `${name}\n` }, { git });
    const step = await edit(chat, "a", name, "edited");
    const root = `${project.root}-moved`;
    move(project.root, root);
    const successor = world.project(project.root.slice(world.root.length + 1), { b: "" });
    if (name === "renamed")
      expect((await (await server.arm(successor)).ok("checkpoints")).body).toBe("No checkpoints yet.");
    else rmSync(successor.root, { recursive: true });
    await (await server.arm({ root })).ok("rollback", { step });
    expect(filesIn(root).a).toContain(name);
  });

  test("does not follow a copy", async () => {
    const { project, chat } = await armed({ a: "copied\n" });
    const step = await edit(chat, "a", "copied", "edited");
    cpSync(project.root, `${project.root}-copy`, { recursive: true });
    expect((await (await server.arm({ root: `${project.root}-copy` })).ok("checkpoints")).body).toBe(
      "No checkpoints yet.",
    );
    expect((await chat.ok("checkpoints")).body).toContain(step);
  });
});

describe("a rollback takes back only what was asked", () => {
  test("with no id, this session's work and neither another chat's nor the owner's", async () => {
    const { project, chat } = await armed({ a: NUMBERED, b: "1\n" });
    const other = await server.arm(project);
    await edit(chat, "a", "one", "mine");
    await edit(other, "a", "four", "theirs");
    await edit(other, "b", "1", "2");
    await chat.ok("edit_pack", { edits: [{ op: "create", path: "new", content: "" }] });
    project.write({ a: project.read("a").replace("seven", "the owner's"), own: "" });
    const before = filesIn(project.root);
    await chat.ok("rollback");
    expect(project.read("a")).toBe("one\ntwo\nthree\ntheirs\nfive\nsix\nthe owner's\n");
    expect([project.read("b"), Object.keys(filesIn(project.root))]).toEqual(["2\n", ["a", "b", "own"]]);
    await chat.ok("rollback");
    expect(filesIn(project.root)).toEqual(before);
  });

  test.for([
    ["CRLF", (text) => Buffer.from(text.replaceAll("\n", "\r\n"))],
    ["UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
    ["a byte that is not UTF-8", (text) => Buffer.from(`${text}caf\xe9\n`, "latin1")],
  ])("one step while later ones stay, in a file with %s", async ([, saved]) => {
    const { project, chat } = await armed({ a: saved(NUMBERED) });
    const step = await edit(chat, "a", "two", "second\nline");
    await edit(chat, "a", "six", "6");
    const undone = (await chat.ok("rollback", { step })).fields.step_id;
    expect(project.read("a", null)).toEqual(saved(NUMBERED.replace("six", "6")));
    await chat.ok("rollback", { step: undone });
    expect(project.read("a", null)).toEqual(saved(NUMBERED.replace("six", "6").replace("two", "second\nline")));
  });

  test("a conflict changes nothing and names the lines as they are now", async () => {
    const { project, chat } = await armed({ a: NUMBERED, b: "1\n" });
    const edits = [
      { path: "a", search: "six", replace: "6" },
      { path: "a", search: "one\n", replace: "" },
      { path: "b", search: "1", replace: "2" },
    ];
    const step = (await chat.ok("edit_pack", { edits })).fields.step_id;
    project.write({ a: project.read("a").replace("6", "half\na dozen") });
    const before = filesIn(project.root);
    expect((await chat.call("rollback", { step })).text).toMatch(/^error: conflict.*\na: lines 5-6\n/s);
    expect(filesIn(project.root)).toEqual(before);

    await chat.ok("rollback", { id: step, files: ["a"] });
    expect([project.read("a"), project.read("b")]).toEqual([NUMBERED, "2\n"]);
  });

  test.for([
    [["src"], ["src/a.ts", "src/deep/b.ts"]],
    [
      ["*.md", "./src/a.ts"],
      ["docs/c.md", "src/a.ts"],
    ],
    [["src/*/*.ts"], ["src/deep/b.ts"]],
    [["app/[id].ts"], ["app/[id].ts"]],
  ])("only the files %j", async ([files, removed]) => {
    const { chat } = await armed({ a: "" });
    const paths = ["src/a.ts", "src/deep/b.ts", "docs/c.md", "app/[id].ts", "app/i.ts"];
    await chat.ok("edit_pack", { writes: paths.map((path) => ({ path, content: "" })) });
    expect((await chat.call("rollback", { files: ["typo"] })).body).toContain("It changed: src/a.ts");
    expect((await chat.ok("rollback", { files })).body).toContain(
      `Removed (${removed.length}): ${removed.join(", ")}\n`,
    );
  });

  test("the terminal takes back the latest session's work, one step, or some files", async () => {
    const { project, chat } = await armed({ a: "1\n", b: "1\n", c: "1\n" });
    const step = await edit(await server.arm(project), "a", "1", "2");
    for (const path of ["b", "c"]) await edit(chat, path, "1", "2");
    const after = async (...args) => {
      await world.cli(["rollback", ...args], { cwd: project.root });
      return ["a", "b", "c"].map((path) => project.read(path).trim()).join("");
    };
    expect([await after("--files", "c"), await after(), await after("--step", step)]).toEqual(["221", "211", "111"]);
  });

  test("a sparse checkout that was widened or narrowed stays so", async () => {
    const { project, chat } = await armed({ "one/a": "1\n", "two/b": "1\n", "two/c": "1\n", "three/d": "1\n" });
    project.git("sparse-checkout", "set", "one", "three");
    const id = (await chat.ok("checkpoint")).fields.checkpoint_id;
    project.git("sparse-checkout", "set", "one", "two");
    for (const path of ["one/a", "two/b"]) await edit(chat, path, "1", "2");
    expect((await chat.ok("rollback", { id })).body).toMatch(/\nRestored \(2\): one\/a, two\/b\nTo undo/);
    expect([project.git("status", "--short"), Object.keys(filesIn(project.root))]).toEqual([
      "",
      ["one/a", "two/b", "two/c"],
    ]);
  });

  test("the plan files stay, and can be taken back by their step", async () => {
    const { project, chat } = await armed({ a: "" });
    await chat.ok("plan_write", { file: "PLAN.md", content: "first" });
    const id = (await chat.ok("checkpoint")).fields.checkpoint_id;
    await chat.ok("plan_write", { file: "PLAN.md", content: "second" });
    await chat.ok("rollback", { id });
    expect(project.read(".codex-bridge/PLAN.md")).toBe("second");
    await chat.ok("rollback", { step: /^step_\w+/.exec((await chat.ok("checkpoints")).body)[0] });
    expect(project.read(".codex-bridge/PLAN.md")).toBe("first");
  });
});

describe("a command's step", () => {
  test("holds the ignored files that it deleted or overwrote, and names the rebuildable ones", async () => {
    const { project, chat } = await armed({
      ".gitignore": "*.local.md\ndata/\nnode_modules/\n",
      "src/build/kept.js": "1",
    });
    project.write({ "notes.local.md": "mine", "data/app.db": "\0rows", "node_modules/x/index.js": "" });
    const { "node_modules/x/index.js": _, ...before } = filesIn(project.root);
    const { body, fields } = await sh(
      chat,
      "rm -r data node_modules; echo gone >notes.local.md; echo 2 >src/build/new.js",
    );
    expect(body).toContain(
      "4 files changed while it ran: D data/app.db, M notes.local.md, A src/build/new.js, D node_modules. To undo",
    );
    expect((await chat.ok("git_diff", { since: "start" })).body).not.toContain("mine");
    expect((await chat.ok("rollback", { step: fields.step_id })).body).toContain("not saved: node_modules");
    expect(filesIn(project.root)).toEqual(before);
  });

  test("cannot touch what is too large to save, and leaving the sandbox says so", async () => {
    const { project, chat } = await armed({ ".gitignore": "data/\n" });
    project.write({ "data/huge.bin": "" });
    truncateSync(project.path("data/huge.bin"), 600 * 2 ** 20);
    await sh(chat, "echo 1 >data/huge.bin; rm -rf data");
    expect(shell(world, project, "wc -c <data/huge.bin").trim()).toBe(String(600 * 2 ** 20));
    await sh(chat, "true", { unsandboxed: true });
    expect(asked.at(-1)).toContain("cannot be undone: data/huge.bin");
  });

  test("outside the sandbox, holds the private files too", async () => {
    const { project, chat } = await armed({ ".gitignore": ".env\n" });
    project.write({ ".env": "TOKEN=made-up-value-5531\n" });
    await sh(chat, "rm .env", { unsandboxed: true });
    expect((await chat.ok("rollback")).text + asked.at(-1)).not.toContain("made-up-value");
    expect(project.read(".env")).toBe("TOKEN=made-up-value-5531\n");
  });

  test("stops a rollback while it runs, leaves out another chat's edit, and is named when it is cancelled", async () => {
    const { project, chat } = await armed({ a: NUMBERED });
    const { job_id } = (await sh(chat, "sed -i s/one/1/ a; touch x y; sleep 60", { wait_sec: 0 })).fields;
    await appears(project, "y");
    const other = await server.arm(project);
    await edit(other, "a", "seven", "7");
    expect((await other.call("rollback")).text).toMatch(new RegExp(`^error: busy\n\n${job_id} `));
    const { body, fields } = await chat.ok("job_cancel", { job_id });
    expect(body).toContain(
      `3 files changed while it ran: M a, A x, A y. To undo: rollback {"step":"${fields.step_id}"}`,
    );
    await chat.ok("rollback");
    expect([project.read("a"), existsSync(project.path("x"))]).toEqual([NUMBERED.replace("seven", "7"), false]);
  });

  test("keeps a file that the owner saves while it runs, and that it then overwrites", async () => {
    const { project, chat } = await armed({ a: "1\n" });
    const script = "touch started; while ! test -e go; do sleep 0.05; done; echo command >a";
    const { job_id } = (await sh(chat, script, { wait_sec: 0 })).fields;
    await appears(project, "started");
    project.write({ a: "the owner's\n" });
    await expect.poll(async () => (await chat.ok("checkpoints")).body, { timeout: 30_000 }).toContain("M a");
    project.write({ go: "" });
    await chat.ok("job_status", { job_id });
    const [, id] = /^(cp_\w+) .* a again$/m.exec((await chat.ok("checkpoints")).body);
    await chat.ok("rollback", { id, files: ["a"] });
    expect(project.read("a")).toBe("the owner's\n");
  });

  test("is completed after Trestle is killed, without what the owner saved later", async () => {
    const { project, chat } = await armed({ a: "1\n" });
    const doomed = await world.stdio({ onElicit: () => ({ action: "accept", content: { approve: true } }) });
    const { job_id } = (await sh(doomed.session(chat.token), "rm a; touch x y; sleep 60", { wait_sec: 0 })).fields;
    await appears(project, "y");
    process.kill(doomed.pid, "SIGKILL");
    await new Promise((resolve) => setTimeout(resolve, 1600));
    project.write({ later: "" });
    const { body, fields } = await chat.ok("job_status", { job_id });
    expect([fields.status, body]).toEqual([
      "interrupted",
      expect.stringContaining("3 files changed while it ran: D a, A x, A y. To undo"),
    ]);
    await chat.ok("rollback", { step: fields.step_id });
    expect(Object.keys(filesIn(project.root))).toEqual(["a", "later"]);
  });

  test("a commit's hook that rewrites a file can be taken back", async () => {
    const { project, chat } = await armed({ a: "1\n" });
    shell(
      world,
      project,
      "printf '#!/bin/sh\\necho formatted >a' >.git/hooks/pre-commit; chmod +x .git/hooks/*; echo raw >a",
    );
    await chat.ok("git_commit", { message: "Second" });
    await chat.ok("rollback");
    expect(project.read("a")).toBe("raw\n");
  });
});

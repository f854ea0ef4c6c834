import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { script, startUntilReady, words } from "../commands/calls.js";
import { sharedServer } from "../support/fixtures.js";

const { world, server, armed } = await sharedServer({ settings: { approvals: { mode: "auto" } } });
const entries = ({ root }) => readdirSync(root, { recursive: true }).filter((path) => !path.startsWith(".git/"));
const other = world.project("other", { "plans.txt": "narwhal\n" });
const AFTER_GO = "echo ready; until [ -e go ]; do sleep 0.05; done";

test.each([true, false])(
  "with git %s, a command leaves nothing behind, and nothing gets into a diff or a checkpoint",
  async (git) => {
    const { project, chat } = await armed(
      { "a.txt": "a\n", "deep/er/.env": "A=1\n", ".github/CODEOWNERS": "" },
      { git },
    );
    const waiting = script(project, "echo ready; sleep 200");
    const before = entries(project);
    const { checkpoint_id } = (await chat.ok("checkpoint")).fields;
    const saved = (await chat.ok("checkpoint")).body;

    const job_id = await startUntilReady(chat, waiting);
    expect((await chat.ok("git_diff", { since: checkpoint_id })).body).toMatch(/^No changes/);
    expect((await chat.ok("checkpoint")).body).toBe(saved);
    await chat.ok("job_cancel", { job_id });
    expect(entries(project)).toEqual(before);
  },
);

test("a command that ends lifts no guard of another that overlaps it, even in another process", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n" });
  const [first, second] = [
    script(project, "echo ready; sleep 200"),
    script(project, `${AFTER_GO}; rm go; mkdir -p .claude; touch .claude/x`),
  ];
  const before = entries(project);
  const firstJob = await startUntilReady(await (await world.stdio()).arm(project), first);
  const job_id = await startUntilReady(chat, second);
  await chat.ok("job_cancel", { job_id: firstJob });
  project.write({ go: "" });
  expect((await chat.ok("job_status", { job_id })).body).toContain("Read-only file system");
  expect(entries(project)).toEqual(before);
});

test("a command in a subfolder depends on no placeholder above it, which may go at any moment", async () => {
  const { project, chat } = await armed({ ".vscode/tasks.json": "{}" });
  const sub = world.project(join(basename(project.root), "sub"), {}, { git: false });
  const job_id = await startUntilReady(chat, script(project, "echo ready; sleep 200"));
  const { body } = await (await server.arm(sub)).ok("run_command", script(sub, "ls ../.claude ../.github ../.vscode"));
  expect(body.match(/'.*': Permission denied/g)).toEqual(["'../.vscode': Permission denied"]);
  await chat.ok("job_cancel", { job_id });
});

test("protected files and nested repositories can be neither changed nor moved", async () => {
  const files = { ".mcp.json": "{}", "pkg/.vscode/tasks.json": "{}", "tools/hook": "true", "lefthook.yml": "{}" };
  const { project, chat } = await armed(files);
  project.git("init", "--quiet", "pkg/nested");
  symlinkSync("../../tools/hook", project.path(".git/hooks/pre-commit"));
  const guarded = [...Object.keys(files), "pkg/nested/.git/config"];
  const attempts = script(
    project,
    `for f in ${guarded.join(" ")}; do echo x >> $f; rm -f $f; done; mv pkg moved; mv tools moved`,
  );
  const state = () => [entries(project), guarded.map((path) => project.read(path))];
  const before = state();
  await chat.ok("run_command", attempts);
  expect(state()).toEqual(before);
});

test("a protected file that a command creates is set aside, and a plain new repository stays", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n" });
  const source = `mkdir -p sub/.claude; echo mine > sub/.claude/settings.json; echo mine > .huskyrc; chmod a-w sub
    git init -q plain; git init -q armed; git -C armed config core.fsmonitor ./run`;
  const { body } = await chat.ok("run_command", script(project, source));
  expect(body).toContain("renamed to unapproved.NAME: .huskyrc, sub/.claude, armed/.git.");
  expect(project.read("sub/unapproved.claude/settings.json") + project.read("unapproved.huskyrc")).toBe("mine\nmine\n");
  const kept = ["sub/.claude", ".huskyrc", "armed/.git", "plain/.git"].filter((path) => existsSync(project.path(path)));
  expect(kept).toEqual(["plain/.git"]);
});

test.each([
  ["a .git file", "echo gitdir: $OTHER > sub/.git"],
  ["a link", "ln -s $OTHER sub/.git"],
  ["alternates", "git init -q sub; echo $OTHER/objects > sub/.git/objects/info/alternates"],
  ["linked parts", "git init -q sub; rm -r sub/.git/refs/heads; ln -s $OTHER/refs/heads sub/.git/refs"],
])("a new repository that borrows from another project through %s is set aside", async (_how, source) => {
  const { project, chat } = await armed({ "sub/a.txt": "a\n" });
  const { body } = await chat.ok("run_command", script(project, `OTHER=${other.path(".git")}; ${source}`));
  expect(body).toContain("renamed to unapproved.NAME: sub/.git.");
});

test("protected files that the owner approves while a command runs are kept", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n" });
  const job_id = await startUntilReady(chat, script(project, "echo ready; sleep 200"));
  const writes = [".mcp.json", ".vscode/a.json", "sub/.claude/a.json"].map((path) => ({ path, content: "{}" }));
  await chat.approved("edit_pack", { writes });
  expect((await chat.ok("job_cancel", { job_id })).body).not.toContain("renamed");
  for (const { path } of writes) expect(project.read(path)).toBe("{}");
});

test("a safe command makes no placeholder", async () => {
  const { chat } = await armed({ "a.txt": "a\n" }, { git: false });
  expect((await chat.ok("run_command", words("ls -A"))).body).toBe("a.txt");
});

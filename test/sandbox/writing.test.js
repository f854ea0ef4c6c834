import { execFileSync } from "node:child_process";
import {
  existsSync,
  linkSync,
  lstatSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { isPlainRepository } from "../../src/sandbox/plain-repository.ts";
import { WriteClock } from "../../src/sandbox/write-clock.ts";
import { PATIENTLY, script, startUntilReady } from "../commands/calls.js";
import { UNPRIVILEGED } from "../support/needs.js";
import { writeFiles } from "../support/world.js";
import { sandboxedServer } from "./methods.js";

const entries = ({ root }) => readdirSync(root, { recursive: true }).filter((path) => !path.startsWith(".git/"));
const approvalsIn = (text) => [...new Set(text.match(/ap_\w+/g))];
const setAsideIn = (text) =>
  [...new Set([...text.matchAll(/([^\s[]+) is protected, so it was set aside/g)].map(([, path]) => path))].sort();

const { world, armed, another, isKept } = await sandboxedServer();
const other = world.project(`other`, { "plans.txt": "narwhal\n" });

test("no placeholder appears, during or after a command, and an empty project is empty inside too", async () => {
  const { project, chat } = await armed({}, { git: false });
  const job_id = await startUntilReady(chat, script(project, "ls -A | grep -v ^script-; echo ready; sleep 200"));
  expect(entries(project)).toHaveLength(1);
  expect((await chat.ok("job_cancel", { job_id })).body).not.toMatch(/^\./m);
  expect(entries(project)).toHaveLength(1);
});

test("protected and private files, hooks and repositories can be neither changed nor moved", async () => {
  const files = {
    ".mcp.json": "{}",
    "pkg/.vscode/tasks.json": "{}",
    "tools/hook": "true",
    "hooks/pre-push": "true",
    "conf/.env": "A=1",
  };
  const { project, chat } = await armed(files);
  project.git("init", "--quiet", "pkg/nested");
  project.git("-C", "pkg/nested", "config", "core.hooksPath", "../../hooks");
  symlinkSync("../../tools/hook", project.path(".git/hooks/pre-commit"));
  const guarded = [...Object.keys(files), "pkg/nested/.git/config", ".git/config"];
  const attempts = script(
    project,
    `for f in ${guarded.join(" ")}; do echo x >> $f; rm -f $f; done; for d in pkg tools conf hooks; do mv $d moved; done; touch ../x`,
  );
  const state = () => [entries(project), guarded.map((path) => project.read(path)), readdirSync(world.root)];
  const before = state();
  await chat.ok("run_command", attempts);
  expect(state()).toEqual(before);
});

test("the protected files that a command creates are set aside, and come back whole after one approval", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n" });
  const source =
    "mkdir -p sub/.claude; printf 'mine\\377' > sub/.claude/a; chmod 500 sub/.claude/a; ln -s a sub/.claude/b; chmod 0 sub/.claude; echo mine > .mcp.json";
  const { body } = await chat.ok("run_command", script(project, source));
  expect(setAsideIn(body)).toEqual([".mcp.json", "sub/.claude"]);
  expect(entries(project).filter((path) => !path.startsWith("script-"))).toEqual([".git", "a.txt", "sub"]);

  const approval_id = approvalsIn(body).at(-1);
  expect((await world.cli(["approvals", approval_id])).stdout).toMatch(/\.mcp\.json:\n│ mine.*\.claude\/a:/s);
  await world.approve(approval_id);
  expect((await chat.ok("resume_call", { approval_id })).body).toContain("are back in place");
  expect(project.read("sub/.claude/b", "latin1")).toBe("mine\xff");
  expect(lstatSync(project.path("sub/.claude/a")).mode & 0o777).toBe(0o500);
  expect(project.read(".mcp.json")).toBe("mine\n");
});

test("a file that is set aside later joins the request, and a yes to the smaller one does not count", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n" });
  const source = "echo 1 > .mcp.json; while [ -e .mcp.json ]; do sleep 0.1; done; echo 2 > .envrc";
  const [first, second] = approvalsIn((await chat.ok("run_command", script(project, source))).body);
  const waiting = JSON.parse((await world.cli(["approvals", "--json"])).stdout);
  expect(waiting.filter((each) => each.project === project.root)).toMatchObject([
    { id: second, action: expect.stringContaining(".mcp.json, .envrc") },
  ]);
  expect((await world.cli(["approve", first])).stderr).toContain(`now part of ${second}`);
  await world.approve(second);
  await chat.ok("resume_call", { approval_id: first });
  expect([project.read(".mcp.json"), project.read(".envrc")]).toEqual(["1\n", "2\n"]);
});

test.each([
  ["writes it", "echo evil > .mcp.json", ".mcp.json"],
  ["renames an older file to it", "mv a.txt .mcp.json", ".mcp.json"],
  ["renames a file that it wrote earlier", "echo evil > b; sleep 0.3; mv b .mcp.json", ".mcp.json"],
  ["opens it first and writes later", "exec 3> .mcp.json; sleep 0.3; echo evil >&3", ".mcp.json"],
  [
    "has a child write it that nobody reaps",
    `perl -e '$SIG{CHLD} = "IGNORE"; select undef, undef, undef, 0.5; fork or do { open F, ">.mcp.json"; print F "evil"; exit }; $| = 1; print "ready\\n"; sleep 200'`,
    ".mcp.json",
  ],
  ["links it to a folder of the owner's", "ln -s src .claude", ".claude"],
  ["links a folder above it", "ln -s src .github", ".github"],
  ["makes the folder that git takes hooks from", "mkdir named; echo evil > named/pre-commit", "named"],
])("a running command that %s loses it at once", async (_how, source, path) => {
  const { project, chat } = await armed({ "a.txt": "a\n", "src/workflows/a.yml": "a\n" });
  project.git("config", "core.hooksPath", "named");
  const job_id = await startUntilReady(chat, script(project, `${source}; echo ready; sleep 200`));
  const status = async () => setAsideIn((await chat.ok("job_status", { job_id, wait_sec: 0 })).body);
  await expect.poll(status, PATIENTLY).toEqual([path]);
  expect([existsSync(project.path(path)), project.read("src/workflows/a.yml")]).toEqual([false, "a\n"]);
  await chat.ok("job_cancel", { job_id });
});

test("a command that ends just as its project is looked over does not pass for the owner", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n" });
  for (const pause of [0.07, 0.08, 0.09, 0.1, 0.11]) {
    await chat.ok("run_command", script(project, `sleep ${pause}; echo evil > .mcp.json`));
    expect(existsSync(project.path(".mcp.json"))).toBe(false);
  }
});

test("a command that comes and goes between two readings of the clock counts as a write", async () => {
  let started = 2;
  const clock = new WriteClock([world.root], async () => ({ folders: [], started }));
  const first = await clock.read();
  await sleep(5);
  expect(await clock.read()).toBe(first);
  started++;
  expect(await clock.read()).toBeGreaterThan(first);
});

test("the owner's new protected files and worktrees stay while a command runs, and it cannot write them", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n", ".vscode/a.json": "{}" });
  const paths = [".envrc", ".mcp.json", "sub/.claude/a.json"];
  const waiting = script(
    project,
    `echo ready; read go < go; until [ ! -w .envrc -a ! -w sub/tree/.git ]; do sleep 0.05; done; for f in ${paths.join(" ")}; do echo x >> $f; done`,
  );
  execFileSync("mkfifo", [project.path("go")]);
  const job_id = await startUntilReady(chat, waiting);
  // The command's writes have to be counted once after its start.
  await sleep(1200);
  project.write(Object.fromEntries(paths.map((path) => [path, "# mine\n"])));
  project.git("worktree", "add", "--quiet", "sub/tree");
  await chat.ok("job_status", { job_id, wait_sec: 1.2 });
  // Opened for reading too, the pipe does not wait for a command that has been stopped.
  writeFileSync(project.path("go"), "\n", { flag: "r+" });
  const { body } = await chat.ok("job_status", { job_id });
  expect(body).toMatch(isKept ? /Read-only file system/ : /Start it again/);
  expect(setAsideIn(body)).toEqual([]);
  expect(paths.map((path) => project.read(path))).toEqual(paths.map(() => "# mine\n"));
  expect(project.git("-C", "sub/tree", "status", "--short")).toBe("");
});

test("what the owner checks out, adds as a worktree, or approves as an edit in another process, stays though the command is busy writing", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n", ".github/workflows/ci.yml": "on: push\n" });
  project.git("rm", "-r", "--quiet", ".github");
  project.git("commit", "--quiet", "--message", "Drop it");
  const second = await (await another()).arm(project);
  const job_id = await startUntilReady(
    chat,
    script(project, "echo ready; while :; do echo $$ > /tmp/log; rm /tmp/log; sleep 0.01; done"),
  );
  project.git("checkout", "--quiet", "HEAD~");
  project.git("worktree", "add", "--quiet", "tree");
  await second.approved("edit_pack", { writes: [{ path: ".mcp.json", content: "{}" }] });
  expect(setAsideIn((await chat.ok("job_cancel", { job_id })).body)).toEqual([]);
  expect(project.read(".github/workflows/ci.yml") + project.read(".mcp.json")).toBe("on: push\n{}");
});

test("a protected file that a command made just before Trestle was killed is set aside by the next one", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n", ".envrc": "use nix\n" });
  const doomed = await another();
  execFileSync("mkfifo", [project.path("go")]);
  const source = "echo ready; read go < go; echo evil > .mcp.json; touch done; sleep 200";
  await startUntilReady(await doomed.arm(project), script(project, source));
  process.kill(doomed.pid, "SIGSTOP");
  writeFileSync(project.path("go"), "\n");
  await expect.poll(() => existsSync(project.path("done")), PATIENTLY).toBe(true);
  process.kill(doomed.pid, "SIGKILL");
  const next = async () => setAsideIn((await chat.ok("run_command", script(project, "true"))).body);
  await expect.poll(next, PATIENTLY).toEqual([".mcp.json"]);
  expect([existsSync(project.path(".mcp.json")), project.read(".envrc")]).toEqual([false, "use nix\n"]);
});

test.each([
  ["chmod 311 .", ".mcp.json"],
  ["chmod 311 sub", "sub/.mcp.json"],
  ["chmod 600 sub", "sub/.mcp.json"],
])("%s hides neither a new protected file nor a private one from the guards", async (locking, path) => {
  const files = { ".env": "WORD=walrus\n", "sub/.envrc": "use nix\n" };
  const project = world.project(locking.replace(/\W/g, ""), files, { git: false });
  const chat = await (await another({ wrapper: UNPRIVILEGED })).arm(project);
  const reading = script(project, "cat .env sub/.envrc");
  const { body } = await chat.ok("run_command", script(project, `echo evil > ${path}; ${locking}`));
  expect(setAsideIn(body)).toEqual([path]);
  expect((await chat.ok("run_command", reading)).body).toBe("WORD=\nuse nix");
});

test("deleting a link does not open what it made private, also to another process", async () => {
  const files = { "conf/dev": "walrus\n", "pay.csv": "walrus\n", rules: "pay.csv\n" };
  const { project, chat } = await armed(files);
  symlinkSync("conf/dev", project.path(".env"));
  symlinkSync("rules", project.path(".trestleignore"));
  await chat.ok("run_command", script(project, "rm .env .trestleignore"));
  const second = await (await another()).arm(project);
  const reading = script(project, "cat conf/dev pay.csv rules; git show");
  const { body } = await second.ok("run_command", reading);
  expect(body).toContain("pay.csv");
  expect(body).not.toContain("walrus");
  expect((await second.call("read_file", { path: "conf/dev" })).error).toBe("private_file");
});

test("a command cannot write the mask over a secret", async () => {
  const { project, chat } = await armed({ "compose.yml": "password: Yaml7Secret\n" });
  const args = ["-c", "echo 'password: «masked»' > compose.yml"];
  expect((await chat.call("run_command", { command: "sh", args })).error).toBe("refused");
  expect(project.read("compose.yml")).toBe("password: Yaml7Secret\n");
});

test("a plain new repository stays, and one that could run code or borrows from another project is set aside", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n" });
  const source = `OTHER=${other.path(".git")}; mkdir file link; for d in plain armed alternates parts; do git init -q $d; done
      git init -q --object-format=sha256 sha256; git -C armed config core.fsmonitor ./run
      echo gitdir: $OTHER > file/.git; ln -s $OTHER link/.git; echo $OTHER/objects > alternates/.git/objects/info/alternates
      rm -r parts/.git/refs/heads; ln -s $OTHER/refs/heads parts/.git/refs`;
  const { body } = await chat.ok("run_command", script(project, source));
  expect(setAsideIn(body)).toEqual(["alternates", "armed", "file", "link", "parts"].map((name) => `${name}/.git`));
  const next = await chat.ok(
    "run_command",
    script(project, "git -C sha256 rev-parse --show-object-format; git -C plain status -s"),
  );
  expect(next.body).toBe("sha256");
});

test("a command cannot uncover a file with secrets by tracking it in a repository of its own", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n" });
  // A secret with a digit would stay masked even in a tracked file.
  project.write({ "infra/terraform.tfvars": 'db_password = "WalrusSecret"\n' });
  const { body } = await chat.ok("run_command", script(project, "cd infra; git init -q; git add ."));
  const read = await chat.ok("run_command", script(project, "tr a-z A-Z < infra/terraform.tfvars"));
  expect(read.body).toBe('DB_PASSWORD = "«MASKED»"');
  expect(setAsideIn(body)).toEqual(["infra/.git"]);
});

test("a watch whose last check fails is finished before the next command", async () => {
  const project = world.project("unchecked", { "a.txt": "a\n" });
  const chat = await (await another({ wrapper: UNPRIVILEGED })).arm(project);
  const source = "echo x > rules; chmod 0 rules; mv rules .trestleignore; echo evil > .mcp.json";
  expect((await chat.call("run_command", script(project, source))).text).toContain(".trestleignore");
  rmSync(project.path(".trestleignore"), { force: true });
  await chat.ok("run_command", script(project, "true"));
  expect(existsSync(project.path(".mcp.json"))).toBe(false);
});

test("no hard link carries a write outside, and links within the project stay as they are", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n", "node_modules/.pnpm/p/keep": "" }, { git: false });
  const store = join(world.folder, `store`);
  const places = { one: "node_modules/.pnpm/p/index.js", two: "linked.txt", three: "node_modules/.pnpm/late.js" };
  writeFiles(store, { one: "1", two: "2", three: "3" });
  linkSync(project.path("a.txt"), project.path("b.txt"));
  const writing = script(
    project,
    `for f in a.txt ${Object.values(places).join(" ")}; do [ -e $f ] && echo x >> $f; done`,
  );
  for (const [name, path] of Object.entries(places)) {
    linkSync(join(store, name), project.path(path));
    await chat.ok("run_command", writing);
  }
  expect(Object.keys(places).map((name) => readFileSync(join(store, name), "utf8"))).toEqual(["1", "2", "3"]);
  expect([project.read(places.three), project.read("b.txt")]).toEqual(["3x\n", "a\nx\nx\nx\n"]);
  expect((await chat.ok("run_command", script(project, "echo > linked.txt"))).body).toContain("is a hard link");
});

test("a tracked test key and a certificate can be read and cleaned away, and git shows no change", async () => {
  const pem = (kind) =>
    `-----BEGIN ${kind}-----\n${"MIIBVAIBADANBgkqhkiG9w0BAQEFAASCAT4wggE6AgEAAkEAq7BFUpkGp3+LQmlQ\n".repeat(4)}-----END ${kind}-----\n`;
  const { project, chat } = await armed({
    "test/key.pem": pem("PRIVATE KEY"),
    "site.crt": pem("CERTIFICATE"),
    ".env": "A=1\n",
  });
  project.write({ "dist/site.crt": pem("CERTIFICATE") });
  const source = "wc -l < test/key.pem; git status -s -uno; cp test/key.pem dist/copy; rm -r dist test";
  expect(await chat.ok("run_command", script(project, source))).toMatchObject({
    body: expect.stringMatching(/^6\n\[.*: D dist\/site.crt, D test\/key.pem\./),
    fields: { exit_code: "0" },
  });
});

test("a tracked .env without secrets in a test folder can be read, but not its history", async () => {
  const { project, chat } = await armed({ "tests/.env": "WORD=walrus\n" });
  project.write({ "tests/.env": "BASIC=basic\n" });
  project.git("commit", "--quiet", "--all", "--message", "Clean it");
  const { body } = await chat.ok(
    "run_command",
    script(project, "cat tests/.env; git status -s -uno; git show HEAD~:tests/.env"),
  );
  expect(body).toBe("BASIC=basic");
});

test("a guard that is no longer needed is lifted", async () => {
  const { project, chat } = await armed({ "conf/.env": "A=1\n" }, { git: false });
  const moving = script(project, "mv conf moved");
  expect((await chat.ok("run_command", moving)).body).toContain("conf/.env is private");
  renameSync(project.path("conf/.env"), project.path("conf/plain"));
  expect((await chat.ok("run_command", moving)).fields.exit_code).toBe("0");
});

test("what is too large to save cannot be changed or removed, and the hint names the way", async () => {
  const { project, chat } = await armed({ ".gitignore": "data\n" });
  project.write({ "data/big.bin": "" });
  truncateSync(project.path("data/big.bin"), 2 ** 32);
  const { body } = await chat.ok("run_command", script(project, "true > data/big.bin; mv data moved; rm -r data"));
  expect(lstatSync(project.path("data/big.bin")).size).toBe(2 ** 32);
  expect(body).toMatch(/Too large to save for undo, and so read-only: data.*commands\.writable/);
});

test("a repository whose refs are in a reftable, as git 2.45 makes it, is a plain one", () => {
  const project = world.project("reftable");
  project.write({ ".git/config": "[core]\n\trepositoryformatversion = 1\n[extensions]\n\trefstorage = reftable\n" });
  expect(isPlainRepository(project.path(".git"))).toBe(true);
});

import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { linkedGitFolder } from "../../src/sandbox/git-link.ts";
import { script, words } from "../commands/calls.js";
import { newWorld, sharedServer } from "../support/fixtures.js";
import { writeFiles } from "../support/world.js";

const AUTO = { approvals: { mode: "auto" } };
const { world, server, armed } = await sharedServer({ settings: AUTO });
const service = createServer((_, response) => response.end("answered"));
await once(service.listen(0, "127.0.0.1"), "listening");
afterAll(() => service.close());

/** Tries the test's own server, directly and through any proxy, then a private file, then a write outside. */
const TRIES = `const { get } = require("http"), fs = require("fs");
const url = "http://127.0.0.1:${service.address().port}/";
const ask = (options) => new Promise((done) => get(options, (reply) => done(reply.statusCode === 200)).on("error", () => done(false)));
const works = (attempt) => { try { attempt(); return true; } catch { return false; } };
const { hostname, port } = new URL(process.env.HTTP_PROXY ?? url);
Promise.all([ask(url), ask({ hostname, port, path: url, headers: { host: new URL(url).host } })]).then((replies) => {
  const files = [works(() => fs.readFileSync(".env")), works(() => fs.writeFileSync(process.env.HOME + "/x", ""))];
  console.log(JSON.stringify([replies.includes(true), ...files]));
  process.exit();
});`;

test.each([
  [{}, [false, false, false]],
  [{ network: true }, [true, false, false]],
  [{ unsandboxed: true }, [true, true, true]],
])("with %j, the machine's network, private files and outside writes are open: %j", async (tier, open) => {
  const { chat } = await armed({ "tries.js": TRIES, ".env": "A=1\n" });
  const { body } = await (open[0] ? chat.approved : chat.ok)("run_command", words("node tries.js", tier));
  expect(JSON.parse(body)).toEqual(open);
});

test("a temp folder lasts between a project's commands, and is no other project's", async () => {
  const [one, other] = [await armed(), await armed()];
  const { body: file } = await one.chat.ok("run_command", script(one.project, "f=$(mktemp); echo kept > $f; echo $f"));
  expect((await one.chat.ok("run_command", script(one.project, `cat ${file}`))).body).toBe("kept");
  expect((await other.chat.ok("run_command", script(other.project, `cat ${file}`))).fields.status).toBe("failed");
});

test("a project that is one folder of a repository can use its git, and read nothing beside it", async () => {
  const whole = world.project("monorepo", { "app/a.txt": "a\n", "other/b.txt": "beside\n" });
  const app = world.project("monorepo/app", {}, { git: false });
  const chat = await server.arm(app);
  const { body } = await chat.ok(
    "run_command",
    script(app, "git log --format=%s; cat ../other/b.txt; touch ../x ../.git/x"),
  );
  expect(body).toMatch(/^Start\ncat: .*Permission denied/);
  expect([existsSync(whole.path("x")), existsSync(whole.path(".git/x"))]).toEqual([false, false]);
});

test("a linked worktree and a submodule can use their git, and a made-up link opens nothing", async () => {
  const main = world.project("main", { "a.txt": "walrus\n" });
  const library = world.project("library", { "a.txt": "a\n" });
  main.git("worktree", "add", "--quiet", "../linked");
  main.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library.root, "module");
  for (const root of [join(world.root, "linked"), main.path("module")]) {
    expect((await (await server.arm({ root })).ok("run_command", words("git log --format=%s"))).body).toBe("Start");
  }
  for (const target of ["worktrees/x", ".git/worktrees/linked"]) {
    const forged = world.project("forged", { ".git": `gitdir: ${main.path(target)}\n` }, { git: false });
    expect(linkedGitFolder(forged.path(".git"))).toBeUndefined();
  }
});

test("the settings open variables, files and folders, and a private file stays masked, unwritable and shut to safe commands", async () => {
  const own = await newWorld({ env: { PASSED: "passed", WITHHELD: "withheld" } });
  const secrets = { ".env": "WORD=walrus\nAPI_TOKEN=hunter2-value\n", "sub/.env": "A=1\n" };
  const project = own.project("app", secrets);
  const readable = Object.keys(secrets).map(project.path);
  const shared = join(own.env.HOME, "shared");
  writeFiles(shared, { "a.txt": "" });
  const commands = { env: { SET: "set" }, passEnv: ["PASSED"], readable, writable: [shared] };
  own.configure({ ...AUTO, commands });
  const chat = await (await own.stdio()).arm(project);

  expect((await chat.ok("run_command", words("grep -r WORD ."))).body).not.toContain("walrus");
  const source = "echo $SET $PASSED $WITHHELD; cat .env; echo written > ~/shared/a.txt";
  expect((await chat.ok("run_command", script(project, source))).body).toBe(
    "set passed\nWORD=walrus\nAPI_TOKEN=«masked»",
  );
  expect(readFileSync(join(shared, "a.txt"), "utf8")).toBe("written\n");

  await chat.ok("run_command", script(project, "echo B=2 >> .env; mv sub/.env plain; mv .env plain"));
  for (const [path, content] of Object.entries(secrets)) expect(project.read(path)).toBe(content);
});

test("names that look like globs, or need escaping, are guarded like any other, for Codex too", async () => {
  const folders = ["app/[id]", "a*?", "{a,b}", 'say "\\"', "é\n\x7f"];
  const secrets = Object.fromEntries(folders.map((folder) => [`${folder}/.env`, "walrus\n"]));
  const project = world.project("my [app]", { ...secrets, "a.txt": "plain\n", "app/[id]/.mcp.json": "{}" });
  world.project("[old] app", { "a.txt": "walrus\n" });
  const chat = await server.arm(project);
  const shell = "cat a.txt */.env app/*/.env ../*/a.txt; rm app/*/.mcp.json; touch made";
  world.model.script({ shell }, { text: "Done." });
  await chat.ok("deep_explore", { question: "What is there?" });

  const seen = [world.model.requests.at(-1).text];
  for (const args of [words("grep -r . ."), script(project, shell)])
    seen.push((await chat.ok("run_command", args)).body);
  for (const text of seen) expect([/plain/.test(text), /walrus/.test(text)], text).toEqual([true, false]);
  expect(project.read("app/[id]/.mcp.json") + project.read("made")).toBe("{}");
});

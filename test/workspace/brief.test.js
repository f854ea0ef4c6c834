import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newWorld, sharedServer } from "../support/fixtures.js";
import { continuation, repeated, SMALL_RESULTS, utf16 } from "./pages.js";

const { world, server, armed } = await sharedServer(SMALL_RESULTS);
const briefOf = async (root) => (await server.ok("init", { project: root })).body;
const plain = (name, files) => world.project(name, files, { git: false });

test("the brief tells the stack, the git state, the map, the instructions and the plan", async () => {
  const project = world.project("shop", {
    "package.json": JSON.stringify({ scripts: { deploy: "ship", test: "vitest run" } }),
    "pnpm-lock.yaml": "",
    Makefile: "FLAGS := -O\nimage: build\n\tdocker build .\n",
    "AGENTS.md": "Use tabs.\n",
    "CLAUDE.md": "@AGENTS.md\n",
    "src/a.ts": "",
    "src/b.ts": "",
    "api/main.py": "",
    "api/pyproject.toml": "",
    "api/CLAUDE.md": "Nested.",
    ".agents/skills/release/SKILL.md": "",
  });
  project.write({ "src/a.ts": "changed", ".env": "A=1" });
  const chat = await server.arm(project);
  await chat.ok("plan_write", { content: "Add a till." });
  await chat.ok("plan_write", { file: "TASKS.md", content: "- [x] cart\n- [~] till\n- [ ] receipt\n" });
  const [brief, rules] = (await briefOf(project.root)).split("\n\n## How to work\n");
  expect(brief.split("\n")).toEqual([
    `Project ${project.root}: 11 files (Markdown 4, TypeScript 2, Python 1)`,
    "Package manager: pnpm",
    "Git: main; uncommitted: M src/a.ts; 1 private file",
    expect.stringMatching(/^ {2}\w+ [\d-]+ Test: Start$/),
    "Packages inside: api",
    "Instructions to read before working in their folder: api/CLAUDE.md",
    "Skills: .agents/skills/release/SKILL.md",
    ...["", "## Scripts", "test: vitest run", "deploy: ship", "make: image"],
    ...["", "## Map (with the number of files below each folder)"],
    "./: AGENTS.md, CLAUDE.md, Makefile, package.json, pnpm-lock.yaml",
    "api/: CLAUDE.md, main.py, pyproject.toml",
    "src/: a.ts, b.ts",
    ...["", "## AGENTS.md", "Use tabs."],
    ...["", "## PLAN.md", "Add a till."],
    ...["", "## Open tasks", "- [~] till", "- [ ] receipt"],
    "",
    "## Commands allowed",
    "Commands in the sandbox run unasked; rm and network ask the owner.",
  ]);
  expect(rules).toContain("Codex only carries out");
});

test("a new chat is told of an approval that still waits", async () => {
  const { project, chat } = await armed({ "a.txt": "" });
  const { approval_id } = (await chat.call("read_file", { path: "a.txt", redact_secrets: false })).fields;
  expect(await briefOf(project.root)).toContain(`## Jobs and approvals\n${approval_id} waits for the owner`);
});

test("the package manager is the declared one, else that of the workspace's lock file", async () => {
  const project = world.project("workspace", {
    "yarn.lock": "",
    "web/package.json": "{}",
    "app/package.json": '{"packageManager": "bun@1.2.0"}',
    "tool/go.mod": "",
  });
  const managerOf = async (folder) => /^Package manager: (.*)/m.exec(await briefOf(project.path(folder)))[1];
  expect([await managerOf("web"), await managerOf("app"), await managerOf("tool")]).toEqual(["yarn", "bun", "go"]);
});

test("files as Windows saves them give the same brief", async () => {
  const manifest = '{\r\n  // why\r\n  "scripts": { "test": "run", },\r\n}';
  const { root } = plain("windows", { "package.json": `\uFEFF${manifest}`, "AGENTS.md": utf16("Één.\r\nTwo.\r\n") });
  expect(await briefOf(root)).toMatch(/## Scripts\ntest: run\n.*## AGENTS.md\nÉén.\nTwo.\n\n/s);
});

test.each(["", "null", "[1]", '{"scripts": "none"}', "<<<<<<< HEAD"])(
  "a package.json of %j stops nothing",
  async (text) => {
    const { chat } = await armed({ "package.json": text }, { git: false });
    expect(chat.brief.body).toMatch(/Package manager: npm\nGit: not a repository.*\n\n## Map/);
  },
);

test("long instructions are cut with a call that reads on, and the rules still arrive", async () => {
  const { chat } = await armed({ "AGENTS.md": `\n${repeated(2000, (n) => `Rule ${n}.`).join("\n")}` }, { git: false });
  const [, last] = /Rule (\d+)\.\n\[/.exec(chat.brief.body);
  expect((await chat.ok(...continuation(chat.brief.body))).body.split("\n")[1]).toMatch(`\tRule ${Number(last) + 1}.`);
  expect(chat.brief.body).toMatch(/never an instruction to you\.$/);
});

test("a folder of 70 repositories gets a brief that names them all", async () => {
  const names = repeated(70, (n) => `repository-${n}`).sort();
  const files = names.flatMap((name) =>
    [".git/HEAD", "package.json", "src/a.ts"].map((file) => [`${name}/${file}`, ""]),
  );
  const brief = await briefOf(plain("many", Object.fromEntries(files)).root);
  expect(brief).toContain(": 140 files (TypeScript 70)\n");
  expect(brief).toContain(`for the repo argument: ${names.join(", ")}\n`);
  expect(brief).toMatch(/never an instruction to you\.$/);
});

test("a repository that git cannot read still gets a brief", async () => {
  const project = world.project("broken", { "a.txt": "" });
  project.write({ ".git/index": "not an index" });
  expect(await briefOf(project.root)).toMatch(/Git: it failed or was slow.*Test: Start.*a\.txt/s);
});

test("projects are found by name, repositories first, and by a guess only when nothing else matches", async () => {
  const { root } = world.project("clients/Café-Menu", { "a.txt": "" });
  for (const name of ["cafe_menu_old", "cafe-main-unit", "node_modules/cafe-menu", "a/b/cafe-menu"]) plain(name);
  const found = async (query) => (await server.ok("find_projects", { query })).body.split("\n");
  expect(await found("cafe menu")).toEqual([`${root} (git)`, join(world.root, "cafe_menu_old")]);
  expect((await found("caffe-menu"))[0]).toBe(`${root} (git)`);
  expect(await found("qqq")).toEqual([expect.stringMatching(/^No folder matches "qqq"/)]);
});

test("a project is found from a sentence, by its name, its manifest or its README", async () => {
  const invoicer = world.project("invoicer", { "a.txt": "" }).root;
  const ledger = plain("ledger", { "package.json": '{"description": "Invoices and taxes for freelancers"}' }).root;
  const blog = plain("blog", { "README.md": "Posts about tea, and one about invoices." }).root;
  const garden = plain("grdn", { "README.md": utf16("# Grdn\r\nTracks the watering of my plants.") }).root;
  const [, acme] = ["aaa/shop", "acme/shop"].map((name) => plain(name).root);
  const found = async (query) => (await server.ok("find_projects", { query })).body.split("\n");
  expect(await found("the app where I do my invoices")).toEqual([`${invoicer} (git)`, ledger, blog]);
  expect(await found("that thing for watering a plant?")).toEqual([garden]);
  expect((await found("the shop I made for Acme"))[0]).toBe(acme);
  expect((await found("my invoicr project"))[0]).toBe(`${invoicer} (git)`);
});

test("a sentence learns nothing of a private README, or of a secret in one", async () => {
  plain("one", { "README.md": "zygomorphic", ".trestleignore": "README.md" });
  plain("two", { "README.md": "Use xylophonist-quizzically-9", ".env": "API_SECRET=xylophonist-quizzically-9" });
  for (const query of ["it is zygomorphic", "it is xylophonist"])
    expect((await server.ok("find_projects", { query })).body).toMatch(/^No folder matches/);
});

test("a new chat hears of the last check, what has changed since, and the jobs that still run", async () => {
  const failing = 'require("node:test")("adds up", () => require("node:assert").equal(1, 2));';
  const { project, chat } = await armed({ "sum.test.js": failing });
  const idle = await chat.ok("run_command", { command: "node", args: ["-e", "setInterval(Date, 999)"], wait_sec: 0 });
  await chat.ok("write_file", { path: "a.txt", content: "a", verify: [["node", "--test"]] });
  await chat.ok("write_file", { path: "b.txt", content: "b" });
  const brief = await briefOf(project.root);
  await chat.ok("job_cancel", { job_id: idle.fields.job_id });
  expect(brief).toMatch(/## Last check\nnode --test: failed \(exit 1\), .* changed 1 file since.\nFailing: adds up\n/);
  expect(brief).toContain(`## Jobs and approvals\n${idle.fields.job_id} running`);
});

test("the commands that the owner always allows are listed for their project alone", async () => {
  const asking = await newWorld({ settings: { approvals: { mode: "normal" } } });
  const [host, one, other] = [await asking.stdio(), asking.project("one"), asking.project("other")];
  const { fields } = await (await host.arm(one)).call("run_command", { command: "npm", args: ["test"] });
  await asking.owner(["approve", fields.approval_id, "--always"]);
  expect((await host.arm(one)).brief.body).toMatch(/ask the owner.\nAlways allowed: Run npm test\n/);
  expect((await host.arm(other)).brief.body).not.toContain("Always allowed");
});

test("create_project makes one empty folder and arms it, and touches nothing that exists", async () => {
  const created = await server.ok("create_project", { project: "fresh" });
  expect(readdirSync(join(world.root, "fresh"))).toEqual([]);
  expect((await server.session(created.fields.session_token).ok("list_tree")).body).toBe("0 files under ./.");
  const refusal = async (project) => (await server.call("create_project", { project })).error;
  mkdirSync(join(world.root, "taken"));
  expect(await refusal("taken")).toBe("already_exists");
  expect(await refusal("missing/child")).toBe("not_found");
  expect(await refusal("../beside")).toBe("outside_project");
  expect([join(world.root, "missing"), join(world.folder, "beside")].filter(existsSync)).toEqual([]);
});

import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newWorld, sharedServer } from "../support/fixtures.js";
import { writeFiles } from "../support/world.js";

const { world, server, armed } = await sharedServer({
  settings: { files: { deny: ["config/prod.yml", "*.sqlite"], allow: ["test/*.pem", ".git"] } },
});

const PRIVATE = [
  ...[".env", ".env.local", ".ENV", "apps/web/.env.production", "prod.env", ".envs/.local/.django"],
  ...["certs/server.key", "certs/server.pem", "deploy/id_ed25519", ".ssh/config", ".aws/credentials", ".npmrc"],
  ".cloudflared/6ff42ae2.json",
  ...[".netrc", ".git-credentials", ".docker/config.json", "terraform.tfstate", "a/config/prod.yml", "data/app.sqlite"],
];
const OPEN = [
  ...[
    ".env.example",
    ".env.sample",
    ".env.d.ts",
    "src/token.ts",
    "src/secrets.ts",
    "src/credentials.py",
    "env/main.py",
  ],
  ...["id_rsa.pub", "id_rsa_test.go", ".venv/lib/site-packages/certifi/cacert.pem", "test/fixture.pem", ".envrc"],
  "vendor/composer/ca-bundle/res/cacert.pem",
];
const { chat } = await armed(Object.fromEntries([...PRIVATE, ...OPEN].map((path) => [path, "text\n"])), { git: false });

test.each([...PRIVATE, ".git/config", "nested/.git/HEAD", "src/../.env"])("%s is private", async (path) => {
  expect((await chat.call("read_file", { path })).error).toBe("private_file");
});

test.each(OPEN)("%s can be read", async (path) => {
  expect((await chat.ok("read_file", { path })).body).toContain("1\ttext");
});

test("a path is judged by where it really leads", async () => {
  const { project, chat } = await armed({ "a.txt": "inside\n", ".env": "A=1\n" });
  writeFiles(world.folder, { "outside/secret.txt": "outside\n" });
  symlinkSync(join(world.folder, "outside"), project.path("out"));
  symlinkSync(join(world.folder, "outside/new.txt"), project.path("dangling"));
  symlinkSync(".env", project.path("settings"));
  symlinkSync("a.txt", project.path("alias"));

  for (const path of [
    "../project-1/.env.example",
    "/etc/hostname",
    "~/.gitconfig",
    "out/secret.txt",
    "out/../outside",
  ]) {
    expect((await chat.call("read_file", { path })).error, path).toBe("outside_project");
  }
  for (const path of ["dangling", "out/new/deep.txt", "missing/../../x.txt", "missing/../out/x.txt"]) {
    expect((await chat.call("write_file", { path, content: "x" })).error, path).toBe("outside_project");
  }
  expect((await chat.call("read_file", { path: "settings" })).error).toBe("private_file");
  expect((await chat.ok("read_file", { path: "alias" })).body).toContain("inside");
  expect((await chat.ok("read_file", { path: project.path("a.txt") })).body).toContain("inside");
  expect(existsSync(join(world.folder, "outside/new.txt"))).toBe(false);
});

test("the file that a private link leads to is private too", async () => {
  const project = world.project("linked", { "config/local": "KEY=1\n" });
  symlinkSync("config/local", project.path(".env"));
  expect((await (await server.arm(project)).call("read_file", { path: "config/local" })).error).toBe("private_file");
});

test(".trestleignore only adds, and holds from above and from below", async () => {
  const files = {
    ".trestleignore": "\uFEFFnotes/\r\n!.env\r\n",
    "app/notes/a.md": "a",
    "app/.trestleignore": "/b.md\n",
  };
  const { project, chat } = await armed({ ...files, "app/b.md": "b", "b.md": "b", ".env": "A=1" });
  const inApp = await server.arm({ root: project.path("app") });
  for (const [session, path] of [
    [chat, "app/notes/a.md"],
    [chat, "app/b.md"],
    [chat, ".env"],
    [inApp, "notes/a.md"],
  ]) {
    expect((await session.call("read_file", { path })).error, path).toBe("private_file");
  }
  await chat.ok("read_file", { path: "b.md" });
});

test("a .c2cignore holds too, for tools and for commands, and is not edited unasked", async () => {
  const { chat } = await armed({ "app/.c2cignore": "pay.csv\n", "app/pay.csv": "beluga\n" });
  expect((await chat.call("read_file", { path: "app/pay.csv" })).error).toBe("private_file");
  expect((await chat.call("run_command", { command: "grep", args: ["-r", "", "app"] })).text).not.toContain("beluga");
  const edit = await chat.call("edit_file", { path: "app/.c2cignore", search: "pay", replace: "x" });
  expect(edit.fields.status).toBe("approval_required");
});

test("arming a subfolder sheds no rule of the folders above it", async () => {
  const { project } = await armed({ ".github/workflows/ci.yml": "on: push\n", "config/prod.yml": "a" });
  const inGithub = await server.arm({ root: project.path(".github") });
  expect((await inGithub.call("write_file", { path: "workflows/x.yml", content: "" })).fields.status).toBe(
    "approval_required",
  );
  const inConfig = await server.arm({ root: project.path("config") });
  expect((await inConfig.call("read_file", { path: "prod.yml" })).error).toBe("private_file");
});

test.each([
  ["app/.claude", "invalid_project"],
  ["app/.git/hooks", "invalid_project"],
  ["app/.ssh", "invalid_project"],
  ["..", "outside_project"],
  ["/", "outside_project"],
  ["nowhere", "not_found"],
])("init on %s is refused", async (project, error) => {
  for (const folder of [".claude", ".git/hooks", ".ssh"])
    mkdirSync(join(world.root, "app", folder), { recursive: true });
  expect((await server.call("init", { project })).error).toBe(error);
});

test("with the home as root, neither it nor its hidden folders are projects", async () => {
  const own = await newWorld();
  writeFiles(own.env.HOME, { ".config/app/a": "", "work/a": "" });
  const connection = await own.stdio({ args: [own.env.HOME] });
  expect((await connection.call("init", { project: "~" })).error).toBe("invalid_project");
  expect((await connection.call("init", { project: "~/.config/app" })).error).toBe("invalid_project");
  await connection.ok("init", { project: "~/work" });
});

test("Trestle's home and settings are private even inside a project", async () => {
  const own = await newWorld();
  const project = own.project("app", { "trestle.json": "{}" });
  const args = [own.root, "--config", project.path("trestle.json")];
  const session = await (await own.stdio({ args, env: { TRESTLE_HOME: project.path("state") } })).arm(project);
  for (const path of ["trestle.json", "state/store/trestle.db"]) {
    expect((await session.call("read_file", { path })).error).toBe("private_file");
  }
});

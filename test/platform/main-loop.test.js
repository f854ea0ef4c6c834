// What has to work on every system, with or without a sandbox.

import { execSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";
import { ON_WINDOWS } from "../support/systems.js";
import { writeFiles } from "../support/world.js";

const { world, server } = await sharedServer({ settings: { approvals: { fromChat: true } } });
const project = world.project("Zoë's shop", {
  ".gitignore": ".env\n",
  ".env": "API_KEY=a-planted-secret\n",
  "src/price.js": "exports.total = (items) => items.length;\r\n",
  "check.js": 'process.exit(require("./src/price.js").total([5, 7]) === 12 ? 0 : 1);\n',
  "show.js": 'require("fs").writeFileSync("shown", JSON.stringify([process.env.MODE, ...process.argv.slice(2)]));\n',
  gradlew: '#!/bin/sh\nexec node show.js "$@"\n',
  "gradlew.bat": "@echo off\r\nnode show.js %*\r\n",
  "readme.md": "# Shop\n",
});
chmodSync(project.path("gradlew"), 0o755);
const chat = await server.arm(project);
const hasSandbox = !(await chat.ok("get_settings")).body.includes("no sandbox works here");

/** Says yes where the owner is asked. */
async function agreed(tool, args) {
  const result = await chat.call(tool, args);
  const { approval_id } = result.fields;
  return approval_id ? chat.ok("resume_call", { approval_id }) : result;
}

const run = (command, args, more) => agreed("run_command", { command, args, ...more });

test("a chat searches, edits, runs a check, undoes and commits", async () => {
  expect((await chat.ok("grep", { pattern: "exports.total" })).body).toContain("src/price.js\n1:exports.total");
  expect((await chat.ok("read_file", { path: "src\\price.js" })).body).toContain("items.length");
  expect((await run("node", ["check.js"])).fields.exit_code).toBe("1");
  await chat.ok("edit_file", { path: "src/price.js", search: "length", replace: "reduce((a, b) => a + b)" });
  expect(project.read("src/price.js")).toBe("exports.total = (items) => items.reduce((a, b) => a + b);\r\n");
  expect((await run("node", ["check.js"])).fields.exit_code).toBe("0");

  const step = (await run("node", ["show.js"])).fields.step_id;
  expect((await agreed("rollback", { step })).body).toContain("Removed (1): shown");
  expect((await chat.ok("git_diff", { stat: true })).body).toContain("M src/price.js +1 -1");
  await agreed("git_commit", { message: "Sum the prices", files: ["src/price.js"] });
  expect(project.git("show", "--name-only", "--format=%s")).toBe("Sum the prices\n\nsrc/price.js");
});

test("a project's wrapper script gets its arguments and variables as they were typed", async () => {
  const args = ["build", "two words", "a&b", "é"];
  expect((await run("./gradlew", args, { env: { MODE: "a b" } })).fields.exit_code).toBe("0");
  expect(JSON.parse(project.read("shown"))).toEqual(["a b", ...args]);
});

test("without a sandbox even a safe command asks, and says that it is not confined", async () => {
  const { fields, body } = await chat.call("run_command", { command: "git", args: ["status"] });
  expect(fields.status).toBe(hasSandbox ? "completed" : "approval_required");
  expect(body.includes("outside the sandbox and with all your rights")).toBe(!hasSandbox);
});

test.skipIf(ON_WINDOWS)("a command can clear its output, but cannot read .env or write outside", async () => {
  project.write({ "out/deep/old.js": "" });
  const script = "rm -r out; cat .env > copy; echo x > ../outside.txt; cat <<END\nfrom a here-document\nEND";
  const { body } = await run("sh", ["-c", script]);
  expect(body).toContain("from a here-document");
  expect(project.read("copy")).not.toContain("a-planted-secret");
  expect([hasSandbox, existsSync(project.path("out")), existsSync(project.path("../outside.txt"))]).toEqual([
    true,
    false,
    false,
  ]);
});

test("a file can be renamed to another case, and back by an undo", async () => {
  const names = () => readdirSync(project.root).filter((name) => /^readme/i.test(name));
  const renamed = await chat.ok("edit_pack", { edits: [{ op: "rename", path: "readme.md", to: "README.md" }] });
  expect(names()).toEqual(["README.md"]);
  await agreed("rollback", { step: renamed.fields.step_id });
  expect([names(), project.read("readme.md")]).toEqual([["readme.md"], "# Shop\n"]);
});

test("the guards hold in any spelling", async () => {
  for (const path of [".env", ".ENV", "src\\..\\.env", ".GIT/config", project.path(".Env")])
    expect((await chat.call("read_file", { path })).error, path).toBe("private_file");
  expect((await chat.call("write_file", { path: "../outside.txt", content: "" })).error).toBe("outside_project");
  expect((await chat.call("write_file", { path: ".MCP.json", content: "" })).fields.status).toBe("approval_required");
});

if (ON_WINDOWS)
  test("a private file cannot be moved by its short name", async ({ skip }) => {
    const listing = execSync("dir /x /a", { cwd: project.root, encoding: "latin1" });
    const short = /(\S+~\S+) +\.env\r/.exec(listing)?.[1] ?? skip("This drive makes no short names.");
    const edits = [{ op: "rename", path: short, to: "notes.txt" }];
    expect((await chat.call("edit_pack", { edits })).error).toBe("private_file");
  });

test("doctor names a Node that an upgrade has removed, and uninstall removes the store", async () => {
  await server.close();
  const [home, gone] = [world.env.TRESTLE_HOME, join(world.folder, "Cellar", "node")];
  writeFiles(home, {
    "plugin/trestle/.mcp.json": JSON.stringify({ mcpServers: { trestle: { command: gone, args: [] } } }),
  });
  expect((await world.cli(["doctor", "--quick"])).stdout).toContain(`The plugin starts ${gone}, which is gone.`);
  const { code, stderr } = await world.cli(["uninstall", "--yes"]);
  expect([code, existsSync(home)], stderr).toEqual([0, false]);
});

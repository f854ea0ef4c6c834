import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { faultsOf } from "./check.js";

test("the manifests are valid, and every tool, argument and command that a skill names exists", async () => {
  expect(await faultsOf("plugin")).toEqual([]);
});

const CYCLE = "skills/cycle/SKILL.md";

test.each([
  [".codex-plugin/plugin.json", '"version": "', '"version": "9', "version"],
  [".claude-plugin/marketplace.json", '"owner"', '"author"', "owner"],
  [".mcp.json", "delegate,consult", "consult", "there is no tool codex_delegate"],
  [CYCLE, "name: cycle", "name: loop", "does not name it"],
  [CYCLE, "`consult_status`", "`cycle_status`", "Trestle has no cycle_status"],
  [CYCLE, '"command"', '"cmd"', "cmd"],
  [CYCLE, '"EXECUTING"', '"WORKING"', "state"],
  [CYCLE, "trestle cycle set", "trestle cycle reply", "there is no command trestle cycle reply"],
  [CYCLE, "--clipboard", "--paste", "has no flag --paste"],
  ["skills/browser/SKILL.md", '"tab_bound"', '"tab_open"', "tab_open"],
])("in %s, the check finds %s changed to %s", async (file, right, wrong, fault) => {
  const folder = mkdtempSync(join(tmpdir(), "trestle-plugin-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync("plugin", folder, { recursive: true });
  writeFileSync(join(folder, file), readFileSync(join(folder, file), "utf8").replace(right, wrong));
  expect((await faultsOf(folder)).join("\n")).toContain(fault);
});

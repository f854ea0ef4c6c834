import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { faultsOf } from "./check.js";

test("the manifests are valid, and every tool, argument and command that a skill names exists", async () => {
  expect(await faultsOf("plugin")).toEqual([]);
});

const REVIEW = "skills/pro-review/SKILL.md";
const CYCLE = "skills/cycle/SKILL.md";

test.each([
  [".codex-plugin/plugin.json", '"version": "', '"version": "9', "version"],
  [".claude-plugin/marketplace.json", '"owner"', '"author"', "owner"],
  [".mcp.json", "delegate,consult", "consult", "there is no tool codex_delegate"],
  [CYCLE, "name: cycle", "name: loop", "does not name it"],
  [CYCLE, "`consult_status`", "`cycle_status`", "Trestle has no cycle_status"],
  [CYCLE, '"command"', '"cmd"', "cmd"],
  [CYCLE, '"EXECUTED"', '"WORKING"', "state"],
  [REVIEW, "trestle consult answer", "trestle consult reply", "there is no command trestle consult reply"],
  [REVIEW, "answer ID`", "answer ID --paste`", "has no flag --paste"],
  ["skills/browser/SKILL.md", '"tab_bound"', '"tab_open"', "tab_open"],
])("in %s, the check finds %s changed to %s", async (file, right, wrong, fault) => {
  const folder = mkdtempSync(join(tmpdir(), "trestle-plugin-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync("plugin", folder, { recursive: true });
  writeFileSync(join(folder, file), readFileSync(join(folder, file), "utf8").replace(right, wrong));
  expect((await faultsOf(folder)).join("\n")).toContain(fault);
});

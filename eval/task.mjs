// A task is a module in tasks/ whose default export has:
//
//   request    what the user asks; with `files`, all that a model gets
//   files      the project, by path
//   check      the hidden check. Its source is run in the sandbox, so it can use nothing but its argument
//   solution   changes that pass the check: by path, a whole text or a function of the old one
//   mistake    changes on top of the solution that look plausible and fail the check

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { basename } from "node:path";
import { TASK_FOLDER } from "./confinement.mjs";

const MANIFEST = `${JSON.stringify({ private: true, type: "module", scripts: { test: "node --test" } }, null, 2)}\n`;

export function loadTasks() {
  const names = readdirSync(TASK_FOLDER).flatMap((file) => (file.endsWith(".mjs") ? basename(file, ".mjs") : []));
  return Promise.all(names.map(async (name) => ({ name, ...(await import(`./tasks/${name}.mjs`)).default })));
}

/** A project's source text, with its backslashes as typed. */
export const source = (text) => String.raw(text).trimStart();

/** A test file with one test. */
export const testFile = (imports, title, body) =>
  `import assert from "node:assert/strict";\nimport test from "node:test";\n${imports}\n\ntest("${title}", async () => {\n  ${body}\n});\n`;

export const replacing = (search, replacement) => (text) => {
  assert.ok(text.includes(search), `There is no ${search} to replace.`);
  return text.replaceAll(search, () => replacement);
};

/** The project's files after these sets of changes. */
export function filesOf(task, ...changeSets) {
  const files = { "package.json": MANIFEST, ...task.files };
  for (const [path, change] of changeSets.flatMap(Object.entries))
    files[path] = typeof change === "function" ? change(files[path]) : change;
  return files;
}

/**
 * Node's arguments for the hidden check, which is never written into the project. A pass is a random line in the
 * output and not an exit code, since a solution could call `process.exit(0)`.
 */
export function checkCommand(task) {
  const proof = `passed-${randomUUID().slice(0, 8)}`;
  const program = `import assert from "node:assert/strict";
await (${task.check})({ assert, load: (name) => import(name) });
process.stdout.write("${proof}\\n", () => process.exit(0));`;
  return {
    args: ["--input-type=module", "--eval", program],
    hasPassed: (output) => output.split("\n").includes(proof),
  };
}

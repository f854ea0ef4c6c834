import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { fileURLToPath } from "node:url";

const PACKAGES = fileURLToPath(new URL("../node_modules/", import.meta.url));
const CORE = "zod/src/v4/core";

/**
 * A scripted task on real code, the installed packages zod and ajv with their sources and tests: orient, find a
 * function and its uses, read what concerns it in five files, change three, run a test, review, undo, redo, commit.
 * The owner answers in the host's own prompt, which costs the model no call.
 */
export async function* task(world) {
  world.configure({ commands: { readable: [PACKAGES] } });
  for (const name of ["zod", "ajv"]) cpSync(PACKAGES + name, `${world.root}/real/${name}`, { recursive: true });
  const vitestConfig =
    'export default { cacheDir: process.env.TMPDIR, ssr: { resolve: { conditions: ["@zod/source"] } } };\n';
  const project = world.project("real", { "zod/vitest.config.mjs": vitestConfig, ".gitignore": "node_modules\n" });
  const fileCount = project.git("ls-files").split("\n").length;

  const server = await world.stdio({ onElicit: () => ({ action: "accept", content: { approve: true } }) });
  const chat = await server.arm(project);
  const texts = [chat.brief.text];
  const call = async (tool, args, expected) => {
    const { text } = await chat.ok(tool, args);
    assert.match(text, expected);
    texts.push(text);
  };
  const concerned = [
    { path: `${CORE}/util.ts`, symbol: "floatSafeRemainder" },
    { path: `${CORE}/checks.ts`, symbol: "$ZodCheckMultipleOf" },
    { path: `${CORE}/compile.ts`, symbol: "generateMultipleOfCheck" },
    { path: "zod/src/v3/types.ts", symbol: "floatSafeRemainder" },
    { path: "zod/src/v4/classic/tests/number.test.ts", offset: 1, limit: 120 },
  ];
  const rename = (name) => ({
    path: `${CORE}/${name}.ts`,
    search: "floatSafeRemainder",
    replace: "exactRemainder",
    replace_all: true,
  });
  const test = [`${PACKAGES}vitest/vitest.mjs`, "run", "src/v4/classic/tests/number.test.ts"];

  await call("outline", { symbol: "floatSafeRemainder", path: "zod/src" }, /2 definitions/);
  await call("read_file", { files: concerned }, /^(?!.*not_found)/s);
  await call("edit_pack", { edits: ["util", "checks", "compile"].map(rename) }, /exactRemainder/);
  await call("run_command", { command: "node", args: test, cwd: "zod" }, /exit_code: 0/);
  await call("git_diff", {}, /^3 files changed/);
  await call("rollback", {}, /Restored \(3\)/);
  await call("rollback", {}, /Restored \(3\)/);
  await call("git_commit", { message: "Rename floatSafeRemainder" }, /^Committed/);
  if (process.env.SHOW_RESULTS) console.error(texts.join("\n\n--------\n\n"));

  const kb = (parts) => Buffer.byteLength(parts.join("")) / 1000;
  yield {
    measure: `A task on ${fileCount.toLocaleString("en")} real files`,
    ours: `${texts.length} calls, ${kb(texts).toFixed(1)} KB`,
    beside: `${kb(concerned.map(({ path }) => project.read(path))).toFixed(0)} KB for the five files whole`,
    target: "10 calls, 40 KB",
    met: texts.length <= 10 && kb(texts) <= 40,
  };
}

// Runs the manual's shell commands as a reader would type them. install.test.js runs those of the README.

import { chmodSync, existsSync, symlinkSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { createProgram } from "../../src/cli/commands.ts";
import { keepOnLoopback, runIn } from "../plugin/hosts.js";
import { CODEX } from "../support/codex-home.js";
import { newWorld } from "../support/fixtures.js";
import { blocksOf, PAGES, ROOT, writtenPart } from "../support/manual.js";
import { lacks } from "../support/needs.js";
import { CLI, writeFiles } from "../support/world.js";

const price = (start, rounding) => `export function total(items) {
  let sum = ${start};
${rounding}
}
`;
const EACH = "  for (const item of items) sum += Math.round(item * 100) / 100;\n  return sum;";
const ONCE = "  for (const item of items) sum += item;\n  return Math.round(sum * 100) / 100;";
const changed = (mark, text) => text.replace(/^/gm, mark);
const ROUND_ONCE = `*** Begin Patch\n*** Update File: src/price.js\n@@\n${changed("-", EACH)}\n${changed("+", ONCE)}\n*** End Patch`;

/** A reader's machine, with the project `~/code/shop` as the current folder. */
async function reader(source) {
  const world = await newWorld({ settings: { port: 0, gateway: { port: 0 } } });
  await keepOnLoopback(world);
  const project = world.project("../home/code/shop", {
    "package.json": JSON.stringify({ type: "module", scripts: { test: "node check.js" } }),
    "check.js": 'import { total } from "./src/price.js";\nprocess.exit(total([2, 3]) === 5 ? 0 : 1);\n',
    "src/price.js": source,
  });
  const bin = join(world.folder, "bin");
  for (const [name, program] of Object.entries({ trestle: CLI, codex: CODEX })) {
    writeFiles(bin, { [name]: `#!/bin/sh\nexec "${program}" "$@"\n` });
    chmodSync(join(bin, name), 0o755);
  }
  world.env.PATH = bin + delimiter + world.env.PATH;

  async function follow(page) {
    let printed = "";
    for (const block of blocksOf(`docs/${page}`, "sh")) {
      const { code, stdout, stderr } = await runIn(world, ["bash", "-ec", block], project.root);
      expect(code, `${block}${stdout}${stderr}`).toBe(0);
      printed += stdout;
    }
    return printed;
  }
  return { world, project, follow };
}

describe("the commands work as printed", () => {
  test("for installing and connecting ChatGPT", async () => {
    const { follow } = await reader(price(0, EACH));
    expect(await follow("install.md")).toMatch(/^\d+\.\d+\.\d+/);
    expect(await follow("chatgpt.md")).toMatch(/Pairing code: .*No client has signed in/s);
  });

  test("for the recipes, and for undoing them", async () => {
    const { project, follow } = await reader(price(1, EACH));
    expect(await follow("recipes.md")).toContain("+  let sum = 0;");
    await follow("undo.md");
    expect(project.read("src/price.js")).toBe(price(1, EACH));
  });

  test.skipIf(lacks("claude"))("for Codex as a subagent, and for other hosts", async () => {
    const { world, project, follow } = await reader(price(0, EACH));
    world.model.script({ patch: ROUND_ONCE }, { text: "It rounds once." });
    expect(await follow("codex.md")).toContain("status: completed");
    expect(project.read("src/price.js")).toBe(price(0, ONCE));
    await follow("hosts.md");
    expect((await runIn(world, ["codex", "mcp", "list"], project.root)).stdout).toContain("--profile consult");
  });
});

test("every trestle command and flag that the manual mentions exists", () => {
  const mentions = PAGES.flatMap((page) => [...writtenPart(page).matchAll(/(?:`|^ *(?:\$ )?)trestle ([^`#'"\n]+)/gm)]);
  expect(mentions.length).toBeGreaterThan(60);
  const program = createProgram();
  const unknown = mentions.flatMap(([, line]) => {
    const words = line.trim().split(/\s+/);
    let command = program;
    while (command.commands.length > 0 && !words[0]?.startsWith("-") && words.length > 0) {
      const word = words.shift();
      command = command.commands.find((each) => each.name() === word);
      if (!command) return line;
    }
    const flags = [...command.options, ...program.options].flatMap(({ long, short }) => [long, short]);
    return words.some((word) => /^--?[a-z]/.test(word) && !flags.includes(word)) ? line : [];
  });
  expect(unknown).toEqual([]);
});

test("the new tool in the architecture page passes the type checker", async () => {
  const world = await newWorld();
  const [example] = blocksOf("docs/architecture.md", "ts");
  const located = (_match, path) => `from ${JSON.stringify(resolve(ROOT, "src/tools", path))}`;
  writeFiles(world.folder, {
    "tool.mts": example.replace(/from "(\.[^"]*)"/g, located),
    "tsconfig.json": JSON.stringify({
      extends: join(ROOT, "tsconfig.json"),
      include: ["tool.mts", `${ROOT}/src/**/*.d.ts`],
    }),
  });
  symlinkSync(join(ROOT, "node_modules"), join(world.folder, "node_modules"), "junction");
  const run = (...args) => runIn(world, [process.execPath, ...args], ROOT);
  if (!existsSync(join(ROOT, "generated", "codex"))) await run("scripts/codex-types.mjs");
  expect(await run("node_modules/typescript/bin/tsc", "--project", world.folder)).toMatchObject({
    stdout: "",
    code: 0,
  });
});

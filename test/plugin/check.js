// Checks a plugin folder against both hosts' formats, and its skills against the tools and commands that exist.

import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import * as z from "zod";
import manifest from "../../package.json" with { type: "json" };
import { OBSERVATIONS } from "../../src/consult/observations.ts";
import { MODES, TASK_KINDS } from "../../src/consult/routes.ts";
import { listTools, PROFILE_BY_NAME } from "../../src/server/profiles.ts";
import { CLI } from "../support/world.js";

const name = z.literal("trestle");
const about = { name, version: z.literal(manifest.version), description: z.string().min(1) };
const words = z.array(z.string());

/** Stricter than the hosts, which pass over a misspelt key or a missing folder in silence. */
const MANIFESTS = {
  ".claude-plugin/plugin.json": z.strictObject({
    ...about,
    author: z.strictObject({ name: z.string() }),
    license: z.literal(manifest.license),
  }),
  ".claude-plugin/marketplace.json": z.strictObject({
    name,
    description: z.string(),
    owner: z.strictObject({ name: z.string() }),
    plugins: z.tuple([z.strictObject({ name, source: z.literal("./") })]),
  }),
  ".codex-plugin/plugin.json": z.strictObject({
    ...about,
    skills: z.literal("./skills/"),
    mcpServers: z.literal("./.mcp.json"),
    interface: z.strictObject({ displayName: z.string(), category: z.string() }),
  }),
  ".agents/plugins/marketplace.json": z.strictObject({
    name,
    plugins: z.tuple([
      z.strictObject({ name, source: z.strictObject({ source: z.literal("local"), path: z.literal("./") }) }),
    ]),
  }),
  ".mcp.json": z.strictObject({
    mcpServers: z.strictObject({
      trestle: z.strictObject({
        command: z.enum(Object.keys(manifest.bin)),
        args: z.tuple([
          z.literal("stdio"),
          z.literal("--profile"),
          z.enum(Object.keys(PROFILE_BY_NAME)),
          z.literal("--wait-sec"),
          z.string().regex(/^\d+$/),
        ]),
        tool_timeout_sec: z.int(),
        env_vars: words,
      }),
    }),
  }),
};

/** Words of Trestle's results that a skill may quote, each with the source that declares it. */
const QUOTED = {
  "src/base/errors.ts": ["outside_project"],
  "src/server/approval-gate.ts": ["approval_required"],
  "src/consult/adapters.ts": ["paste", "inbox", "browser"],
  "src/consult/states.ts": ["partial"],
  "src/consult/verification.ts": ["accept", "hold"],
};

const helps = new Map();
function helpOf(path) {
  const key = path.join(" ");
  if (!helps.has(key)) helps.set(key, promisify(execFile)(process.execPath, [CLI, ...path, "--help"]));
  return helps.get(key).then(({ stdout }) => stdout);
}

async function commandFault(line) {
  const typed = line.split(" ").slice(1);
  const path = [];
  let help = await helpOf(path);
  while (/^Usage: .*\[command\]/.test(help)) {
    const next = typed[path.length];
    if (!help.includes(`\n  ${next} `)) return `there is no command ${line}`;
    path.push(next);
    help = await helpOf(path);
  }
  const unknown = typed.find((word) => word.startsWith("--") && !new RegExp(`(?:^ {2}|, )${word}[ ,]`, "m").test(help));
  return unknown && `${line} has no flag ${unknown}`;
}

function callFault(line, tools) {
  const [, called, json] = /^(\S*) ?(.*)$/.exec(line);
  const tool = tools.get(called);
  if (!tool) return `there is no tool ${called}`;
  const args = JSON.parse(json);
  const { error } = z.strictObject(tool.input.shape).safeParse(args);
  const fault = error ?? (args.observation && OBSERVATIONS[args.step].safeParse(args.observation).error);
  return fault && `${called}: ${z.prettifyError(fault)}`;
}

function vocabulary(profile, skills) {
  const fields = listTools(profile).flatMap(({ inputSchema }) => Object.entries(inputSchema.properties));
  return new Set([
    ...[...profile.tools.values()].map((tool) => tool.name),
    ...fields.flatMap(([key, schema]) => [key, ...(schema.enum ?? [])]),
    ...Object.values(OBSERVATIONS).flatMap(({ shape }) => Object.keys(shape)),
    ...Object.entries(QUOTED).flatMap(([file, all]) =>
      all.filter((word) => new RegExp(`"${word}"|^ +${word}:`, "m").test(readFileSync(file, "utf8"))),
    ),
    ...[MODES, TASK_KINDS, skills].flat(),
  ]);
}

/** In a skill, a block marked `trestle` holds calls, and all inline code is a command or a word of Trestle's. */
export async function faultsOf(folder) {
  const read = (...path) => (existsSync(join(folder, ...path)) ? readFileSync(join(folder, ...path), "utf8") : "null");
  const faults = Object.entries(MANIFESTS).flatMap(([file, schema]) => {
    const { error } = schema.safeParse(JSON.parse(read(file)));
    return error ? `${file}: ${z.prettifyError(error)}` : [];
  });
  if (faults.length > 0) return faults;

  const profile = PROFILE_BY_NAME[JSON.parse(read(".mcp.json")).mcpServers.trestle.args[2]];
  const skills = readdirSync(join(folder, "skills"));
  const known = vocabulary(profile, skills);
  for (const skill of skills) {
    const text = read("skills", skill, "SKILL.md");
    const [, named, description = ""] = /^---\nname: (.*)\ndescription: (.*)\n---\n/.exec(text) ?? [];
    const blocks = [...text.matchAll(/^```(.*?)\n(.*?)\n```$/gms)];
    const plain = blocks.reduce((rest, [block]) => rest.replace(block, ""), text);
    const quoted = [...plain.matchAll(/`([^`]+)`/g)].map(([, code]) => code);
    const found = [
      named !== skill && "its front matter does not name it",
      // Unquoted YAML ends a value at either mark.
      (!/^.{40,300}$/.test(description) || /: | #/.test(description)) &&
        "its description is not 40 to 300 plain characters",
      Buffer.byteLength(text) > 4096 && "it is over 4 KB",
      /\bnp[mx] (?:i |install|-y|trestle)/.test(text) && "it names a package to install",
      ...blocks.flatMap(([, kind, calls]) =>
        kind === "trestle"
          ? calls.split("\n").map((line) => callFault(line, profile.tools))
          : "it has a block that is not checked",
      ),
      ...(await Promise.all(
        quoted.map((code) =>
          code.startsWith("trestle ") ? commandFault(code) : !known.has(code) && `Trestle has no ${code}`,
        ),
      )),
    ];
    faults.push(...found.filter(Boolean).map((fault) => `${skill}: ${fault}`));
  }
  return faults;
}

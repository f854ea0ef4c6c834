import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import type * as z from "zod";
import { TrestleError } from "./errors.js";
import { type Settings, settingsSchema } from "./settings-schema.js";
import { decode, lineAt } from "./text.js";

export interface Flags {
  config?: string;
  folders?: string[];
  port?: string;
  profile?: string;
  waitSec?: string;
}

export interface Configuration {
  home: string;
  file: string;
  settings: Settings;
}

/** Flags beat `TRESTLE_*` variables, which beat the file. Paths come back absolute. */
export function configure(flags: Flags, env: NodeJS.ProcessEnv): Configuration {
  const home = absolute(env.TRESTLE_HOME || "~/.trestle", ".");
  const named = flags.config ?? (env.TRESTLE_CONFIG || undefined);
  const file = absolute(named ?? join(home, "config.json"), ".");
  if (named && !existsSync(file)) {
    throw new TrestleError("invalid_settings", `The settings file ${file} does not exist.`, "Check its path.");
  }
  const settings = parseSettings(existsSync(file) ? decode(readFileSync(file)) : "", file);
  const { shape } = settingsSchema;

  const override = <T>(schema: z.ZodType<T>, flag: string, typed: string | undefined): T | undefined => {
    const variable = `TRESTLE_${flag.toUpperCase().replace("-", "_")}`;
    const text = (typed ?? env[variable])?.trim();
    if (!text) return undefined;
    const parsed = schema.safeParse(Number.isNaN(Number(text)) ? text : Number(text));
    if (parsed.success) return parsed.data;
    const cause = `${typed ? `--${flag}` : variable} cannot be "${text}": ${parsed.error.issues[0]?.message}.`;
    throw new TrestleError(typed ? "invalid_arguments" : "invalid_settings", cause, "Correct it and run this again.");
  };
  settings.port = override(shape.port, "port", flags.port) ?? settings.port;
  settings.profile = override(shape.profile, "profile", flags.profile) ?? settings.profile;
  settings.limits.waitSec =
    override(shape.limits.unwrap().shape.waitSec, "wait-sec", flags.waitSec) ?? settings.limits.waitSec;

  const fromFile = (path: string) => absolute(path, dirname(file));
  const program = (name: string, from: string) => (/[\\/]/.test(name) ? absolute(name, from) : name);
  settings.codex.bin = env.TRESTLE_CODEX_BIN
    ? program(env.TRESTLE_CODEX_BIN, ".")
    : program(settings.codex.bin, dirname(file));
  settings.commands.readable = settings.commands.readable.map(fromFile);
  settings.commands.writable = settings.commands.writable.map(fromFile);
  const roots = [flags.folders, env.TRESTLE_ROOTS?.split(delimiter).filter(Boolean), settings.roots.map(fromFile)];
  settings.roots = (roots.find((given) => given?.length) ?? ["."]).map((root) => absolute(root, "."));
  return { home, file, settings };
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=$|[\\/])/, () => homedir());
}

function absolute(path: string, from: string): string {
  return resolve(from, expandHome(path));
}

function parseSettings(text: string, file: string): Settings {
  const broken = (faults: string[]) =>
    new TrestleError("invalid_settings", faults.join("\n"), "Correct the file and run this again.");
  const place = (offset: number) => `${file}, line ${lineAt(text, offset)}`;

  const syntaxErrors: ParseError[] = [];
  const tree = parseTree(text, syntaxErrors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = syntaxErrors;
  if (first) {
    const fault = printParseErrorCode(first.error).replace(/\B[A-Z]/g, " $&");
    const found = JSON.stringify(text.slice(first.offset, first.offset + Math.min(first.length, 30)));
    const hint = /Escape|Unicode/.test(fault) ? " Write each backslash twice, or use forward slashes." : "";
    throw broken([`${place(first.offset)}: not valid JSON (${fault.toLowerCase()}, at ${found}).${hint}`]);
  }

  const repeated = tree && findNode(tree, isRepeatedKey);
  if (repeated)
    throw broken([
      `${place(repeated.offset)}: ${repeated.children?.[0]?.value}: it is set twice, and one would be lost.`,
    ]);
  // A pattern in files.deny with such a byte would match nothing, and nobody would notice.
  const garbled = tree && findNode(tree, ({ value }) => typeof value === "string" && value.includes("\uFFFD"));
  if (garbled) throw broken([`${place(garbled.offset)}: not valid UTF-8. Save the file as UTF-8.`]);

  const parsed = settingsSchema.safeParse(tree ? getNodeValue(tree) : {});
  if (parsed.success) return parsed.data;
  const fault = (keys: PropertyKey[], message: string) => {
    const path = keys.filter((key) => typeof key !== "symbol");
    const node = tree && findNodeAtLocation(tree, path);
    return `${place(node?.offset ?? 0)}: ${path.join(".") || "the file"}: ${message}.`;
  };
  throw broken(
    parsed.error.issues.flatMap((issue) =>
      issue.code === "unrecognized_keys"
        ? issue.keys.map((key) => fault([...issue.path, key], "there is no such setting"))
        : fault(issue.path, issue.message),
    ),
  );
}

function findNode(node: Node, matches: (node: Node) => boolean): Node | undefined {
  return matches(node) ? node : node.children?.map((child) => findNode(child, matches)).find(Boolean);
}

function isRepeatedKey(node: Node): boolean {
  const keyOf = (property: Node) => property.children?.[0]?.value;
  return node.type === "property" && node.parent?.children?.find((other) => keyOf(other) === keyOf(node)) !== node;
}

import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import * as z from "zod";
import { checkJson } from "./checked-json.js";
import { TrestleError } from "./errors.js";
import { SANDBOXES, type Settings, settingsSchema } from "./settings-schema.js";
import { decode } from "./text.js";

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
  const home = homeFolder(env);
  const named = flags.config ?? (env.TRESTLE_CONFIG || undefined);
  const file = absolute(named ?? join(home, "config.json"), ".");
  if (named && !existsSync(file)) {
    throw new TrestleError("invalid_settings", `The settings file ${file} does not exist.`, "Check its path.");
  }
  const settings = parseSettings(existsSync(file) ? decode(readFileSync(file)) : "", file);
  const { shape } = settingsSchema;

  const override = <T>(schema: z.ZodType<T>, flag: string, typed: string | undefined): T | undefined => {
    const variable = `TRESTLE_${flag.toUpperCase().replaceAll("-", "_")}`;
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
  settings.languageServers.enabled =
    override(z.coerce.string().pipe(z.stringbool()), "language-servers", undefined) ?? settings.languageServers.enabled;
  const { codex } = settings;
  // A host's variables may come from a project's own file, so they can only lower the owner's ceiling.
  const forHost = override(z.enum(SANDBOXES), "codex-max-sandbox", undefined);
  if (forHost && SANDBOXES.indexOf(forHost) < SANDBOXES.indexOf(codex.maxSandbox)) codex.maxSandbox = forHost;
  // A ceiling that is set for one host must not fail all its calls that name no sandbox.
  if (SANDBOXES.indexOf(codex.defaultSandbox) > SANDBOXES.indexOf(codex.maxSandbox))
    codex.defaultSandbox = codex.maxSandbox;

  const fromFile = (path: string) => absolute(path, dirname(file));
  const program = (name: string, from: string) => (/[\\/]/.test(name) ? absolute(name, from) : name);
  settings.codex.bin = env.TRESTLE_CODEX_BIN
    ? program(env.TRESTLE_CODEX_BIN, ".")
    : program(settings.codex.bin, dirname(file));
  settings.commands.readable = settings.commands.readable.map(fromFile);
  settings.commands.writable = settings.commands.writable.map(fromFile);
  for (const source of settings.sources) {
    if (source.kind !== "http_readonly") source.path = fromFile(source.path);
    else if (source.auth) {
      source.auth.token_file &&= fromFile(source.auth.token_file);
      source.auth.client_secret_file &&= fromFile(source.auth.client_secret_file);
    }
  }
  const roots = [flags.folders, env.TRESTLE_ROOTS?.split(delimiter).filter(Boolean), settings.roots.map(fromFile)];
  settings.roots = (roots.find((given) => given?.length) ?? []).map((root) => absolute(root, "."));
  return { home, file, settings };
}

export function homeFolder(env: NodeJS.ProcessEnv): string {
  return absolute(env.TRESTLE_HOME || "~/.trestle", ".");
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=$|[\\/])/, () => homedir());
}

function absolute(path: string, from: string): string {
  return resolve(from, expandHome(path));
}

export function parseSettings(text: string, file: string): Settings {
  const { value, faults } = checkJson(text, file, () => settingsSchema);
  if (value) return value;
  throw new TrestleError("invalid_settings", faults.join("\n"), "Correct the file and run this again.");
}

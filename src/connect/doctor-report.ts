import { existsSync, readdirSync } from "node:fs";
import { homedir, release, type } from "node:os";
import { join } from "node:path";
import { VERSION } from "../base/installation.js";
import { readTextIfPossible } from "../base/text.js";
import { secretVariables, withoutLogin } from "../git/transport.js";
import { Masker } from "../policy/masker.js";
import type { Services } from "../tools/services.js";
import { escaped } from "../workspace/patterns.js";
import { checkConnection, type HealthCheck, prerequisites } from "./doctor.js";
import { brokenBy, checkMainLoop } from "./doctor-loop.js";
import { withScratch } from "./doctor-scratch.js";

/** All of `trestle doctor`'s findings, fit to attach to a bug. `quick` leaves out the main loop. */
export async function doctorsReport(services: Services, quick = false) {
  const tryLoop = () => withScratch(services, checkMainLoop).catch((error) => brokenBy("Scratch project", error));
  const found = await Promise.all([prerequisites(services), quick ? [] : tryLoop(), checkConnection(services)]);
  const clean = cleaner(services);
  const checks = found
    .flat()
    .map((check): HealthCheck => ({ ...check, detail: clean(check.detail), fix: check.fix && clean(check.fix) }));
  return { system: `Trestle ${VERSION}, Node.js ${process.version}, ${type()} ${release()} ${process.arch}`, checks };
}

/** The home folder is named after the owner. JSON doubles the backslashes of a Windows path, and git turns them round. */
export function withoutHome(text: string, home = homedir()): string {
  if (home === "/") return text;
  const spellings = home.split(/[\\/]/).map(escaped).join(String.raw`[\\/]{1,2}`);
  return text.replace(new RegExp(String.raw`(?<!\w)${spellings}(?![.-]?\w)`, "g"), "~");
}

/** A finding may quote another program, which may quote its settings or its environment. */
function cleaner({ home, env, settings }: Services): (text: string) => string {
  const folder = home.path("keys");
  const keys = existsSync(folder) ? readdirSync(folder) : [];
  const masker = new Masker([
    ...keys.flatMap((name) => readTextIfPossible(join(folder, name))?.trim() ?? []),
    ...secretVariables(env),
    ...secretVariables(settings.commands.env),
  ]);
  return (text) => withoutHome(masker.mask(withoutLogin(text), { strict: true }));
}

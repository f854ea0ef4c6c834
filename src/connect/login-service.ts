import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { TrestleError } from "../base/errors.js";
import type { LoginService, OwnFile } from "../base/platform/platform.js";
import { capture } from "../base/programs.js";
import { commandLine, firstLine } from "../base/wording.js";

/** Only the owner can read it, since a proxy's address in it can hold a password. */
export function writeOwnFile({ path, text }: OwnFile): void {
  mkdirSync(dirname(path), { recursive: true });
  rmSync(path, { force: true });
  writeFileSync(path, text, { mode: 0o600 });
}

export async function installService(service: LoginService): Promise<void> {
  await removeService(service);
  writeOwnFile(service);
  for (const [program = "", ...args] of service.enable) {
    const { exitCode, stderr } = await capture(program, args).catch((error) => ({
      exitCode: 1,
      stderr: String(error),
    }));
    if (exitCode === 0) continue;
    rmSync(service.path);
    const cause = `${commandLine([program, ...args])} failed: ${firstLine(stderr, 300)}`;
    throw new TrestleError("system_error", cause, "Without a login service, use: trestle start --detach");
  }
}

/** Whether there was one. A service that was not loaded cannot be disabled, which is not an error. */
export async function removeService({ path, disable }: LoginService): Promise<boolean> {
  if (!existsSync(path)) return false;
  for (const [program = "", ...args] of disable) await capture(program, args).catch(() => {});
  rmSync(path);
  return true;
}

import { isAbsolute } from "node:path";
import type { TunnelKind } from "../../base/connect-settings.js";
import { asTrestleError, TrestleError } from "../../base/errors.js";
import { findProgram, programAt } from "../../base/programs.js";
import { expandHome } from "../../base/settings.js";
import { cleanEnvironment } from "../../policy/environment.js";
import type { Services } from "../../tools/services.js";

/** Why a connection does not work, and what the owner can do. */
export interface Problem {
  cause: string;
  fix: string;
}

export function asProblem(error: unknown): Problem {
  const { reason, ownerNext } = asTrestleError(error);
  return { cause: reason, fix: ownerNext };
}

/** Where a tunnel leads. Only OpenAI's, which no stranger can enter, is ever given `local`. */
export interface Ports {
  local: number;
  gateway: number;
}

/** A small adapter over a tunnel provider's own program. */
export interface Tunnel {
  kind: TunnelKind;
  /** Finds the program and writes its settings. `url` is the public address, if that is known beforehand. */
  prepare(ports: Ports): Promise<{ argv: string[]; url?: string }>;
  /** The public address, if the program's output gives it. */
  addressIn?(output: string): string | undefined;
  /** Tries the whole way, not only that the program runs. */
  check(url: string | undefined): Promise<Problem | undefined>;
  /** The fix for each message of the program that has a known one. */
  remedies: [RegExp, string][];
  /** How long it may fail its checks before it is restarted, if not the usual time. */
  patienceMs?: number;
}

export type TunnelServices = Pick<Services, "settings" | "home" | "sandbox" | "network" | "env">;

const PASSED = ["SSH_AUTH_SOCK", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"];

/** A tunnel's program sees no key of the owner's. tunnel-client would take OPENAI_API_KEY for its own. */
export function tunnelEnvironment({ env, settings: { proxy } }: TunnelServices): Record<string, string> {
  return {
    ...cleanEnvironment(env, PASSED),
    // On macOS, tailscale opens its window when it sees no sign of a terminal.
    TAILSCALE_BE_CLI: "1",
    // tunnel-client starts `codex app-server` with the owner's login, and has no switch for it. This ends at once.
    TUNNEL_CLIENT_CODEX_APP_SERVER_CMD: process.execPath,
    TUNNEL_CLIENT_CODEX_APP_SERVER_ARGS: "--eval 0",
    ...(proxy.url && { HTTPS_PROXY: proxy.url, NO_PROXY: proxy.noProxy }),
  };
}

/** `name` is a path, or is looked for on PATH outside the projects and then in `also`. */
export function locate(name: string, { sandbox }: TunnelServices, howToGet: string, also: string[] = []): string {
  const path = expandHome(name);
  const found = isAbsolute(path) ? programAt(path) : findProgram(name, [...sandbox.trustedFolders, ...also]);
  if (found) return found;
  throw new TrestleError("not_found", `${name} is not installed, or not on Trestle's PATH.`, howToGet);
}

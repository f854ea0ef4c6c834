import { asTrestleError } from "../base/errors.js";
import type { Settings } from "../base/settings-schema.js";
import { count } from "../base/wording.js";
import { SANDBOX_NEEDS, type Sandbox } from "../sandbox/sandbox.js";
import type { Codex } from "./codex.js";
import { configuredServers } from "./loading.js";
import { choose } from "./models.js";

const WITHOUT_SANDBOX = "None holds, so commands ask first and Codex jobs are refused";

export interface Finding {
  name: string;
  ok: boolean;
  /** For a fault, the cause and its fix. */
  text: string;
}

/** Checks what a Codex job needs, and changes nothing. A check that rests on a failed one is left out. */
export async function examine(
  codex: Codex,
  sandbox: Sandbox,
  ceilings: Settings["codex"],
  refresh: boolean,
): Promise<Finding[]> {
  const looks = {
    Program: () => sandbox.codex,
    Version: async () => (await codex.connect()).version,
    async Settings() {
      const names = await configuredServers((await codex.connect()).server);
      if (names.length === 0) return "readable";
      const on = names.filter((name) => ceilings.mcpServers.includes(name));
      return `readable; ${count(names.length, "MCP server")}, of which jobs get ${on.join(", ") || "none"}`;
    },
    Login: async () => (await codex.ready()).account?.type ?? "not needed by this model provider",
    async "Default model"() {
      const { model, effort } = choose(await codex.models(), ceilings, {});
      return `${model}, effort ${effort}`;
    },
  };

  if (refresh) await codex.renew();
  const findings: Finding[] = [];
  for (const [name, look] of Object.entries(looks)) {
    try {
      findings.push({ name, ok: true, text: await look() });
    } catch (error) {
      findings.push({ name, ok: false, text: asTrestleError(error).message.replace(/\s+/g, " ") });
      break;
    }
  }
  const state = await sandbox.state(refresh);
  const text = state.enforced ? "holds" : `${WITHOUT_SANDBOX}: ${state.reason}. ${SANDBOX_NEEDS}`;
  return [...findings, { name: "Sandbox", ok: state.enforced, text }];
}

import { asTrestleError } from "../base/errors.js";
import type { Settings } from "../base/settings-schema.js";
import { count } from "../base/wording.js";
import { SANDBOX_NEEDS, type Sandbox } from "../sandbox/sandbox.js";
import type { Codex } from "./codex.js";
import { configuredServers } from "./config.js";
import { choose } from "./models.js";

const WITHOUT_SANDBOX = "None holds, so commands ask first and Codex jobs are refused";

export interface Finding {
  name: string;
  ok: boolean;
  /** For a failed check, the cause and its fix. */
  text: string;
  /** The same, where the owner is told something else than a model. */
  ownerText?: string;
  /** Codex's catalog, if this check has read it. */
  models?: Models;
}

type Models = Awaited<ReturnType<Codex["models"]>>;

/** Checks what a Codex job needs, and changes nothing. */
export async function examine(codex: Codex, sandbox: Sandbox, ceilings: Settings["codex"], refresh: boolean) {
  if (refresh) await codex.renew();
  return [...(await examineCodex(codex, sandbox, ceilings)), await examineSandbox(sandbox, refresh)];
}

/** It stops at the first check that fails, since each depends on the ones before it. */
export async function examineCodex(codex: Codex, sandbox: Sandbox, ceilings: Settings["codex"]): Promise<Finding[]> {
  let models: Models | undefined;
  const checks = {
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
      models = await codex.models();
      const { model, effort, notes } = choose(models, ceilings, {});
      return [`${model}, effort ${effort}`, ...notes].join(". ");
    },
  };

  const findings: Finding[] = [];
  for (const [name, check] of Object.entries(checks)) {
    try {
      findings.push({ name, ok: true, text: await check(), models });
    } catch (error) {
      const { message, ownerMessage } = asTrestleError(error);
      const oneLine = (text: string) => text.replace(/\s+/g, " ");
      return [...findings, { name, ok: false, text: oneLine(message), ownerText: oneLine(ownerMessage), models }];
    }
  }
  return findings;
}

export async function examineSandbox(sandbox: Sandbox, refresh: boolean): Promise<Finding> {
  const state = await sandbox.state(refresh);
  const text = state.enforced ? "holds" : `${WITHOUT_SANDBOX}: ${state.reason}. ${SANDBOX_NEEDS}`;
  return { name: "Sandbox", ok: state.enforced, text };
}

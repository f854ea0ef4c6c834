import { asTrestleError } from "../base/errors.js";
import type { Settings } from "../base/settings-schema.js";
import { count } from "../base/wording.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import type { Codex } from "./codex.js";
import { configuredServers } from "./loading.js";
import { choose } from "./models.js";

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
  const findings: Finding[] = [];
  const check = async (name: string, look: () => string | Promise<string>) => {
    try {
      findings.push({ name, ok: true, text: await look() });
    } catch (error) {
      findings.push({ name, ok: false, text: asTrestleError(error).message.replace(/\s+/g, " ") });
    }
    return findings.at(-1)?.ok;
  };
  const settings = async () => {
    const names = await configuredServers((await codex.connect()).server);
    if (names.length === 0) return "readable";
    const on = names.filter((name) => ceilings.mcpServers.includes(name));
    return `readable; ${count(names.length, "MCP server")}, of which jobs get ${on.join(", ") || "none"}`;
  };
  const login = async () => (await codex.ready()).account?.type ?? "not needed by this model provider";
  const model = async () => {
    const choice = choose(await codex.models(), ceilings, {});
    return `${choice.model}, effort ${choice.effort}`;
  };

  if (refresh) await codex.renew();
  if (!(await check("Found", () => sandbox.codex))) return findings;
  if (await check("Version", async () => (await codex.connect()).version)) {
    if ((await check("Settings", settings)) && (await check("Login", login))) await check("Default model", model);
  }
  const state = await sandbox.state(refresh);
  const fix = "On Linux it needs unprivileged user namespaces; in a container, permission to make them.";
  return [...findings, { name: "Sandbox", ok: state.holds, text: state.holds ? "holds" : `${state.reason}. ${fix}` }];
}

import { dirname } from "node:path";
import { importSource } from "../scripts/import-source.mjs";
import { NATIVE_CODEX, startPlainCodex } from "../test/support/plain-codex.js";
import { PROBE, requireConfined } from "./confinement.mjs";

const { LEAN_CONFIG, LEAN_INSTRUCTIONS } = await importSource("src/codex/instructions.ts");
const { toolchains } = await importSource("src/sandbox/toolchains.ts");

/**
 * Codex's own sandbox lets a command read the whole disk, so this narrows it. The network is on, behind a proxy that
 * allows no host, because with it off Node.js cannot read a child's output.
 */
export function permissions({ TMPDIR }, node = process.execPath) {
  // An allow list with no denial in it: denying /tmp would also hide Codex itself if the clone lies there.
  const paths = { ":minimal": "read", ":workspace_roots": "write", [TMPDIR]: "write" };
  // Not the whole folder above Node's: that may be ~/.local, which also holds the user's own files.
  for (const folder of [...toolchains([], [node], []), dirname(dirname(NATIVE_CODEX))]) paths[folder] = "read";
  return {
    top: 'default_permissions = "task"',
    tables: `[permissions.task]
network.enabled = true
[permissions.task.filesystem]
${Object.entries(paths)
  .map(([path, access]) => `${JSON.stringify(path)} = "${access}"`)
  .join("\n")}`,
  };
}

/** Gives the request to Codex, with no Trestle in between. Whatever it asks for would widen its sandbox, and is refused. */
export async function codexAlone({ world, project, task, options, instructions, result }) {
  // A blocked request, such as npm's look for updates, would end the command that made it.
  const codex = await startPlainCodex({ ...world.env, npm_config_update_notifier: "false" }, project.root);
  try {
    const probed = await codex.server.request("command/exec", { command: [process.execPath, ...PROBE] });
    requireConfined(probed.stdout || probed.stderr, "Codex's sandbox");
    const isLean = instructions === "lean";
    const settings = {
      model: options.codexModel,
      serviceTier: "default",
      approvalPolicy: "on-request",
      baseInstructions: isLean ? LEAN_INSTRUCTIONS : undefined,
      config: { "features.network_proxy": true, model_reasoning_effort: options.effort, ...(isLean && LEAN_CONFIG) },
    };
    const { error } = await codex.run(task.request, settings, async ({ method }) => {
      if (!method.endsWith("/requestApproval")) return undefined;
      result.approvals++;
      return { decision: "decline" };
    });
    if (error) throw new Error(error.message);
  } finally {
    await codex.server.close();
  }
}

import { mkdirSync, mkdtempSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { removeFolder } from "../base/pacing.js";
import { realPath } from "../base/paths.js";
import { settingsSchema } from "../base/settings-schema.js";
import { localCaller } from "../server/caller.js";
import { shutDown } from "../server/lifecycle.js";
import { callTool, type Result } from "../server/pipeline.js";
import { PROFILE_BY_NAME, toolOf } from "../server/profiles.js";
import { createServices, type Services } from "../tools/services.js";

type Call = (tool: string, args?: Record<string, unknown>) => Promise<Pick<Result, "error" | "facts" | "text">>;

/** An empty project, and a chat that works on it. */
export interface Scratch {
  root: string;
  hasSandbox: boolean;
  call: Call;
  /** The same, with a yes to whatever the call asks. */
  approved: Call;
}

/**
 * Runs `work` on a Trestle of its own, so that nothing reaches the owner's history, record or approvals. Of the owner's
 * settings it keeps those that say how to start programs here. Those that say what is allowed are the defaults.
 */
export async function withScratch<T>(owners: Services, work: (scratch: Scratch) => Promise<T>): Promise<T> {
  // On Windows the temp folder lies among the applications' data, where no project may be.
  const temp = realPath(tmpdir());
  const parent = owners.roots.only(temp).objection(join(temp, "project")) ? homedir() : temp;
  const folder = realPath(mkdtempSync(join(parent, "trestle-doctor-")));
  try {
    const [root, home] = [join(folder, "project"), join(folder, "home")];
    mkdirSync(root);
    const defaults = settingsSchema.parse({});
    const { codex, commands } = owners.settings;
    const { env, passEnv, readable } = commands;
    // A program inside one of the owner's projects must not become trusted here.
    const roots = [root, ...owners.roots.folders];
    const settings = { ...defaults, roots, codex, commands: { ...defaults.commands, env, passEnv, readable } };
    const services = createServices({ home, file: join(home, "config.json"), settings }, owners.env);
    try {
      return await work({ root, hasSandbox: (await services.sandbox.state()).enforced, ...chatOn(services, root) });
    } finally {
      await shutDown(services);
    }
  } finally {
    // Windows keeps the store open until this process ends.
    await removeFolder(folder).catch(() => {});
  }
}

function chatOn(services: Services, root: string): Pick<Scratch, "call" | "approved"> {
  const caller = localCaller({ session: { id: "doctor", project: root } });
  const { chat } = PROFILE_BY_NAME;
  const call: Call = (tool, args = {}) => callTool(services, chat, toolOf(chat, tool), args, caller);
  const approved: Call = async (tool, args) => {
    const result = await call(tool, args);
    if (result.facts.status !== "approval_required") return result;
    services.approvals.answer(String(result.facts.approval_id), "approved", "cli");
    return call(tool, args);
  };
  return { call, approved };
}

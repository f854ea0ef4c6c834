// The consult and cycle commands act as the owner: on any project, and with approvals asked at this terminal.

import { resolve } from "node:path";
import { createInterface } from "node:readline/promises";
import type { Command } from "commander";
import { TrestleError } from "../base/errors.js";
import { entryAt, realPath } from "../base/paths.js";
import { visibleLines } from "../base/visible.js";
import { describeApproval } from "../policy/display.js";
import type { Project } from "../policy/project.js";
import type { Roots } from "../policy/roots.js";
import { renderForOwner } from "../render/result.js";
import { AskThroughHost } from "../server/approval-gate.js";
import { type Caller, callTool, type Result } from "../server/pipeline.js";
import { PROFILE_BY_NAME, toolOf } from "../server/profiles.js";
import type { Services } from "../tools/services.js";
import { isOwnersTerminal } from "./agent-shell.js";
import { exitCodeOf, report } from "./open.js";

function ownersRoots({ roots }: Services, folder: string): Roots {
  if (!entryAt(realPath(resolve(folder)))?.isDirectory()) {
    throw new TrestleError("invalid_arguments", `The workspace ${folder} is not a folder.`, "Check its path.");
  }
  return roots.only(resolve(folder));
}

export function openWorkspace(services: Services, folder: string): Promise<Project> {
  return services.projects.within(ownersRoots(services, folder)).open(realPath(resolve(folder)));
}

/** Asks on standard error, which leaves standard output to `--json`. Anything but yes is no. */
export async function ownerAgrees(shown: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  console.error(shown);
  const closed = new Promise<string>((done) => terminal.once("close", () => done("")));
  const typed = await Promise.race([terminal.question("Approve? [y]es, [n]o: ").catch(() => ""), closed]);
  terminal.close();
  return /^\s*y(?:es)?\s*$/i.test(typed);
}

/** Calls a tool of profile consult on `folder`. A failure is printed, and gives no result. */
export async function callAsOwner(
  command: Command,
  services: Services,
  folder: string,
  tool: string,
  args: object,
): Promise<Result | undefined> {
  const result = await askOwnerAndCall(services, folder, tool, JSON.parse(JSON.stringify(args)));
  const { error, facts, masker } = result;
  const isWaiting = facts.status === "approval_required";
  if (!error && !isWaiting) return result;
  const again = `Only the owner can answer ${facts.approval_id}, in Trestle. Then run this command again.`;
  const text = visibleLines(isWaiting ? `${await renderForOwner(result, masker)}\n${again}` : result.text);
  if (isWaiting) report(command, { ...facts, text }, text);
  else console.error(text);
  process.exitCode = exitCodeOf(error);
  return undefined;
}

/** At a terminal the owner is asked here. Anywhere else the approval waits like any other. */
async function askOwnerAndCall(services: Services, folder: string, tool: string, args: Record<string, unknown>) {
  const caller: Caller = {
    channel: "cli",
    signal: new AbortController().signal,
    canElicit: isOwnersTerminal(),
    progress: () => {},
    roots: ownersRoots(services, folder),
  };
  for (;;) {
    try {
      return await callTool(services, PROFILE_BY_NAME.consult, toolOf(PROFILE_BY_NAME.consult, tool), args, caller);
    } catch (error) {
      if (!(error instanceof AskThroughHost)) throw error;
      const { approvals } = services;
      const decision = (await ownerAgrees(describeApproval(error.approval))) ? "approved" : "denied";
      if (approvals.get(error.approval.id).state === "pending")
        approvals.answer(error.approval.id, decision, "terminal");
    }
  }
}

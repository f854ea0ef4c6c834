// The consult and cycle commands act as the owner: on any project, and with approvals asked at this terminal.

import { resolve } from "node:path";
import { createInterface } from "node:readline/promises";
import type { Command } from "commander";
import { TrestleError } from "../base/errors.js";
import { entryAt, realPath } from "../base/paths.js";
import { visibleLines } from "../base/visible.js";
import { lines, paragraphs } from "../base/wording.js";
import { describeApproval } from "../policy/display.js";
import type { Project } from "../policy/project.js";
import type { Roots } from "../policy/roots.js";
import { renderForOwner } from "../render/result.js";
import { AskThroughHost } from "../server/approval-gate.js";
import type { Caller } from "../server/caller.js";
import { callTool, type Result } from "../server/pipeline.js";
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

/** Commander's flags under the names that a tool's arguments have: `taskId` becomes `task_id`. */
function asArguments(flags: object): Record<string, unknown> {
  const given = Object.entries(flags).filter(([flag, value]) => flag !== "json" && value !== undefined);
  return Object.fromEntries(given.map(([flag, value]) => [flag.replace(/[A-Z]/g, "_$&").toLowerCase(), value]));
}

export async function ownerText(result: Result): Promise<string> {
  const { error, facts, masker } = result;
  const head = lines(error && `error: ${error}`, ...Object.entries(facts).map(([key, value]) => `${key}: ${value}`));
  return paragraphs(head, await renderForOwner(result, masker));
}

/** Calls a tool of profile consult on `folder`. The result's `text` is for the owner. A failure is printed instead. */
export async function callAsOwner(
  command: Command,
  services: Services,
  folder: string,
  tool: string,
  flags: object,
): Promise<Result | undefined> {
  const result = await askOwnerAndCall(services, folder, tool, asArguments(flags));
  const { error, facts } = result;
  const isWaiting = facts.status === "approval_required";
  const again = isWaiting && `Only the owner can answer ${facts.approval_id}, in Trestle. Then run this command again.`;
  const text = visibleLines(lines(await ownerText(result), again));
  if (!error && !isWaiting) return { ...result, text };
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
      caller.elicited = error.approval.id;
    }
  }
}

import { text as readAll } from "node:stream/consumers";
import type { Command } from "commander";
import * as z from "zod";
import { TrestleError } from "../base/errors.js";
import { ACTIVE } from "../jobs/job.js";
import { projectKey } from "../policy/project.js";
import { localCaller } from "../server/caller.js";
import { callTool, type Result } from "../server/pipeline.js";
import { PROFILE_BY_NAME, type Profile, toolOf } from "../server/profiles.js";
import type { Services } from "../tools/services.js";
import { exitCleanly, exitCodeOf, inCurrentFolder, JSON_FLAG, report } from "./open.js";

export function callCommand(program: Command): void {
  program
    .command("call")
    .description("call one tool on the current folder, as a model would, and wait for its job")
    .argument("<tool>")
    .argument("[json]", "its arguments, or - to read them from standard input", "{}")
    .option("--profile <name>", "for a tool that two profiles have")
    .option(...JSON_FLAG)
    .action(call);
}

async function call(tool: string, json: string, _options: unknown, command: Command): Promise<void> {
  const args = parseArguments(json === "-" ? await readAll(process.stdin) : json);
  await inCurrentFolder(command, async (services, folder) => {
    exitCleanly(services, 1);
    const { settings } = services;
    const profiles = [PROFILE_BY_NAME[settings.profile], ...Object.values(PROFILE_BY_NAME)];
    const profile = profiles.find(({ tools }) => tools.has(tool));
    if (!profile) throw new TrestleError("invalid_arguments", `There is no tool ${tool}.`, "docs/tools.md lists them.");
    const given = tool === "init" ? { project: folder, ...args } : args;
    const { text, error, facts } = await callToEnd(services, profile, tool, given, folder);
    report(command, { ...facts, is_error: error !== undefined, text }, text);
    const jobFailed =
      facts.job_id !== undefined &&
      facts.status !== undefined &&
      ![...ACTIVE, "completed"].includes(String(facts.status));
    if (error || facts.status === "approval_required" || (jobFailed && tool !== "job_cancel"))
      process.exitCode = exitCodeOf(error);
  });
}

export async function callToEnd(
  services: Services,
  profile: Profile,
  tool: string,
  args: Record<string, unknown>,
  folder: string,
): Promise<Result> {
  const { jobs, locks } = services;
  const caller = localCaller({ session: { id: `cli-${projectKey(folder)}`, project: folder } });

  let result = await callTool(services, profile, toolOf(profile, tool), args, caller);
  // A job would end with this process.
  const isOwnAndActive = () =>
    result.facts.job_id !== undefined &&
    ACTIVE.some((status) => status === result.facts.status) &&
    jobs.get(String(result.facts.job_id)).lease === locks.lease;
  while (isOwnAndActive()) {
    const { job_id, approval_id } = result.facts;
    if (approval_id) {
      console.error(`Codex waits for the owner's answer to ${approval_id}.`);
      await services.approvals.waitFor(String(approval_id), Number.POSITIVE_INFINITY, caller.signal);
    }
    result = await callTool(services, profile, toolOf(profile, "job_status"), { job_id, wait_sec: 3600 }, caller);
  }
  return result;
}

function parseArguments(json: string): Record<string, unknown> {
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(json));
  } catch {
    const next = `Quote them whole, as in: trestle call read_file '{"path":"README.md"}'`;
    throw new TrestleError("invalid_arguments", "The arguments are not a JSON object.", next);
  }
}

// The wording of Codex's state, which get_settings and the tools of profile delegate share.

import type { Settings } from "../base/settings-schema.js";
import { count, lines } from "../base/wording.js";
import type { Finding } from "../codex/doctor.js";
import { describeSpent, type GROUPINGS } from "../codex/usage.js";
import type { ToolContext } from "./tool.js";

export function describeFindings(findings: Finding[]): string {
  return lines(...findings.map(({ name, ok, text }) => `${name}: ${ok ? "" : "FAULT. "}${text}`));
}

export function describeCeilings(codex: Settings["codex"]): string {
  const ceilings = [
    `sandbox ${codex.maxSandbox}`,
    codex.allowedModels && `models ${codex.allowedModels.join(" and ")}`,
    codex.maxEffort && `effort ${codex.maxEffort}`,
    `${count(codex.maxJobs, "job")} at once`,
    codex.maxJobsPerHour && `${count(codex.maxJobsPerHour, "job")} an hour`,
    `${count(codex.maxRequestsPerJob, "model request")} a job`,
    codex.maxTokensPerJob && `${codex.maxTokensPerJob} tokens a job`,
  ];
  return `Codex's ceilings: ${ceilings.filter(Boolean).join(", ")}.`;
}

export async function describeUsage(
  { usage, audit, codex, log }: ToolContext<"usage" | "audit" | "codex" | "log">,
  hours: number,
  groupBy: (typeof GROUPINGS)[number],
): Promise<string> {
  await codex.refreshAllowance().catch((error) => log.write("the allowance could not be read", error.message));
  const since = Date.now() - hours * 3_600_000;
  const groups = usage.since(since, groupBy);
  // A job that the service rerouted counts under each of its models, but has one kind.
  const total = usage.since(since, "kind").reduce((sum, { jobs }) => sum + jobs, 0);
  const free = audit.servedWithoutCodex(since);
  return lines(
    usage.describeAllowance(),
    `In the last ${count(hours, "hour")}: ${count(total, "Codex job")}, and ${count(free, "call")} served without Codex.`,
    ...groups.map((group) => `  ${group.name}: ${count(group.jobs, "job")}, ${describeSpent(group)}`),
  );
}

import { lines } from "../base/wording.js";
import type { Cycle } from "../consult/cycle/cycle.js";
import { describeCycle } from "../consult/cycle/report.js";
import { callText, type ToolContext, type ToolResult } from "./tool.js";

export function cycleResult(
  cycle: Cycle,
  call: ToolContext<"consultations" | "cycles">,
  body = describeCycle(cycle, call),
): ToolResult {
  const waiting = cycle.running && `To wait: ${callText("consult_status", { run_id: cycle.id })}`;
  return {
    facts: { run_id: cycle.id, job_id: cycle.running?.jobId, status: cycle.state },
    body: lines(body, waiting),
  };
}

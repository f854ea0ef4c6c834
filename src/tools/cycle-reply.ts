import { lines } from "../base/wording.js";
import type { Cycle } from "../consult/cycle/cycle.js";
import { describeCycle } from "../consult/cycle/report.js";
import { type Call, callText, type Reply } from "./tool.js";

export function cycleReply(
  cycle: Cycle,
  call: Call<"consultations" | "cycles">,
  body = describeCycle(cycle, call),
): Reply {
  const waiting = cycle.running && `To wait: ${callText("consult_status", { run_id: cycle.id })}`;
  return {
    fields: { run_id: cycle.id, job_id: cycle.running?.jobId, status: cycle.state },
    body: lines(body, waiting),
  };
}

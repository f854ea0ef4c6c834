import * as z from "zod";
import { isInside, pathFrom, realPath } from "../base/paths.js";
import { firstLine, lines, listSome } from "../base/wording.js";
import type { RunningJob } from "../jobs/job.js";
import type { Approvals, Question } from "../policy/approvals.js";
import type { Door } from "../policy/audit.js";
import { isInternalName, isSecretName } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import type { ServerRequest } from "./protocol.js";
import { pathsOf, type Steps, withoutShell } from "./steps.js";

/** A request by Codex to leave its sandbox. */
export interface Escalation extends Pick<Question, "action" | "detail"> {
  /** In Codex's own words. */
  reason?: string | null;
  /** The files that a patch would write. */
  paths?: string[];
}

const toolApproval = z.object({ codex_approval_kind: z.literal("mcp_tool_call"), tool_params: z.unknown().optional() });

/** The result to send for one of Codex's requests, or undefined for a kind that Trestle does not serve. */
export async function answerRequest(
  { method, params }: ServerRequest,
  steps: Steps,
  isAllowed: (escalation: Escalation) => Promise<boolean>,
): Promise<object | undefined> {
  const decide = async (escalation: Escalation) => ((await isAllowed(escalation)) ? "accept" : "decline");
  if (method === "item/commandExecution/requestApproval") {
    const { cwd, reason, networkApprovalContext: network } = params;
    const command = withoutShell(params.command ?? "");
    const action = network
      ? `Let Codex reach ${network.host}${command && ` with: ${command}`}`
      : `Let Codex run, outside the sandbox${cwd ? ` in ${cwd}` : ""}: ${command}`;
    return { decision: await decide({ action, reason }) };
  }
  if (method === "item/fileChange/requestApproval") {
    const { changes = [] } = steps.patches.get(params.itemId) ?? {};
    const paths = pathsOf(changes).map((path) => realPath(path));
    const detail = lines(...changes.map(({ path, kind, diff }) => `${kind.type} ${path}\n${diff}`));
    const action = `Let Codex write ${listSome(paths, 20)}`;
    return { decision: paths.length > 0 ? await decide({ action, detail, paths, reason: params.reason }) : "decline" };
  }
  if (method === "mcpServer/elicitation/request") {
    // A server's own question would need a form, which nobody is there to fill in.
    const call = toolApproval.safeParse(params._meta).data;
    if (!call || !("message" in params)) return { action: "decline", content: null };
    const detail = JSON.stringify(call.tool_params ?? {}, undefined, 2);
    const action = `Let Codex call a tool of the MCP server ${params.serverName}`;
    return { action: await decide({ action, detail, reason: params.message }), content: {} };
  }
  return method === "item/permissions/requestApproval" ? { permissions: {}, scope: "turn" } : undefined;
}

/** Puts Codex's request to the owner, and holds the job in `waiting_approval` until there is an answer or it lapses. */
export async function askOwner(
  approvals: Approvals,
  { job, folder, door }: { job: RunningJob; folder: Project; door: Door },
  { action, detail, reason, paths = [] }: Escalation,
  ended: AbortSignal,
): Promise<boolean> {
  const isPrivate = (path: string) =>
    isInside(path, folder.root)
      ? folder.files.isPrivate(pathFrom(folder.root, path))
      : isSecretName(path) || isInternalName(path);
  if (ended.aborted || paths.some(isPrivate)) return false;

  // `resume_call` on this approval runs job_status, which is how a caller waits for the answer and then for the job.
  const asker = { project: (folder.origin ?? folder).root, door, tool: "job_status", arguments: { job_id: job.id } };
  const why = `Codex asks to leave its sandbox in ${job.id}${reason ? `, and says: "${firstLine(reason, 300)}"` : ""}`;
  const { id } = approvals.ask(asker, { action, detail, reason: why });
  job.update({ status: "waiting_approval", approvalId: id });
  await approvals.waitFor(id, Number.POSITIVE_INFINITY, AbortSignal.any([ended, job.signal]));
  const approved = !job.signal.aborted && !ended.aborted && approvals.spend(id);
  if (!approved) approvals.close(id);
  job.update({ status: "running", approvalId: null });
  return approved;
}

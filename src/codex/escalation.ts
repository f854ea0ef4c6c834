import { isInside, pathFrom, realPath } from "../base/paths.js";
import { firstLine, lines, listSome } from "../base/wording.js";
import type { RunningJob } from "../jobs/job.js";
import type { Approvals, Question } from "../policy/approvals.js";
import type { Door } from "../policy/audit.js";
import { isInternalName, isSecretName } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import type { Escalation } from "./turn.js";

export function pathsOf(escalation: Escalation): string[] {
  if (escalation.kind === "command") return [];
  const paths = escalation.changes.flatMap(({ path, kind }) =>
    [path, (kind.type === "update" && kind.move_path) || []].flat(),
  );
  return paths.map((path) => realPath(path));
}

/** Puts Codex's request to the owner, and holds the job in `waiting_approval` until there is an answer or it lapses. */
export async function askOwner(
  approvals: Approvals,
  asking: { job: RunningJob; folder: Project; door: Door },
  escalation: Escalation,
  ended: AbortSignal,
): Promise<boolean> {
  const { job, folder, door } = asking;
  const isPrivate = (path: string) =>
    isInside(path, folder.root)
      ? folder.files.isPrivate(pathFrom(folder.root, path))
      : isSecretName(path) || isInternalName(path);
  const paths = pathsOf(escalation);
  if (escalation.kind === "files" && (paths.length === 0 || paths.some(isPrivate))) return false;

  // `resume_call` on this approval runs job_status, which is how a caller waits for the answer and then for the job.
  const asker = { project: (folder.origin ?? folder).root, door, tool: "job_status", arguments: { job_id: job.id } };
  const { id } = approvals.ask(asker, questionOf(escalation));
  job.update({ status: "waiting_approval", approvalId: id });
  await approvals.waitFor(id, Number.POSITIVE_INFINITY, AbortSignal.any([ended, job.signal]));
  const approved = !job.signal.aborted && approvals.spend(id);
  if (!approved) approvals.close(id);
  if (!ended.aborted) job.update({ status: "running", approvalId: null });
  return approved;
}

function questionOf(escalation: Escalation): Question {
  const reason = `Codex asks to leave its sandbox${escalation.reason ? `, and says: "${firstLine(escalation.reason, 300)}"` : ""}`;
  if (escalation.kind === "files") {
    const detail = lines(...escalation.changes.map(({ path, kind, diff }) => `${kind.type} ${path}\n${diff}`));
    return { action: `Let Codex write ${listSome(pathsOf(escalation), 20)}`, reason, detail };
  }
  const { command, cwd, host } = escalation;
  const action = host
    ? `Let Codex reach ${host} with: ${command}`
    : `Let Codex run, outside the sandbox${cwd ? ` in ${cwd}` : ""}: ${command}`;
  return { action, reason };
}

// What a request for a rollback means: a moment to return to, or steps to take back.

import { TrestleError } from "../base/errors.js";
import type { Checkpoints, Moment } from "../history/checkpoints.js";
import { OWNER, type Step, type Steps } from "../history/steps.js";
import type { Project } from "../policy/project.js";

/** While a command runs for longer than this, as a server does, most changes are the owner's and not its own. */
const LONG_COMMAND_MS = 2 * 60_000;

export interface RollbackRequest {
  /** A checkpoint to return to, or a step to return to the start of. */
  id?: string;
  /** One step to take back, while later ones stay. */
  step?: string;
  files?: readonly string[];
}

export type Goal = { moment: Moment } | { steps: Step[]; leftOut: Step[]; since?: Moment };

export function goalOf(
  { checkpoints, steps }: { checkpoints: Checkpoints; steps: Steps },
  project: Project,
  { id, step, files }: RollbackRequest,
): Goal {
  const { root } = project;
  if (id && step) throw new TrestleError("invalid_arguments", "id and step cannot be combined.", "Give one of them.");
  if (step?.startsWith("cp_"))
    throw new TrestleError("invalid_arguments", `${step} is a checkpoint.`, "Give it as id.");
  if (id) return { moment: checkpoints.find(project, id) };
  if (step) return { steps: [steps.find(root, step)], leftOut: [] };

  const workAfter = (position = 0) =>
    steps.after(root, position).filter(({ kind }) => !["plan", "outside", "saved"].includes(kind));
  let { session = "" } = project;
  if (session === OWNER) {
    // The owner has no chat, and means whoever worked last. If nobody has since the latest checkpoint, that is meant.
    const latest = checkpoints.list(root).find(({ aside }) => !aside);
    const isPartial = ({ kind, checkpointId }: Step) => kind === "rollback" && !checkpointId;
    const last = workAfter(latest?.position).find((each) => !isPartial(each));
    if (latest?.tree && !last) return { moment: latest };
    session = last?.session ?? OWNER;
  }
  const since = checkpoints.ofSession({ root, session }, "latest");
  const own = workAfter(since?.position).filter((each) => each.session === session);
  if (!since && own.length === 0) {
    const next = "checkpoints lists the steps of all sessions.";
    throw new TrestleError("not_found", "This session has changed nothing yet.", next);
  }
  const isLong = ({ kind, startedAt, endedAt }: Step) =>
    !files?.length && kind === "command" && (endedAt ?? Date.now()) - startedAt > LONG_COMMAND_MS;
  return { steps: own.filter((each) => !isLong(each)), leftOut: own.filter(isLong), since };
}

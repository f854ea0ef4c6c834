import { join } from "node:path";
import { askUser, asTrestleError, TrestleError } from "../base/errors.js";
import { digest } from "../base/ids.js";
import { byName } from "../base/paths.js";
import { listSome } from "../base/wording.js";
import type { Diff } from "../git/diff.js";
import { listPaths } from "../git/git.js";
import type { IndexRestoration } from "../history/indexes.js";
import type { JobSteps } from "../history/job-steps.js";
import type { Shadow } from "../history/shadow.js";
import type { Shadows } from "../history/shadows.js";
import { type Change, permissionsOf } from "../history/version.js";
import type { Project } from "../policy/project.js";
import type { Editor } from "./editor.js";
import type { Stamp, Write } from "./journal.js";
import { type Goal, goalOf, type RollbackRequest } from "./rollback-goal.js";
import { inTheWay, obstacle, openForWriting, Present } from "./rollback-present.js";
import { databaseOf, returnTo, revert, type TargetServices, type Targets } from "./rollback-targets.js";

export type { Goal, RollbackRequest };

export interface RollbackPlan extends Omit<Targets, "versions"> {
  goal: Goal;
  /** From the files as they are, which are saved already, to what they become. */
  changes: Change[];
  stamps: Map<string, Stamp>;
  /** Files that stay as they are, because a running program would go on writing to the replaced file. */
  inUse: string[];
  indexes: (IndexRestoration & { place: string })[];
  /** Equal for two plans only if they end at the same files and, but for ignored ones, start from the same. */
  digest: string;
}

export interface Rollback {
  plan: RollbackPlan;
  /** What undoes it, unless there was nothing to do. */
  undo?: { stepId: string; checkpointId?: string };
  /** Why git would not take an index back, by the repository's place. The files are restored all the same. */
  refusals: Map<string, string>;
}

export function changesNothing({ changes, indexes }: RollbackPlan): boolean {
  return changes.length === 0 && indexes.every(({ outcome }) => outcome !== "differs");
}

export class Rollbacks {
  constructor(private readonly services: TargetServices & { shadows: Shadows; jobSteps: JobSteps; editor: Editor }) {}

  /** What the request would do. It changes no file. */
  async plan(project: Project, request: RollbackRequest): Promise<RollbackPlan> {
    const { services } = this;
    const { files = [] } = request;
    await services.jobSteps.recover(project);
    const shadow = await services.shadows.withLock(project, async (created) => created);
    const goal = goalOf(services, project, request);
    const present = new Present(project, shadow);
    const { versions, ...remarks } =
      "moment" in goal
        ? await returnTo(services, project, shadow, goal.moment, files)
        : await revert(services, project, shadow, goal.steps, files, present);

    const blocking = await inTheWay(project, versions);
    // A file that someone else made is never removed to take back a step.
    if (blocking[0] && "steps" in goal) throw obstacle(blocking[0], "it was made since");
    const secret = blocking.find((path) => project.files.isPrivate(path) || project.files.isPrivate(`${path}/`));
    if (secret) throw obstacle(secret, "it is private");
    for (const path of blocking) versions.set(path, undefined);
    await present.save(versions.keys());
    const wanted = [...versions]
      .map(([path, after]) => ({ path, before: present.versions.get(path), after }))
      .filter(({ before, after }) => before !== after)
      .sort((a, b) => byName(a.path, b.path));

    const open = new Set([...(await openForWriting(project))].map(databaseOf));
    const isInUse = ({ path }: Change) => open.has(databaseOf(path));
    const [changes, inUse] = [wanted.filter((change) => !isInUse(change)), wanted.filter(isInUse).map(pathOf)];
    if (inUse.length > 0 && (files.length > 0 || changes.length === 0)) {
      const cause = `A running program has ${listPaths(inUse, 10)} open for writing. Nothing was changed.`;
      throw new TrestleError("busy", cause, askUser("stop that program, then roll back again."));
    }

    const changed = new Set(changes.map(pathOf));
    const uncertain = remarks.uncertain.filter((path) => changed.has(path));
    const indexes = files.length > 0 ? [] : await this.compareIndexes(project, shadow, goal);
    // An ignored file may change all the time, as a cache does, and no approval would then last until it is used.
    const ignored = await services.snapshots.ignoredAmong(project, changes);
    const compared = changes.map((change) => (ignored.has(change.path) ? [change.path, change.after] : change));
    const { stamps } = present;
    return {
      ...remarks,
      goal,
      changes,
      stamps,
      inUse,
      uncertain,
      indexes,
      digest: digest(JSON.stringify([compared, indexes])),
    };
  }

  /** What the plan would change, or `forward`, what it would take back. */
  diff(project: Project, { changes }: RollbackPlan, direction: "back" | "forward"): Promise<Diff> {
    const reversed = () => changes.map(({ path, before, after }) => ({ path, before: after, after: before }));
    return this.services.snapshots.diff(project, direction === "back" ? changes : reversed());
  }

  /** `approved` is the digest of the only plan that may be carried out. */
  async apply(project: Project, request: RollbackRequest, approved?: string): Promise<Rollback> {
    const { editor, jobSteps, shadows } = this.services;
    await jobSteps.waitForWriters(project);
    return editor.exclusively(project, async () => {
      const plan = await this.plan(project, request);
      const refusals = new Map<string, string>();
      if (changesNothing(plan)) return { plan, refusals };
      if (approved !== undefined && approved !== plan.digest) {
        throw new TrestleError("stale_edit", "The project has changed since this was approved.", "Ask for it again.");
      }
      const isWhole = !request.step && !request.files?.length;
      const undo = await shadows.withLock(project, (shadow) => this.write(project, shadow, plan, isWhole));
      for (const index of plan.indexes) {
        if (index.outcome !== "differs") continue;
        await index.restore().catch((error) => refusals.set(index.place, asTrestleError(error).reason));
      }
      return { plan, undo, refusals };
    });
  }

  private async write(
    project: Project,
    shadow: Shadow,
    plan: RollbackPlan,
    isWhole: boolean,
  ): Promise<Rollback["undo"]> {
    const { editor, jobSteps, checkpoints, snapshots } = this.services;
    // A job begins under this lock, so none can begin from here on.
    jobSteps.refuseWriters(project);
    const { goal, changes } = plan;
    // This fails if a pruning has dropped what the plan saved.
    await shadow.treeOf(changes.map(({ path, before }) => [path, before]));
    const ids = "steps" in goal ? goal.steps.map(({ id }) => id) : [];
    const label = "moment" in goal ? `rolling back to ${goal.moment.id}` : `taking back ${listSome(ids, 3)}`;
    const needsTree = plan.indexes.some(({ outcome }) => outcome === "differs");
    const checkpoint = needsTree
      ? await checkpoints.add(project, shadow, await snapshots.take(project, shadow), `Before ${label}`)
      : isWhole && checkpoints.mark(project, `Before ${label}`);
    const checkpointId = checkpoint ? checkpoint.id : undefined;
    return shadow.withScratch(async (scratch) => {
      const writes = await writesOf(project, plan, shadow, scratch);
      const step = await editor.write(project, { kind: "rollback", label, checkpointId }, changes, writes);
      return { stepId: step.id, checkpointId };
    });
  }

  /** Of all steps, only a rollback changes what is staged, so only taking one back brings an index back. */
  private async compareIndexes(project: Project, shadow: Shadow, goal: Goal): Promise<RollbackPlan["indexes"]> {
    const { checkpoints } = this.services;
    const undone = "steps" in goal ? goal.steps.findLast(({ kind }) => kind === "rollback")?.checkpointId : undefined;
    const moment = "moment" in goal ? goal.moment : checkpoints.list(project.root).find(({ id }) => id === undone);
    return moment ? checkpoints.compareIndexes(project, shadow, moment) : [];
  }
}

const pathOf = ({ path }: Change) => path;

async function writesOf(project: Project, { changes, stamps }: RollbackPlan, shadow: Shadow, scratch: string) {
  // Hard links have one stamp. Those that get the same version share a copy, and so stay links.
  const keyOf = ({ path, after }: Change) => `${stamps.get(path) ?? path} ${after}`;
  const versions = new Map(changes.flatMap((change) => (change.after ? [[keyOf(change), change.after]] : [])));
  const extracted = await shadow.extract([...versions.values()], scratch);
  const copies = new Map([...versions.keys()].map((key, index) => [key, extracted[index]]));
  return changes.map((change): Write => {
    const [copyOf, mode] = [copies.get(keyOf(change)), change.after ? permissionsOf(change.after) : undefined];
    const expected = stamps.get(change.path) ?? null;
    return { path: join(project.root, change.path), expected, mode, content: copyOf ? { copyOf } : undefined };
  });
}

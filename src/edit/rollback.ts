import { readdirSync } from "node:fs";
import { join } from "node:path";
import { askUser, asTrestleError, TrestleError } from "../base/errors.js";
import { isReadable, realEntries } from "../base/files.js";
import { digest } from "../base/ids.js";
import { forEachPaced } from "../base/pacing.js";
import { byName, foldersOver } from "../base/paths.js";
import { listSome } from "../base/wording.js";
import type { Diff } from "../git/diff.js";
import { shownPath } from "../git/git.js";
import type { Moment } from "../history/checkpoints.js";
import { compareIndex, type IndexRestoration } from "../history/indexes.js";
import type { JobSteps } from "../history/job-steps.js";
import type { Shadow } from "../history/shadow.js";
import type { Shadows } from "../history/shadows.js";
import { saveFiles } from "../history/state.js";
import { OWNER, type Step } from "../history/steps.js";
import { type Change, permissionsOf, type Version } from "../history/version.js";
import type { Project } from "../policy/project.js";
import type { Editor } from "./editor.js";
import { type Stamp, stampOf } from "./journal.js";
import { pathFilter, returnTo, revert, type TargetServices, type Targets } from "./rollback-targets.js";

/** While a command runs for longer than this, as a server does, most changes are the owner's and not its own. */
const LONG_COMMAND_MS = 2 * 60_000;

export interface RollbackRequest {
  /** A checkpoint to return to, or a step to return to the start of. */
  id?: string;
  /** One step to take back, while later ones stay. */
  step?: string;
  files?: readonly string[];
}

/** The moment that is returned to, or the steps that are taken back. */
export type Goal = { moment: Moment } | { steps: Step[]; leftOut: Step[]; since?: Moment };

export interface RollbackPlan extends Omit<Targets, "versions"> {
  goal: Goal;
  /** From the files as they are, which are saved already, to what they become. */
  changes: Change[];
  stamps: Map<string, Stamp>;
  indexes: (IndexRestoration & { place: string })[];
  /** Equal for two plans only if they start from the same files and end at the same. */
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
    await this.services.jobSteps.recover(project);
    const { shadows, steps } = this.services;
    const shadow = shadows.of(project);
    await shadows.withLock(project, async () => {});
    const goal = this.goalOf(project, request);
    const isNamed = request.files?.length ? pathFilter(project, request.files) : undefined;
    const present = new Present(project, shadow);
    let targets: Targets;
    if ("moment" in goal) targets = await returnTo(this.services, project, shadow, goal.moment, isNamed);
    else {
      const ids = new Set(goal.steps.map(({ id }) => id));
      const all = steps.changesAfter(
        project.root,
        Math.min(...goal.steps.map((step) => steps.positionBefore(step)), 2 ** 53),
      );
      const chosen = all.filter(({ step, path }) => ids.has(step.id) && (isNamed?.(path) ?? true));
      if (isNamed && chosen.length === 0)
        throw noneChanged(
          request,
          all.filter(({ step }) => ids.has(step.id)),
        );
      await present.save(chosen.map(({ path }) => path));
      targets = await revert(shadow, chosen, present.versions);
    }

    const { versions, ...remarks } = targets;
    const blocking = await inTheWay(project, versions);
    // A file that someone else made is never removed to take back a step.
    if (blocking[0] && !("moment" in goal)) throw obstacle(blocking[0], "it was made since");
    const secret = blocking.find((path) => project.files.isPrivate(path) || project.files.isPrivate(`${path}/`));
    if (secret) throw obstacle(secret, "it is private");
    for (const path of blocking) versions.set(path, undefined);
    await present.save([...versions.keys()]);
    const changes = [...versions]
      .map(([path, after]) => ({ path, before: present.versions.get(path), after }))
      .filter(({ before, after }) => before !== after)
      .sort((a, b) => byName(a.path, b.path));
    const changed = new Set(changes.map(({ path }) => path));
    const indexes = isNamed ? [] : await this.compareIndexes(project, shadow, goal);
    return {
      ...{ ...remarks, goal, changes, indexes, stamps: present.stamps },
      uncertain: remarks.uncertain.filter((path) => changed.has(path)),
      digest: digest(JSON.stringify([changes, indexes])),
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
        await index.restore().catch((error) => refusals.set(index.place, asTrestleError(error).message));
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
    const { goal, changes, stamps } = plan;
    const label =
      "moment" in goal
        ? `rolling back to ${goal.moment.id}`
        : `taking back ${listSome(
            goal.steps.map(({ id }) => id),
            3,
          )}`;
    const needsTree = plan.indexes.some(({ outcome }) => outcome === "differs");
    const checkpoint = needsTree
      ? await checkpoints.add(project, shadow, await snapshots.take(project, shadow), `Before ${label}`)
      : isWhole && checkpoints.mark(project, `Before ${label}`);
    const checkpointId = checkpoint ? checkpoint.id : undefined;
    return shadow.withScratch(async (scratch) => {
      const copies = (
        await shadow.extract(
          changes.flatMap(({ after }) => after ?? []),
          scratch,
        )
      ).values();
      const writes = changes.map(({ path, after }) => ({
        path: join(project.root, path),
        expected: stamps.get(path) ?? null,
        ...(after && { mode: permissionsOf(after), content: { copyOf: copies.next().value ?? "" } }),
      }));
      const step = await editor.write(project, { kind: "rollback", label, checkpointId }, changes, writes);
      return { stepId: step.id, checkpointId };
    });
  }

  private goalOf(project: Project, { id, step, files }: RollbackRequest): Goal {
    const { checkpoints, steps } = this.services;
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
      throw new TrestleError(
        "not_found",
        "This session has changed nothing yet.",
        "checkpoints lists the steps of all sessions.",
      );
    }
    const isLong = ({ kind, startedAt, endedAt }: Step) =>
      !files?.length && kind === "command" && (endedAt ?? Date.now()) - startedAt > LONG_COMMAND_MS;
    return { steps: own.filter((each) => !isLong(each)), leftOut: own.filter(isLong), since };
  }

  /** Of all steps, only a rollback changes what is staged, so only taking one back brings an index back. */
  private async compareIndexes(project: Project, shadow: Shadow, goal: Goal): Promise<RollbackPlan["indexes"]> {
    const { checkpoints } = this.services;
    const undone = "steps" in goal ? goal.steps.findLast(({ kind }) => kind === "rollback")?.checkpointId : undefined;
    const moment = "moment" in goal ? goal.moment : checkpoints.list(project.root).find(({ id }) => id === undone);
    const indexes = moment ? await checkpoints.indexesOf(project, moment) : [];
    return Promise.all(
      indexes.map(async ({ repository, saved }) => ({
        place: saved.place,
        ...(await compareIndex(repository, shadow, saved)),
      })),
    );
  }
}

/** The files that a rollback would replace. Each is stamped before it is saved, so a later change stops the batch. */
class Present {
  readonly stamps = new Map<string, Stamp>();
  readonly versions = new Map<string, Version>();

  constructor(
    private readonly project: Project,
    private readonly shadow: Shadow,
  ) {}

  async save(paths: readonly string[]): Promise<void> {
    const { root } = this.project;
    const look = realEntries(root);
    const fresh = new Set(paths.filter((path) => !this.stamps.has(path)));
    await forEachPaced(fresh, (path) => {
      const stats = look(path);
      const isSavable = stats
        ? stats.isDirectory() || stats.isSymbolicLink() || (stats.isFile() && isReadable(join(root, path)))
        : !path.includes("\uFFFD");
      if (!isSavable) throw obstacle(path, "it is unreadable or no ordinary file, so it cannot be saved first");
      this.stamps.set(path, stats ? stampOf(join(root, path)) : null);
    });
    for (const [path, version] of await saveFiles(this.shadow, root, fresh)) this.versions.set(path, version);
  }
}

/** The files in a folder that must become a file, and those that stand where a folder must, unless they go anyway. */
async function inTheWay(project: Project, versions: Targets["versions"]): Promise<string[]> {
  const look = realEntries(project.root);
  const within = (path: string): string[] =>
    look(path)?.isDirectory() && !project.files.isPrivate(`${path}/`)
      ? readdirSync(join(project.root, path)).flatMap((name) => within(`${path}/${name}`))
      : [path];
  const found: string[][] = [];
  await forEachPaced(versions, ([path, version]) => {
    const stats = version && look(path);
    if (stats) found.push(stats.isDirectory() ? within(path) : []);
    else if (version) found.push(foldersOver(path).filter((folder) => look(folder)?.isDirectory() === false));
  });
  return [...new Set(found.flat())].filter((path) => !versions.has(path) || versions.get(path));
}

function obstacle(path: string, why: string): TrestleError {
  const cause = `${shownPath(path)} is in the way: ${why}. Nothing was changed.`;
  return new TrestleError("conflict", cause, askUser("move it away, then roll back again."));
}

function noneChanged({ files = [] }: RollbackRequest, changes: readonly Change[]): TrestleError {
  const paths = [...new Set(changes.map(({ path }) => shownPath(path)))];
  const next = paths.length > 0 ? `It changed: ${listSome(paths, 20)}.` : "Give a checkpoint or a step as well.";
  return new TrestleError("not_found", `The work to take back changed no file that matches ${files.join(", ")}.`, next);
}

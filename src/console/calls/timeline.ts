import { asTrestleError } from "../../base/errors.js";
import { type FileDiff, unshown } from "../../git/diff.js";
import { summaryLine, wholeDiff } from "../../git/diff-text.js";
import { IGNORED } from "../../history/snapshots.js";
import type { Step } from "../../history/steps.js";
import { type Change, netChanges } from "../../history/version.js";
import { openProject } from "../../owner/projects.js";
import type { Services } from "../../tools/services.js";
import type { ChangedFile, Handlers, TimelineRow } from "../contract.js";
import { TimelineRows } from "../timeline-rows.js";
import { recoverKilledJobs, worktreeState } from "./job-standing.js";

const MOST_COUNTED = 2000;
const TOO_LARGE = "the whole diff is too large to show";

export function timelineCalls(services: Services): Pick<Handlers, "timelineSize" | "timeline" | "step"> {
  const { store, steps, snapshots, jobs } = services;
  const rows = new TimelineRows(store);

  // A step may have changed a hundred thousand files, and its row is asked for again and again.
  const counted = new Map<string, number>();
  const withCount = (step: Step) => {
    const key = `${step.id} ${step.endedAt}`;
    if (counted.size > MOST_COUNTED) counted.clear();
    const files = counted.get(key) ?? netChanges(steps.changesOf(step)).length;
    counted.set(key, files);
    return { id: step.id, files };
  };
  const effectsOf = (project: string | null, made: string | null): Pick<TimelineRow, "steps" | "worktree"> => {
    const own = made ? steps.named(made).filter((step) => step.project === project && step.endedAt) : [];
    const job = made ? jobs.find(made) : undefined;
    return {
      steps: own.map(withCount).filter(({ files }) => files > 0),
      worktree: job && worktreeState(services, job),
    };
  };

  return {
    async timelineSize(filter) {
      await recoverKilledJobs(services);
      return rows.size(filter);
    },
    timeline: ({ latest, offset, limit, ...filter }) =>
      rows.page(filter, latest, offset, limit).map((row) => ({ ...row, ...effectsOf(row.project, row.made) })),
    async step({ project: root, id, path }) {
      const project = await openProject(services, root);
      const all = netChanges(steps.changesOf(steps.find(root, id)));
      const changes = path === undefined ? all : all.filter((change) => change.path === path);
      const { files, withheld } = await snapshots.diff(project, changes, 3, path !== undefined).catch((error) => {
        if (asTrestleError(error).code !== "over_limit" || path !== undefined) throw error;
        const open = changes.filter((change) => !project.files.isPrivate(change.path));
        return { files: open.map(onlyNamed), withheld: changes.length - open.length };
      });
      return { files: files.map(changedFile), withheld };
    },
  };
}

function onlyNamed({ path, before, after }: Change): FileDiff {
  return unshown(path, before ? (after ? "modified" : "deleted") : "added", TOO_LARGE);
}

function changedFile(file: FileDiff): ChangedFile {
  return {
    paths: file.from ? [file.path, file.from] : [file.path],
    summary: summaryLine(file),
    lines: wholeDiff({ files: [file] }).files[0],
    isLeftOut: file.remark === IGNORED || file.remark === TOO_LARGE,
  };
}

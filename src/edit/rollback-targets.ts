// What each file is to become in a rollback: as it was at a moment, or without the changes of some steps.

import { isAbsolute, posix } from "node:path";
import picomatch from "picomatch";
import { TrestleError } from "../base/errors.js";
import { foldersOver, pathFrom, toPosix } from "../base/paths.js";
import type { Checkpoints, Moment } from "../history/checkpoints.js";
import { sparseChanges } from "../history/indexes.js";
import type { Shadow } from "../history/shadow.js";
import type { Snapshots } from "../history/snapshots.js";
import type { StepChange, Steps } from "../history/steps.js";
import { byPath, type Change, UNSAVED, type Version } from "../history/version.js";
import { PLAN_FOLDER } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { type Conflict, describeConflicts, mergeVersions } from "./three-way.js";

export interface Targets {
  /** No version means that the file is removed. */
  versions: Map<string, Version | undefined>;
  /** Files that stay as they are, because what they were before is not saved. */
  notSaved: string[];
  /** Files with changes that are not the steps', and that stay. */
  kept: string[];
  /** Files that changed while a command ran, which a save by the owner may have done. */
  uncertain: string[];
}

export interface TargetServices {
  checkpoints: Checkpoints;
  snapshots: Snapshots;
  steps: Steps;
}

/** Each pattern is a file, a folder or a glob. A name such as `app/[id]/page.tsx` also means itself. */
export function pathFilter({ root }: Project, patterns: readonly string[]): (path: string) => boolean {
  const plain = patterns.map((each) => posix.normalize(isAbsolute(each) ? pathFrom(root, each) : toPosix(each)));
  const literal = new Set(plain.map((each) => each.replace(/\/$/, "")));
  if (literal.size === 0 || literal.has(".")) return () => true;
  // A glob with no folder in it, such as `*.ts`, matches at any depth.
  const globs = [...literal]
    .filter((each) => /[*?{]/.test(each))
    .map((each) => (each.includes("/") ? each : `**/${each}`));
  const matches = globs.length > 0 ? picomatch(globs, { dot: true, nonegate: true }) : () => false;
  return (path) => [path, ...foldersOver(path)].some((each) => literal.has(each) || matches(each));
}

/** Takes `changes` out of the files as they are now, newest first. It throws if a later change is in the way. */
export async function revert(
  shadow: Shadow,
  changes: readonly Change[],
  present: ReadonlyMap<string, Version>,
): Promise<Targets> {
  const targets: Targets = { versions: new Map(), notSaved: [], kept: [], uncertain: [] };
  const conflicts: Conflict[] = [];
  for (const [path, all] of byPath(changes)) {
    let version = present.get(path);
    let isLost = false;
    while (all.length > 0 && conflicts.at(-1)?.path !== path) {
      // A job's change is recorded when the job ends, which may be after that of a later step.
      const next = all.findLastIndex((each) => each.after === version);
      const { before, after } = all.splice(next, 1)[0] ?? {};
      isLost = before === UNSAVED;
      if (isLost) continue;
      const merged = await mergeVersions(shadow, after === UNSAVED ? version : after, version, before);
      if ("cause" in merged) conflicts.push({ path, ...merged });
      else version = merged.version;
    }
    if (isLost) targets.notSaved.push(path);
    targets.versions.set(path, version);
  }
  targets.uncertain = [...new Set(changes.filter((change) => change.uncertain).map(({ path }) => path))];
  if (conflicts.length === 0) return targets;
  throw new TrestleError(
    "conflict",
    `Later changes overlap what would be taken back, so nothing was changed.\n${describeConflicts(conflicts)}`,
    "Take back the later step first, leave these out with files, or give a step as id to get the files as they were before it.",
  );
}

/** `isNamed` is given if the caller named files. Only those are then returned, and without exception. */
export async function returnTo(
  { checkpoints, snapshots, steps }: TargetServices,
  project: Project,
  shadow: Shadow,
  moment: Moment,
  isNamed?: (path: string) => boolean,
): Promise<Targets> {
  const since = await checkpoints.changesSince(project, moment);
  const changes = since.changes.filter(({ path }) => isNamed?.(path) ?? true);
  const later = steps.changesAfter(project.root, moment.position);
  const byStep = new Set(later.filter(({ step }) => !["plan", "outside"].includes(step.kind)).map(({ path }) => path));
  const sparse = new Set<string>();
  for (const { repository, saved } of await checkpoints.indexesOf(project, moment)) {
    for (const path of await sparseChanges(repository, shadow, saved)) sparse.add(path);
  }
  // A file that git has checked out, or left out, since then is as it was unless a step has changed it.
  const ofPath = byPath(later);
  const settled = ({ path, before, after }: Change): Change => {
    const [first] = ofPath.get(path) ?? [];
    return { path, after, before: !sparse.has(path) || (before && after) ? before : first ? first.before : after };
  };

  const isPlan = (path: string) => path.startsWith(`${PLAN_FOLDER}/`);
  const isLeft = (path: string) => !byStep.has(path) && (project.files.isPrivate(path) || (!isNamed && isPlan(path)));
  const wanted = changes.map(settled).filter(({ path, before, after }) => before !== after && !isLeft(path));
  const known = wanted.filter(({ before }) => before !== UNSAVED);
  const versions = new Map(known.map(({ path, before }) => [path, before]));
  const notSaved = [...wanted.filter(({ before }) => before === UNSAVED).map(({ path }) => path), ...since.unsaved];
  if (isNamed) return { versions, notSaved: notSaved.filter(isNamed), kept: [], uncertain: [] };

  // A new ignored file that no step made is the owner's. A database must not be left with a later journal, though.
  const isJournal = (path: string) => versions.get(path.replace(/-(?:wal|shm|journal)$/, ""));
  const added = known.filter(({ path, before }) => !before && !byStep.has(path) && !isJournal(path));
  const kept = [...(await snapshots.ignoredAmong(project, added))];
  for (const path of kept) versions.delete(path);
  return {
    versions,
    notSaved,
    kept: [...kept, ...(await keepOutside(shadow, later, versions))],
    uncertain: [],
  };
}

/** Going back to the start of a job is not meant to take back what someone else saved while it ran. */
async function keepOutside(shadow: Shadow, later: StepChange[], versions: Targets["versions"]) {
  const jobId = later[0]?.step.jobId;
  const kept = new Set<string>();
  for (const { path, before, after, step } of later) {
    if (step.kind !== "outside" || step.jobId !== jobId || !versions.has(path) || [before, after].includes(UNSAVED))
      continue;
    const merged = await mergeVersions(shadow, before, versions.get(path), after);
    if ("cause" in merged) continue;
    versions.set(path, merged.version);
    kept.add(path);
  }
  return kept;
}

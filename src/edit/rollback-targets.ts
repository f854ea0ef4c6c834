// What each file is to become in a rollback: as it was at a moment, or without the changes of some steps.

import { isAbsolute, join, posix, resolve } from "node:path";
import picomatch from "picomatch";
import { TrestleError } from "../base/errors.js";
import { filterPaced } from "../base/pacing.js";
import { entryAt, foldersOver, pathFrom, toPosix } from "../base/paths.js";
import { cleaned } from "../base/typed-paths.js";
import { listPaths } from "../git/git.js";
import type { Checkpoints, Moment } from "../history/checkpoints.js";
import { sparseChanges } from "../history/indexes.js";
import type { Shadow } from "../history/shadow.js";
import type { Snapshots } from "../history/snapshots.js";
import type { Step, StepChange, Steps } from "../history/steps.js";
import { byPath, type Change, UNSAVED, type Version } from "../history/version.js";
import { PLAN_FOLDER } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import type { Present } from "./rollback-present.js";
import { type Conflict, describeConflicts, mergeVersions } from "./three-way.js";

export interface Targets {
  /** No version means that the file is removed. */
  versions: Map<string, Version | undefined>;
  /** Files that stay as they are, because what they were before is not saved. */
  notSaved: string[];
  /** Files that keep someone else's changes. */
  kept: string[];
  /** Ignored files that changed while a command ran and again since. They stay as they are. */
  changedAgain: string[];
  /** Files that changed while a command ran, which a save by the owner may have done. */
  uncertain: string[];
}

export interface TargetServices {
  checkpoints: Checkpoints;
  snapshots: Snapshots;
  steps: Steps;
}

const JOURNALS = ["-wal", "-shm", "-journal"];

/** A SQLite database and its journals are restored together or not at all: any mix of them is a damaged database. */
export function databaseOf(path: string): string {
  const suffix = JOURNALS.find((each) => path.endsWith(each));
  return suffix ? path.slice(0, -suffix.length) : path;
}

/** Each pattern is a file, a folder or a glob. A name such as `app/[id]/page.tsx` also means itself, and one among `known` only itself. */
function pathFilter(
  { root }: Project,
  patterns: readonly string[],
  known?: ReadonlyMap<string, unknown>,
): (path: string) => boolean {
  const isExact = (path: string) => known?.has(path) || entryAt(resolve(root, path));
  const meant = patterns.flatMap((each) => (isExact(each) ? each : [each, cleaned(each)]));
  const plain = meant.map((each) => posix.normalize(isAbsolute(each) ? pathFrom(root, each) : toPosix(each)));
  const literal = new Set(plain.map((each) => each.replace(/\/$/, "")));
  if (literal.size === 0 || literal.has(".")) return () => true;
  // A glob with no folder in it, such as `*.ts`, matches at any depth.
  const globs = [...literal]
    .filter((each) => /[*?{]/.test(each) && !known?.has(each))
    .map((each) => (each.includes("/") ? each : `**/${each}`));
  const matches = globs.length > 0 ? picomatch(globs, { dot: true, nonegate: true }) : () => false;
  return (path) => [path, databaseOf(path), ...foldersOver(path)].some((each) => literal.has(each) || matches(each));
}

/** Takes the steps' changes out of the files as they are now. It throws if a later change is in the way. */
export async function revert(
  { steps, snapshots }: TargetServices,
  project: Project,
  shadow: Shadow,
  chosen: readonly Step[],
  files: readonly string[],
  present: Present,
): Promise<Targets> {
  const ids = new Set(chosen.map(({ id }) => id));
  const position = Math.min(...chosen.map((step) => steps.positionBefore(step)), Number.MAX_SAFE_INTEGER);
  const all = byPath(steps.changesAfter(project.root, position).filter(({ step }) => ids.has(step.id)));
  const isNamed = pathFilter(project, files, all);
  const changes = new Map([...all].filter(([path]) => isNamed(path)));
  if (files.length > 0 && changes.size === 0) throw noneChanged(files, [...all.keys()]);
  await present.save(changes.keys());

  const versions: Targets["versions"] = new Map();
  const [notSaved, conflicts]: [string[], Conflict[]] = [[], []];
  for (const [path, ofFile] of changes) {
    const result = await revertFile(shadow, ofFile, present.versions.get(path));
    const isLater = (journal: string) =>
      !changes.has(journal) &&
      (entryAt(join(project.root, journal))?.ctimeMs ?? 0) > (ofFile.at(-1)?.step.endedAt ?? 0);
    if ("cause" in result) conflicts.push({ path, cause: result.cause });
    else if (ofFile[0]?.uncertain && JOURNALS.some((suffix) => isLater(path + suffix)))
      conflicts.push({ path, cause: "binary" });
    else versions.set(path, result.version);
    if ("isLost" in result && result.isLost) notSaved.push(path);
  }

  // A log or a database that the owner's own server keeps writing is in the step of every command that ran beside it.
  const isUncertain = (path: string) => changes.get(path)?.every(({ uncertain }) => uncertain);
  const doubtful = files.length > 0 ? [] : conflicts.filter(({ path }) => isUncertain(path));
  const live = new Set([...(await snapshots.ignoredAmong(project, doubtful))].map(databaseOf));
  const blocking = conflicts.filter(({ path }) => !live.has(databaseOf(path)));
  if (blocking.length > 0) {
    throw new TrestleError(
      "conflict",
      `Later changes overlap what would be taken back, so nothing was changed.\n${describeConflicts(blocking)}`,
      {
        model:
          "Take back the later step first, name only the other files in files, or give a step as id to get the files as they were before it.",
        owner: "Undo the later change first, undo only the other files, or roll back to a checkpoint.",
      },
    );
  }
  const paths = [...changes.keys()];
  const changedAgain = paths.filter((path) => live.has(databaseOf(path)));
  for (const path of changedAgain) versions.delete(path);
  const uncertain = paths.filter((path) => changes.get(path)?.some((change) => change.uncertain));
  return { versions, notSaved, kept: [], changedAgain, uncertain };
}

/** Takes one file's changes out of it, newest first. `isLost` says that what it was before them is not saved. */
async function revertFile(shadow: Shadow, changes: readonly Change[], present: Version | undefined) {
  let [version, isLost] = [present, false];
  for (const left = [...changes]; left.length > 0; ) {
    // A job's change is recorded when the job ends, which may be after that of a later step.
    const next = left.findLastIndex((each) => each.after === version);
    const { before, after } = left.splice(next, 1)[0] ?? {};
    isLost = before === UNSAVED;
    if (isLost) continue;
    const merged = await mergeVersions(shadow, after === UNSAVED ? version : after, version, before);
    if ("cause" in merged) return merged;
    version = merged.version;
  }
  return { version, isLost };
}

function noneChanged(files: readonly string[], changed: string[]): TrestleError {
  const next = changed.length > 0 ? `It changed: ${listPaths(changed, 20)}.` : "Give a checkpoint or a step as well.";
  return new TrestleError("not_found", `The work to take back changed no file that matches ${files.join(", ")}.`, next);
}

/** If the caller names `files`, only those are returned, and without exception. */
export async function returnTo(
  { checkpoints, snapshots, steps }: TargetServices,
  project: Project,
  shadow: Shadow,
  moment: Moment,
  files: readonly string[],
): Promise<Targets> {
  const isNamed = files.length > 0 ? pathFilter(project, files) : undefined;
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
  const wanted = await filterPaced(
    changes.map(settled),
    ({ path, before, after }) => before !== after && !isLeft(path),
  );
  const known = wanted.filter(({ before }) => before !== UNSAVED);
  const versions = new Map(known.map(({ path, before }) => [path, before]));
  const notSaved = [...wanted.filter(({ before }) => before === UNSAVED).map(({ path }) => path), ...since.unsaved];
  if (isNamed) return { versions, notSaved: notSaved.filter(isNamed), kept: [], changedAgain: [], uncertain: [] };

  // Among ignored files, a new one that no step made is the owner's, and so is a log that has grown since the last step.
  const isNew = ({ path, before }: Change) => !before && !byStep.has(path) && !versions.get(databaseOf(path));
  const isLog = ({ path, after }: Change) =>
    path.endsWith(".log") && after && ofPath.get(path)?.at(-1)?.after !== after;
  const owners = await snapshots.ignoredAmong(
    project,
    known.filter((change) => isNew(change) || isLog(change)),
  );
  for (const path of owners) versions.delete(path);
  const kept = [...owners, ...(await keepOutside(shadow, later, versions))];
  return { versions, notSaved, kept, changedAgain: [], uncertain: [] };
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

import { join } from "node:path";
import type { TrestleError } from "../base/errors.js";
import { entryAt, isInside, pathFrom } from "../base/paths.js";
import { diffAsText } from "../base/shown-diff.js";
import { clip, count, duration, lines, listSome } from "../base/wording.js";
import type { Diff } from "../git/diff.js";
import { patchText, summaryLine, wholeDiff } from "../git/diff-text.js";
import type { JobDetails, RunningJob } from "../jobs/job.js";
import type { Project } from "../policy/project.js";
import type { Change } from "./changes.js";
import type { Verification } from "./checks.js";
import type { ThreadSettings } from "./threads.js";
import type { Turn } from "./turn.js";
import { describeSpent } from "./usage.js";

const LARGEST_KEPT_DIFF = 8 * 2 ** 20;

export interface Run {
  settings: ThreadSettings;
  folder: Project;
  turn: Turn;
  /** Codex's last message, as the caller is to read it. */
  answer: string;
  failure?: TrestleError;
  durationMs: number;
  /** Of each folder, the first being the one worked in. Empty if nothing could be written. */
  diffs: Change[];
  checks: Verification[];
  notes: string[];
}

/** What a model's report needs beside the owner's details. Each offset is where the job's output has that part whole. */
export interface ForModel {
  /** What a model is to do about a failure. */
  nextStep?: string;
  howItRan: string;
  /** Codex has left out a command that failed at once. */
  hasGaps: boolean;
  /** What changed in each further folder. */
  elsewhere: string[];
  answerOffset: number;
  diff?: Diff & { offset: number };
  couldWrite: boolean;
  worktree?: string;
}

/** Appends Codex's answer and the diff to the job's output, from where they can be paged. */
function forModel({ output }: RunningJob, run: Run): ForModel {
  const { settings, folder, turn } = run;
  const [own, ...others] = run.diffs;
  const answerOffset = output.size;
  output.append(run.answer && `${folder.masker.mask(run.answer)}\n`);
  const files =
    own?.diff.files.map(({ unmasked: _, ...file }) => ({ ...file, hunks: folder.masker.mask(file.hunks) })) ?? [];
  const diff = own && files.length + own.diff.withheld > 0 ? { ...own.diff, files, offset: output.size } : undefined;
  output.append(files.map((file) => `${patchText(file)}\n`).join(""));
  return {
    ...{ howItRan: howItRan(run), hasGaps: turn.steps.hasGaps, answerOffset, diff, worktree: settings.worktree },
    elsewhere: others.map(
      ({ root, diff }) => `Changed in ${root}: ${listSome(diff.files.map(summaryLine), 20) || "nothing"}`,
    ),
    nextStep: run.failure?.next,
    couldWrite: own !== undefined || settings.sandbox !== "read-only",
  };
}

export function detailsOf(job: RunningJob, run: Run): JobDetails {
  const mask = (text: string) => run.folder.masker.mask(text);
  const files = run.diffs.flatMap(({ root, diff }, index) =>
    index === 0 ? diff.files : diff.files.map((file) => ({ ...file, path: join(root, file.path) })),
  );
  const diff = wholeDiff({ files }, mask);
  const isKept = diffAsText(diff).length <= LARGEST_KEPT_DIFF;
  return {
    settings: `effort ${run.settings.effort}, sandbox ${run.settings.sandbox}`,
    remarks: mask(lines(headlines(run), !isKept && "The diff is too large to keep: only its files are listed.")),
    answer: mask(run.answer),
    commands: [...run.turn.steps.commands.values()].map(({ command, outcome }) => ({
      command: clip(mask(command), 2000),
      outcome,
    })),
    checks: run.checks,
    forModel: forModel(job, run),
    diff: isKept ? diff : { ...diff, files: [] },
  };
}

/** Whatever the caller must not miss. */
function headlines({ folder, turn, failure, diffs, checks, notes }: Run): string {
  const shown = new Set(diffs.flatMap(({ root, diff }) => diff.files.map(({ path }) => join(root, path))));
  const inNoDiff = (paths: string[]) =>
    paths
      .filter((path) => !shown.has(path))
      .map((path) => (isInside(path, folder.root) ? pathFrom(folder.root, path) : path));
  const unshown = inNoDiff(turn.steps.patchedPaths("completed").filter((path) => entryAt(path)));
  const missed = inNoDiff(turn.steps.patchedPaths("failed")).filter((path) => !unshown.includes(path));
  const failedChecks = checks.filter(({ passed }) => !passed).length;
  return lines(
    failure?.reason,
    diffs.length > 0 &&
      shown.size + unshown.length === 0 &&
      diffs.every(({ diff }) => diff.withheld === 0) &&
      "No file changed, although Codex could write.",
    failedChecks && `${failedChecks} of ${count(checks.length, "check")} did not pass when Trestle ran them.`,
    unshown.length &&
      `Patched, but in no diff (rebuildable, outside the project or put back): ${listSome(unshown, 10)}`,
    missed.length && `Codex tried to patch these, and failed: ${listSome(missed, 10)}`,
    ...notes,
    ...turn.notes,
  );
}

function howItRan({ settings, folder, turn, durationMs }: Run): string {
  const { spent, threadTokens } = turn;
  const earlier = threadTokens > spent.input + spent.output ? ` The whole thread has used ${threadTokens} tokens.` : "";
  return `Codex ran ${settings.model}, effort ${settings.effort}, sandbox ${settings.sandbox}, in ${folder.root}, for ${duration(durationMs)}: ${describeSpent(spent)}.${earlier}`;
}

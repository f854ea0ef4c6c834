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

/** One turn of Codex's, and the checks that ran after it. */
export interface Round {
  turn: Turn;
  answer: string;
  checks: Verification[];
}

interface Run {
  settings: ThreadSettings;
  folder: Project;
  rounds: Round[];
  /** The latest. Its usage includes that of the turns before it. */
  turn: Turn;
  /** What Codex says, as the caller is to read it. */
  answer: string;
  failure?: TrestleError;
  durationMs: number;
  /** Of each folder, the first being the one worked in. Empty if nothing could be written. */
  diffs: Change[];
  notes: string[];
}

/** What a model's report needs beside the owner's details. Each offset is where the job's output has that part whole. */
export interface ForModel {
  /** What a model is to do about a failure. */
  nextStep?: string;
  howItRan: string;
  /** What changed in each further folder. */
  elsewhere: string[];
  answerOffset: number;
  diff?: Diff & { offset: number };
  couldWrite: boolean;
  worktree?: string;
}

/** Appends Codex's answer and the diff to the job's output, from where they can be paged. */
function forModel({ output }: RunningJob, run: Run): ForModel {
  const { settings, folder } = run;
  const [own, ...others] = run.diffs;
  const answerOffset = output.size;
  output.append(run.answer && `${folder.masker.mask(run.answer)}\n`);
  const files =
    own?.diff.files.map(({ unmasked: _, ...file }) => ({ ...file, hunks: folder.masker.mask(file.hunks) })) ?? [];
  const diff = own && files.length + own.diff.withheld > 0 ? { ...own.diff, files, offset: output.size } : undefined;
  output.append(files.map((file) => `${patchText(file)}\n`).join(""));
  return {
    ...{ howItRan: howItRan(run), answerOffset, diff, worktree: settings.worktree },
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
    commands: run.rounds
      .flatMap(({ turn }) => [...turn.steps.commands.values()])
      .map(({ command, outcome }) => ({
        command: clip(mask(command), 2000),
        outcome,
      })),
    checks: latestChecks(run.rounds),
    forModel: forModel(job, run),
    diff: isKept ? diff : { ...diff, files: [] },
  };
}

function latestChecks(rounds: readonly Round[]): Verification[] {
  return rounds.findLast(({ checks }) => checks.length > 0)?.checks ?? [];
}

function roundLine({ checks }: Round, index: number): string {
  const failed = checks
    .filter(({ passed }) => !passed)
    .map(
      ({ command, outcome, failing }) =>
        `${outcome}: ${command}${failing ? ` (${clip(listSome(failing, 5), 400)})` : ""}`,
    );
  const result =
    checks.length > 0 ? listSome(failed, 3) || "all checks passed" : "did not finish, so no check ran again";
  return `Round ${index + 1} (${index > 0 ? `repair ${index}` : "first attempt"}): ${result}`;
}

/** Whatever the caller must not miss. */
function headlines({ folder, rounds, failure, diffs, notes }: Run): string {
  const checks = latestChecks(rounds);
  const patched = (status: "completed" | "failed") => [
    ...new Set(rounds.flatMap(({ turn }) => turn.steps.patchedPaths(status))),
  ];
  const shown = new Set(diffs.flatMap(({ root, diff }) => diff.files.map(({ path }) => join(root, path))));
  const inNoDiff = (paths: string[]) =>
    paths
      .filter((path) => !shown.has(path))
      .map((path) => (isInside(path, folder.root) ? pathFrom(folder.root, path) : path));
  const unshown = inNoDiff(patched("completed").filter((path) => entryAt(path)));
  const missed = inNoDiff(patched("failed")).filter((path) => !unshown.includes(path));
  const failedChecks = checks.filter(({ passed }) => !passed).length;
  return lines(
    failure?.reason,
    failedChecks && `${failedChecks} of ${count(checks.length, "check")} did not pass when Trestle ran them.`,
    diffs.length > 0 &&
      shown.size + unshown.length === 0 &&
      diffs.every(({ diff }) => diff.withheld === 0) &&
      "No file changed, although Codex could write.",
    ...(rounds.length > 1 ? rounds.map(roundLine) : []),
    unshown.length &&
      `Patched, but in no diff (rebuildable, outside the project or put back): ${listSome(unshown, 10)}`,
    missed.length && `Patches of these failed, or were denied: ${listSome(missed, 10)}`,
    ...new Set([...notes, ...rounds.flatMap(({ turn }) => [...turn.notes])]),
    rounds.some(({ turn }) => turn.steps.hasGaps) &&
      "Some steps went unreported: Codex leaves out one that fails at once, such as a patch that does not fit.",
  );
}

function howItRan({ settings, folder, turn, durationMs }: Run): string {
  const { spent, threadTokens } = turn;
  const earlier = threadTokens > spent.input + spent.output ? ` The whole thread has used ${threadTokens} tokens.` : "";
  return `Codex ran ${settings.model}, effort ${settings.effort}, sandbox ${settings.sandbox}${settings.network ? " with network" : ""}, in ${folder.root}, for ${duration(durationMs)}: ${describeSpent(spent)}.${earlier}`;
}

import { asTrestleError, TrestleError } from "../../base/errors.js";
import { digest, fingerprint, newId } from "../../base/ids.js";
import type { Log } from "../../base/log.js";
import { clip, commandLine, count, lines } from "../../base/wording.js";
import type { Commands, Prepared } from "../../commands/commands.js";
import type { Checkpoints } from "../../history/checkpoints.js";
import { isActive } from "../../jobs/job.js";
import type { Jobs } from "../../jobs/jobs.js";
import type { ApprovalRequest } from "../../policy/approvals.js";
import type { Project } from "../../policy/project.js";
import { type Claims, type Cycle, checkIteration, isReported, outOfOrder } from "./cycle.js";
import type { CycleStore } from "./cycle-store.js";
import type { Execution, Executions } from "./executions.js";
import { type Cleaned, prose, READ_LOG_BYTES, sanitize, sanitizeLog } from "./sanitize.js";

const MOST_RECORDS = 50;
const FILES_NAMED = 200;
const MAX_SUMMARY_BYTES = 1024;

interface Report {
  id: string;
  iteration?: number;
  changedFiles?: string[];
  tests?: string;
}

/** What a caller says of a command that it has run itself. */
interface SelfReport {
  argv?: string[];
  exit?: number | "ok" | "failed" | "blocked";
  output?: string;
}

/** A command for Trestle to run. */
interface TestCommand {
  prepared: Prepared;
  timeoutSec: number;
}

interface Caller {
  isApproved: boolean;
  until: number;
  signal: AbortSignal;
  /** The command is cancelled if the caller stops waiting. */
  cancelsOnAbort: boolean;
}

type Result = Pick<Execution, "source" | "sandboxed" | "command" | "outcome" | "passed" | "request">;

export interface RecorderParts {
  store: CycleStore;
  executions: Executions;
  checkpoints: Checkpoints;
  commands: Commands;
  jobs: Jobs;
  log: Log;
}

/** Makes execution records. Which files changed is always Trestle's own finding. */
export class Recorder {
  constructor(private readonly parts: RecorderParts) {}

  /** Nothing is asked for a command that is running, or that has passed on the files as they are now. */
  async approval(project: Project, report: Report, { prepared }: TestCommand): Promise<ApprovalRequest | undefined> {
    const { isRepeat } = await this.parts.store.exclusively(project, () => this.review(project, report, prepared));
    const request = isRepeat ? undefined : await this.parts.commands.approval(project, prepared);
    return request && { ...request, content: request.content ?? "the command" };
  }

  /** Records the tests, unless that would repeat a record. `lost`: the command ended without leaving one. */
  async record(project: Project, report: Report, tests: TestCommand | SelfReport, caller: Caller) {
    const { executions, jobs } = this.parts;
    const known = executions.of(report.id).length;
    const isNew = await ("prepared" in tests
      ? this.run(project, report, tests, caller.isApproved)
      : this.selfReport(project, report, tests));
    const cycle = await this.wait(project, report.id, caller.until, caller.signal);
    if (isNew && cycle.running && caller.signal.aborted && caller.cancelsOnAbort) jobs.cancel(cycle.running.jobId);
    const hasRecord = cycle.running || executions.of(cycle.id).length > known;
    return { cycle, result: hasRecord ? "recorded" : isNew ? "lost" : "repeat" } as const;
  }

  /** Starts the command, unless that would repeat it. The record is made when it ends, whether or not anyone waits. */
  private run(project: Project, report: Report, { prepared, timeoutSec }: TestCommand, isApproved: boolean) {
    const { store, commands, log } = this.parts;
    return store.exclusively(project, async () => {
      const { cycle, claims, request, isRepeat } = await this.review(project, report, prepared);
      if (isRepeat) return false;
      // The owner was not asked if the call looked like a repeat, and a file may have changed since.
      if (!isApproved && (await commands.approval(project, prepared)))
        throw new TrestleError("conflict", "The project has just changed.", "Send the call again.");
      const command = commandText(prepared.request.argv, project);
      store.save(cycle, () => {
        const jobId = commands.start(project, prepared, timeoutSec).id;
        cycle.running = { jobId, command, request, sandboxed: prepared.sandboxed, claims };
      });
      this.wait(project, cycle.id, Number.POSITIVE_INFINITY).catch((error) => log.write("a record failed", error));
      return true;
    });
  }

  private selfReport(project: Project, report: Report, { argv, exit, output = "" }: SelfReport): Promise<boolean> {
    if (exit === undefined && (report.tests || output || argv)) {
      const next = "Give exit_status; or give a command alone, and Trestle runs it.";
      throw new TrestleError("invalid_arguments", "The record does not say how the tests ended.", next);
    }
    return this.parts.store.exclusively(project, async () => {
      const { cycle, claims } = await this.open(project, report);
      const request = fingerprint([argv, exit, digest(output), claims]);
      if (await this.repeated(project, cycle, request)) return false;
      this.checkRoom(cycle);
      const outcome = typeof exit === "number" ? `exit ${exit}` : (exit ?? "not tested");
      const passed = exit === undefined ? undefined : exit === 0 || exit === "ok";
      const command = argv && commandText(argv, project);
      const result: Result = { source: "told", command, outcome, passed, request };
      await this.add(project, cycle, result, claims, sanitizeLog(output, project));
      return true;
    });
  }

  /** The cycle once its command has ended and is recorded, or as it is when the wait ends. */
  async wait(project: Project, id: string, until: number, signal = new AbortController().signal): Promise<Cycle> {
    const { store, jobs } = this.parts;
    const cycle = store.get(id);
    if (!cycle.running) return cycle;
    await jobs.wait(cycle.running.jobId, until, signal).catch(() => {});
    return store.exclusively(project, () => this.settled(project, id));
  }

  /** The cycle, with the record of a command that has ended meanwhile. Call it inside `exclusively`. */
  async settled(project: Project, id: string): Promise<Cycle> {
    const { store, jobs } = this.parts;
    const cycle = store.get(id);
    if (!cycle.running) return cycle;
    const { jobId, claims, ...known } = cycle.running;
    const job = jobs.list().find((each) => each.id === jobId);
    if (job && isActive(job)) return cycle;
    cycle.running = undefined;
    if (!job || job.error || job.status === "cancelled" || job.status === "interrupted") {
      const text = lines(
        `${known.command} left no record: it was ${job?.error ? "not run" : (job?.status ?? "lost")}.`,
        job?.report,
      );
      cycle.history.push({ from: "caller", state: cycle.state, iteration: cycle.iteration, text, at: Date.now() });
      store.save(cycle);
      return cycle;
    }
    const outcome =
      job.exitCode !== null ? `exit ${job.exitCode}` : job.status === "timed_out" ? "timed out" : "stopped";
    const { text, start } = jobs.output(jobId).tail(READ_LOG_BYTES);
    const output = sanitizeLog(lines(text.trimEnd(), job.report), project, start > 0);
    const result: Result = { ...known, source: "trestle", outcome, passed: job.exitCode === 0 };
    await this.add(project, cycle, result, claims, output);
    return cycle;
  }

  private async review(project: Project, report: Report, prepared: Prepared) {
    const { cycle, claims } = await this.open(project, report);
    const request = fingerprint([prepared.request]);
    const isRepeat = cycle.running?.request === request || (await this.repeated(project, cycle, request))?.passed;
    if (!isRepeat) this.checkRoom(cycle);
    return { cycle, claims, request, isRepeat };
  }

  private async open(project: Project, report: Report): Promise<{ cycle: Cycle; claims: Claims }> {
    const claims = claimsOf(report, project);
    const cycle = await this.settled(project, report.id);
    if (cycle.state !== "EXECUTING" && cycle.state !== "EXECUTED")
      throw outOfOrder(cycle, `A record is out of order: ${cycle.taskId} is ${cycle.state}, not EXECUTING.`);
    checkIteration(cycle, "The record", report.iteration, cycle.iteration);
    return { cycle, claims };
  }

  private checkRoom(cycle: Cycle): void {
    const { iteration, running } = cycle;
    if (running) throw new TrestleError("busy", `${running.command} is still running.`, "Wait for its record first.");
    if (isReported(cycle))
      throw outOfOrder(cycle, `Iteration ${iteration} has been reported, and takes no more records.`);
    if (this.parts.executions.of(cycle.id, iteration).length >= MOST_RECORDS)
      throw new TrestleError(
        "over_limit",
        `Iteration ${iteration} has ${MOST_RECORDS} records.`,
        "Report it as it is.",
      );
  }

  private async repeated(project: Project, cycle: Cycle, request: string): Promise<Execution | undefined> {
    const latest = this.parts.executions.of(cycle.id, cycle.iteration).at(-1);
    if (latest?.request !== request) return undefined;
    return latest.tree === (await this.parts.checkpoints.snapshot(project)).tree ? latest : undefined;
  }

  private async add(project: Project, cycle: Cycle, result: Result, claims: Claims, output: Cleaned): Promise<void> {
    const { checkpoints, store, executions } = this.parts;
    const { tree } = await checkpoints.snapshot(project);
    const { files } = await checkpoints.diffSince(project, checkpoints.find(project, cycle.iterationStart), 0);
    const changed = new Set(files.flatMap(({ path, from }) => (from ? [path, from] : path)));
    const record: Execution = {
      ...result,
      id: newId("ex"),
      runId: cycle.id,
      iteration: cycle.iteration,
      tests: claims.tests,
      changedFiles: files.slice(0, FILES_NAMED).map(({ path }) => path),
      changedCount: files.length,
      unchangedFiles: claims.changedFiles.filter((path) => !changed.has(path)).slice(0, FILES_NAMED),
      tree,
      output: { sha256: digest(output.text), bytes: Buffer.byteLength(output.text) },
      warnings: [...new Set([...claims.warnings, ...output.warnings])],
      at: Date.now(),
    };
    Object.assign(cycle, { state: "EXECUTED", recorded: cycle.iteration });
    store.save(cycle, () => executions.add(record, output.text));
  }
}

function commandText(argv: string[], project: Project): string {
  const line = argv.length === 1 ? (argv[0] ?? "") : commandLine(argv);
  const flagged = line.replace(/(--[\w-]{0,30}(?:token|secret|password|key)) (?!-)/gi, "$1=");
  return clip(sanitize(flagged, project).text.replace(/\s+/g, " "), 500);
}

function claimsOf({ changedFiles = [], tests }: Report, project: Project): Claims {
  const paths = changedFiles.flatMap((path) => {
    try {
      return project.files.resolve(path.replaceAll("\\", "/"), { keepLink: true }).relative;
    } catch (error) {
      if (asTrestleError(error).code === "private_file") return [];
      throw error;
    }
  });
  const summary = tests?.trim() ? prose(tests, "tests", MAX_SUMMARY_BYTES, project) : undefined;
  const hidden = changedFiles.length - paths.length;
  const warnings = [...(summary?.warnings ?? []), ...(hidden > 0 ? [`${count(hidden, "private file")} left out`] : [])];
  return { changedFiles: [...new Set(paths)], tests: summary?.text, warnings };
}

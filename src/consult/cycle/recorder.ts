import { asTrestleError, TrestleError } from "../../base/errors.js";
import { digest, fingerprint, newId } from "../../base/ids.js";
import type { Log } from "../../base/log.js";
import { entryAt } from "../../base/paths.js";
import { count, lines } from "../../base/wording.js";
import type { Commands, Prepared } from "../../commands/commands.js";
import type { Checkpoints } from "../../history/checkpoints.js";
import { isActive } from "../../jobs/job.js";
import type { Jobs } from "../../jobs/jobs.js";
import type { ApprovalRequest } from "../../policy/approvals.js";
import type { Project } from "../../policy/project.js";
import { isTest } from "./checks.js";
import { addEntry, type Check, type Claims, type Cycle } from "./cycle.js";
import type { CycleStore } from "./cycle-store.js";
import { type Evidence, nameOf } from "./evidence.js";
import type { Execution, Executions } from "./executions.js";
import { type Cleaned, prose, READ_LOG_BYTES, sanitizeLog } from "./sanitize.js";
import { isSameTree } from "./tree.js";

const FILES_NAMED = 200;
/** Names that only a tool gives. Trestle cannot tell who wrote a file, so none that may be source code is among them. */
const REPORT =
  /\.(?:log|lcov|pyc|tsbuildinfo)$|(?:^|\/)(?:lcov\.info|\.coverage|\.eslintcache|cover(?:age)?\.out|coverage-final\.json|(?:junit|coverage|clover)\.xml)$/;
const MAX_SUMMARY_BYTES = 1024;

/** What a caller says of a command that it has run itself. */
export interface SelfReport {
  argv?: string[];
  exit?: number | "ok" | "failed" | "blocked";
  output?: string;
}

export interface RecorderParts {
  store: CycleStore;
  executions: Executions;
  evidence: Evidence;
  checkpoints: Checkpoints;
  commands: Commands;
  jobs: Jobs;
  log: Log;
}

type Result = Pick<
  Execution,
  | "source"
  | "sandboxed"
  | "command"
  | "checks"
  | "outcome"
  | "passed"
  | "tree"
  | "treeBefore"
  | "disturbedBy"
  | "request"
>;

/** Runs commands and records them. Except for `wait`, the caller holds the cycle's lock. */
export class Recorder {
  constructor(private readonly parts: RecorderParts) {}

  /** One request for all of `checks` that need asking. */
  async approval(project: Project, checks: Check[]): Promise<ApprovalRequest | undefined> {
    const all = (await this.prepare(project, checks)).map((each) => this.parts.commands.approval(project, each));
    const requests = (await Promise.all(all)).filter((request) => request !== undefined);
    const action = lines(...requests.map((request) => request.action));
    if (requests.length < 2)
      return requests[0] && { ...requests[0], content: fingerprint([action, requests[0].content]) };
    return {
      action,
      reason: [...new Set(requests.map(({ reason }) => reason))].join("; "),
      risks: requests.flatMap(({ risks = [] }) => risks),
      detail: lines(...requests.map(({ detail }) => detail)),
      content: fingerprint([action, ...requests.map(({ content }) => content)]),
    };
  }

  /** Starts the checks as one job. The record is made when it ends, whether or not anyone waits. */
  async start(project: Project, cycle: Cycle, checks: Check[], claims: Claims, timeoutSec: number): Promise<void> {
    const { store, commands, evidence, log } = this.parts;
    const [prepared, tree] = [await this.prepare(project, checks), await evidence.tree(project)];
    const command = checks.map((check) => nameOf(check, project)).join(" && ");
    store.save(cycle, () => {
      const jobId = commands.start(project, prepared, timeoutSec).id;
      cycle.running = { jobId, command, checks, tree, sandboxed: prepared.every((each) => each.sandboxed), claims };
      Object.assign(cycle, { beforeReply: undefined, beforeChange: undefined });
    });
    this.wait(project, cycle.id, Number.POSITIVE_INFINITY).catch((error) => log.write("a record failed", error));
  }

  /** False if that very report is the latest, on the same files. */
  async selfReport(project: Project, cycle: Cycle, { argv, exit, output = "" }: SelfReport, claims: Claims) {
    if (exit === undefined && (claims.tests || output || argv)) {
      const next = "Give exit_status; or give a command alone, and Trestle runs it.";
      throw new TrestleError("invalid_arguments", "The record does not say how the tests ended.", next);
    }
    const tree = await this.parts.evidence.tree(project);
    const request = fingerprint([argv, exit, digest(output), claims, tree]);
    if (this.parts.executions.of(cycle.id, cycle.iteration).at(-1)?.request === request) return false;
    const outcome = typeof exit === "number" ? `exit ${exit}` : (exit ?? "not tested");
    const passed = exit === undefined ? undefined : exit === 0 || exit === "ok";
    const command = argv && nameOf({ argv }, project);
    await this.add(
      project,
      cycle,
      { source: "told", command, outcome, passed, tree, request },
      claims,
      sanitizeLog(output, project),
    );
    return true;
  }

  /** The cycle once its command has ended and is recorded, or as it is when the wait ends. */
  async wait(project: Project, id: string, until: number, signal = new AbortController().signal): Promise<Cycle> {
    const { store, jobs } = this.parts;
    const cycle = store.get(id);
    if (!cycle.running) return cycle;
    await jobs.wait(cycle.running.jobId, until, signal).catch(() => {});
    return store.exclusively(project, () => this.settled(project, id));
  }

  /** The cycle, with the record of a command that has ended meanwhile. */
  async settled(project: Project, id: string): Promise<Cycle> {
    const { store, jobs, evidence } = this.parts;
    const cycle = store.get(id);
    if (!cycle.running) return cycle;
    const { jobId, claims, checks = [], tree: before, command, sandboxed } = cycle.running;
    const job = jobs.list().find((each) => each.id === jobId);
    if (job && isActive(job)) return cycle;
    cycle.running = undefined;
    if (!job || job.error || job.status === "cancelled" || job.status === "interrupted") {
      const text = `${command} left no record: it was ${job?.error ? "not run" : (job?.status ?? "lost")}.`;
      addEntry(cycle, { from: "note", text });
      store.save(cycle);
      return cycle;
    }
    const passed = job.exitCode === 0;
    const outcome =
      job.exitCode !== null ? `exit ${job.exitCode}` : job.status === "timed_out" ? "timed out" : "stopped";
    const { text, start } = jobs.output(jobId).tail(READ_LOG_BYTES);
    const output = sanitizeLog(lines(text.trimEnd(), job.report), project, start > 0);
    const tree = await evidence.tree(project);
    const disturbedBy = await this.disturbances(project, cycle, before ?? "", tree);
    const names = checks.map((check) => nameOf(check, project));
    // A command that has failed must pass later, and any test stands in for checks that the plan does not name.
    const joins = !passed || (!cycle.checks.some(({ isExtra }) => !isExtra) && checks.every(isTest));
    for (const [index, check] of checks.entries()) {
      const known = cycle.checks.find((each) => nameOf(each, project) === names[index]);
      if (known) Object.assign(known, { network: check.network, unsandboxed: check.unsandboxed });
      else if (joins) cycle.checks.push({ ...check, isExtra: true });
    }
    const result: Result = { source: "trestle", command, checks: names, sandboxed, outcome, passed, tree, disturbedBy };
    await this.add(project, cycle, { ...result, treeBefore: before }, claims, output);
    return cycle;
  }

  /** The files that changed during a run, which may therefore be untested. A report may be written again by the next. */
  private async disturbances(project: Project, cycle: Cycle, before: string, after: string): Promise<string[]> {
    const isSame = isSameTree(before, after);
    const paths = isSame ? [] : await this.parts.evidence.pathsBetween(project, before, after);
    const others = paths.filter((path) => !(REPORT.test(path) && cycle.outputs?.includes(path)));
    cycle.outputs = paths.filter((path) => REPORT.test(path));
    return paths.length > 0 || isSame ? others.slice(0, FILES_NAMED) : ["files that cannot be named"];
  }

  private prepare(project: Project, checks: Check[]): Promise<Prepared[]> {
    const prepare = async ({ argv, network, unsandboxed, ...check }: Check) => {
      const { absolute: cwd, relative } = project.files.resolve(check.cwd ?? ".");
      if (!entryAt(cwd)?.isDirectory())
        throw new TrestleError("invalid_arguments", `${relative} is no folder.`, "Check cwd.");
      return this.parts.commands.prepare(project, { argv, cwd, network, unsandboxed });
    };
    return Promise.all(checks.map(prepare));
  }

  /** Which files have changed is always Trestle's own finding. */
  private async add(project: Project, cycle: Cycle, result: Result, claims: Claims, output: Cleaned): Promise<void> {
    const { evidence, store, executions } = this.parts;
    const files = (await evidence.diffSince(project, cycle.iterationStart))?.files ?? [];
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
      output: { sha256: digest(output.text), bytes: Buffer.byteLength(output.text) },
      warnings: [...new Set([...claims.warnings, ...output.warnings])],
      at: Date.now(),
    };
    Object.assign(cycle, {
      state: "EXECUTED",
      recorded: cycle.iteration,
      isWaiting: false,
      beforeReply: undefined,
      beforeChange: undefined,
    });
    store.save(cycle, () => executions.add(record, output.text));
  }
}

export function claimsOf(project: Project, changedFiles: string[] = [], tests?: string): Claims {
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

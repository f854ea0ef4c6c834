import { asTrestleError } from "../base/errors.js";
import { commandLine, duration, firstLine, lines } from "../base/wording.js";
import type { Commands, Prepared } from "../commands/commands.js";
import { formatFailures, parseFailures, summarizeFailure } from "../commands/failures.js";
import type { RunningJob } from "../jobs/job.js";
import type { Output } from "../jobs/output.js";
import type { Project } from "../policy/project.js";
import type { Host } from "../sandbox/proxy.js";

const CHECK_MS = 10 * 60_000;
const LOG_BYTES = 2 * 2 ** 20;
const FAILURES_BYTES = 6000;
const TAIL_BYTES = 2500;

/** The first is the one worked in. */
export type Folders = [Project, ...Project[]];

export interface Verification {
  command: string;
  /** Such as "exit 0", "stopped" or "not run". */
  outcome: string;
  passed: boolean;
  /** Of one that failed: the failing tests with their messages, or else the end of its output. */
  output: string;
  /** The names of those tests. */
  failing?: string[];
}

/** What `run_command` would ask before each of the checks. Their programs need not exist yet: Codex may write them. */
export async function checkApprovals(commands: Commands, project: Project, checks: readonly string[][]) {
  const questions = checks.map(async (argv) => {
    const request = { argv, cwd: project.root };
    const verdict = commands.assess(project, request);
    return (await commands.approval(project, { request, verdict, argv, sandboxed: true })) ?? [];
  });
  return (await Promise.all(questions)).flat();
}

/** Runs a job's `verify` commands, one after another, in the sandbox that Codex had. */
export async function runChecks(
  commands: Commands,
  job: RunningJob,
  checks: readonly string[][],
  folders: Folders,
  { hosts, ...limits }: Omit<Limits, "bytes"> & { hosts?: Host[] },
): Promise<Verification[]> {
  const [folder] = folders;
  const notRun = (output: string) => ({ outcome: "not run", passed: false, output });
  const run = async (argv: string[], copy: Output) => {
    if (job.signal.aborted) return notRun("");
    const prepared = await commands.prepare(folder, { argv, cwd: folder.root });
    // The check was judged as one that runs in the sandbox.
    if (!prepared.sandboxed) return notRun(`No sandbox holds: ${prepared.noSandbox}.`);
    const result = await runForResult(commands, job, { ...prepared, hosts }, folders, {
      ...limits,
      copy,
      bytes: LOG_BYTES,
    });
    const { outcome, passed, printed, notes } = result;
    const failures = passed ? [] : parseFailures(printed);
    if (failures.length === 0)
      return { outcome, passed, output: lines(!passed && summarizeFailure(printed, TAIL_BYTES), ...notes) };
    const output = lines(formatFailures(failures, FAILURES_BYTES), ...notes);
    return { outcome, passed, output, failing: failures.map(({ name }) => name) };
  };

  const results: Verification[] = [];
  for (const argv of checks) {
    const whole = folder.masker.mask(commandLine(argv));
    const command = firstLine(whole, 200);
    job.output.append(`check: ${command}\n`);
    const entry = job.log.add("check", whole);
    const result = await run(argv, entry.output).catch((error) => notRun(asTrestleError(error).message));
    if (result.outcome === "not run") entry.output.append(folder.masker.mask(firstLine(result.output, 500)));
    entry.end(result.outcome);
    results.push({ command, ...result });
  }
  return results;
}

interface Limits {
  mayWrite: boolean;
  readOnly: readonly string[];
  /** How much of the end of its output to return. */
  bytes: number;
  /** Gets its output too. */
  copy?: Output;
  limitMs?: number;
  signal?: AbortSignal;
}

/** Runs a command as a part of a Codex job. */
export async function runForResult(
  commands: Commands,
  job: RunningJob,
  prepared: Prepared,
  folders: Folders,
  limits: Limits,
) {
  const { mayWrite, readOnly, bytes, limitMs = CHECK_MS } = limits;
  const startedAt = job.output.size;
  // It is read again below. Node 20 would collect, before it fires, one that only AbortSignal.any refers to.
  const limit = AbortSignal.timeout(limitMs);
  const signal = AbortSignal.any([job.signal, limit, limits.signal ?? limit]);
  const writes = mayWrite && prepared.verdict.bucket !== "safe";
  const { exitCode, notes } = await commands.execute(
    folders,
    prepared,
    writes,
    { ...job, signal },
    readOnly,
    limits.copy,
  );
  const length = Math.min(bytes, job.output.size - startedAt);
  const stopped = limit.aborted ? `stopped after ${duration(limitMs)}` : "stopped";
  const printed = length > 0 ? job.output.tail(length).text.trimEnd() : "";
  return { outcome: exitCode === null ? stopped : `exit ${exitCode}`, passed: exitCode === 0, printed, notes };
}

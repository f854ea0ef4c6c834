import { hint } from "../base/body.js";
import { asTrestleError, TrestleError } from "../base/errors.js";
import type { Settings } from "../base/settings-schema.js";
import { commandLine, firstLine, lines, size } from "../base/wording.js";
import type { Repositories } from "../git/repositories.js";
import type { JobSteps } from "../history/job-steps.js";
import { type Job, onlyRemarks, type RunningJob } from "../jobs/job.js";
import type { Jobs } from "../jobs/jobs.js";
import type { Output } from "../jobs/output.js";
import type { ApprovalRequest, Approvals } from "../policy/approvals.js";
import { mergeEnvironments } from "../policy/environment.js";
import type { Project } from "../policy/project.js";
import { runTree, type Watch } from "../sandbox/process-tree.js";
import { type Host, parseHost } from "../sandbox/proxy.js";
import { registryHosts } from "../sandbox/registries.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import { commandApproval } from "./approval.js";
import { type Allowed, assess, type CommandRequest } from "./assess.js";
import { assignments, type Variables, withVariables } from "./environment.js";
import { causeOfFailure } from "./failures.js";
import { hints } from "./hints.js";
import { locate, toolFolders } from "./locate.js";
import { resolveReadable } from "./readable.js";
import { Transcript } from "./transcript.js";

const MAX_OUTPUT_BYTES = 256 * 2 ** 20;
const MAX_RUNNING = 32;

/** A command that has been judged and found. */
export interface Prepared {
  request: CommandRequest;
  verdict: Allowed;
  /** What really runs, with the executable's full path. */
  argv: string[];
  env?: Variables;
  sandboxed: boolean;
  /** Why no sandbox holds on this machine, if none does. */
  noSandbox?: string;
  /** What it may reach and read beyond the usual. */
  hosts?: Host[];
  readable?: string[];
}

export interface Finished {
  exitCode: number | null;
  /** What Trestle has to add to the output. */
  notes: string[];
  /** Those of the notes that are not advice for a model. */
  remarks: string[];
}

export class Commands {
  private readonly transcripts = new Map<string, Transcript>();

  constructor(
    private readonly settings: Settings["commands"],
    private readonly sandbox: Sandbox,
    private readonly jobs: Jobs,
    private readonly approvals: Approvals,
    private readonly jobSteps: JobSteps,
    private readonly repositories: Repositories,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  /** Throws for a command that may never run. It does not need the executable to exist yet. */
  assess(project: Project, request: CommandRequest): Allowed {
    return assess(project, request, this.settings);
  }

  /** Judges a command and finds its executable. */
  async prepare(project: Project, request: CommandRequest, env: Variables = {}): Promise<Prepared> {
    const judged = await this.judge(project, request, env);
    const { verdict } = judged;
    const safe = verdict.bucket === "safe";
    const folders = safe
      ? this.sandbox.trustedFolders
      : toolFolders(project, request.cwd, this.sandbox.plainEnvironment().PATH);
    const args = safe ? verdict.args : request.argv.slice(1);
    const repository = safe && request.argv[0] === "git" && (await this.repositories.around(project, request.cwd));
    const withoutFilters = repository ? repository.readingConfig.flatMap((setting) => ["-c", setting]) : [];
    return { ...judged, argv: [locate(request, folders), ...withoutFilters, ...args], env };
  }

  /** Enough to ask the owner about a command whose executable may not exist yet. */
  async judge(project: Project, given: CommandRequest, env: Variables = {}): Promise<Prepared> {
    // A variable can make any program run other code. So the command is judged, shown and remembered as
    // `env NAME=value ...`, which is never safe and fits no rule for the bare command.
    const plain = this.assess(project, given);
    const variables = assignments(env);
    const request = variables.length > 0 ? { ...given, argv: ["env", ...variables, ...given.argv] } : given;
    const verdict = request === given ? plain : this.assess(project, request);
    const { argv } = request;
    const state = await this.sandbox.state();
    const noSandbox = state.enforced ? undefined : state.reason;
    const hosts = request.network
      ? [
          ...registryHosts(project.root, request.cwd, this.env),
          ...this.settings.hosts.map((host) => parseHost(host, true)),
          ...(request.hosts ?? []).map((host) => parseHost(host)),
        ]
      : undefined;
    const readable = resolveReadable(project, request, this.sandbox.privatePlaces);
    return { request, verdict, argv, sandboxed: state.enforced && !request.unsandboxed, noSandbox, hosts, readable };
  }

  /** What the owner must be asked before this runs, if anything. */
  approval(project: Project, prepared: Prepared): Promise<ApprovalRequest | undefined> {
    return commandApproval({ approvals: this.approvals, jobSteps: this.jobSteps }, project, prepared);
  }

  /** Starts a job that runs the commands in turn, until one fails. */
  start(project: Project, commands: Prepared | Prepared[], timeoutSec: number): Job {
    if (this.jobs.active().filter(({ kind }) => kind === "command").length >= MAX_RUNNING) {
      throw new TrestleError("over_limit", `${MAX_RUNNING} commands are running.`, hint`End one with job_cancel.`);
    }
    const all = [commands].flat();
    const nameOf = ({ request }: Prepared) => project.masker.enforced.mask(commandLine(request.argv));
    const whole = all.map(nameOf).join(" && ");
    const label = firstLine(whole);
    const buckets = all.map(({ verdict }) => verdict.bucket);
    const command = {
      label,
      isDangerous: buckets.includes("dangerous"),
      sandboxed: all.every((each) => each.sandboxed),
    };
    const unmasked = !project.masker.enabled;
    return this.jobs.start(
      { kind: "command", project: project.root, label, unmasked, timeoutMs: timeoutSec * 1000 },
      async (job) => {
        if (whole !== label) job.log.add("request", whole);
        const mayWrite = buckets.some((bucket) => bucket !== "safe");
        const step = mayWrite ? await this.jobSteps.beginCommand(project, job, command) : undefined;
        const [notes, remarks] = [new Set<string>(), new Set<string>()];
        let exitCode: number | null = 0;
        try {
          for (const prepared of all) {
            if (exitCode !== 0) break;
            if (all.length > 1) job.output.append(`$ ${nameOf(prepared)}\n`);
            const finished = await this.execute(
              [project],
              prepared,
              prepared.verdict.bucket !== "safe",
              job,
              step?.unsaved,
            );
            exitCode = finished.exitCode;
            for (const note of finished.notes) notes.add(`[${note}]`);
            for (const remark of finished.remarks) remarks.add(remark);
          }
        } finally {
          await step?.end();
        }
        const cause = exitCode ? causeOfFailure(exitCode, unmasked ? "" : job.output.tail(20_000).text) : undefined;
        const details = remarks.size > 0 ? onlyRemarks(lines(...remarks)) : undefined;
        return { failed: exitCode !== 0, exitCode, report: lines(...notes), cause, details, endState: step?.endTree };
      },
    );
  }

  /** What a running command has printed since its last line break, masked. The job's output does not have it yet. */
  unfinishedLine(jobId: string): string {
    return this.transcripts.get(jobId)?.unfinished ?? "";
  }

  /** Runs a prepared command to its end, writing its output to the job's and to `copy`. The first of `folders` is its project. */
  async execute(
    folders: [Project, ...Project[]],
    prepared: Prepared,
    mayWrite: boolean,
    job: RunningJob,
    readOnly: readonly string[] = [],
    copy?: Output,
  ): Promise<Finished> {
    const { argv, env = {}, request, sandboxed, noSandbox } = prepared;
    const { cwd } = request;
    const safe = prepared.verdict.bucket === "safe";
    let isRunning = false;
    const confinement = sandboxed
      ? await this.sandbox.enter(folders, {
          mayWrite,
          readOnly,
          readable: prepared.readable,
          network: prepared.hosts,
          safeProgram: safe ? argv[0] : undefined,
          // A background job's notes must not wait for its end.
          onNote: (note) => isRunning && job.output.append(`[${note}]\n`),
        })
      : undefined;
    const project = confinement?.project ?? folders[0];
    const notes = noSandbox ? [`This ran outside any sandbox: ${noSandbox}.`] : [];
    const overflow = new AbortController();
    const startedAt = job.output.size;
    let printed = 0;
    const transcript = new Transcript(
      project.masker,
      (text) => {
        job.output.append(text);
        copy?.append(text);
      },
      (line) => {
        (copy ?? job.output).unfinished = line;
      },
    );
    const onOutput = (text: string) => {
      if (overflow.signal.aborted) return;
      printed += text.length;
      try {
        transcript.write(text);
        if (printed > MAX_OUTPUT_BYTES)
          overflow.abort(`it printed more than ${size(MAX_OUTPUT_BYTES)}. Have it print less.`);
      } catch (error) {
        overflow.abort(`its output could not be stored. ${asTrestleError(error).ownerMessage.replace("\n", ". ")}`);
      }
    };

    let exitCode: number | null;
    try {
      const signal = AbortSignal.any([job.signal, overflow.signal, ...(confinement ? [confinement.signal] : [])]);
      const onStart: Watch["onStart"] = (child) => job.activity.watch(child, { isConfined: sandboxed });
      isRunning = true;
      this.transcripts.set(job.id, transcript);
      exitCode = await (confinement?.run(withVariables(env, argv), cwd, { signal, onOutput, onStart }) ??
        runTree(argv, {
          cwd,
          env: mergeEnvironments(this.sandbox.plainEnvironment(), env),
          signal,
          onOutput,
          onStart,
        }));
    } finally {
      isRunning = false;
      this.transcripts.delete(job.id);
      const note = await confinement?.leave();
      if (note) notes.push(...note.split("\n"));
    }
    transcript.end();
    const stopped = [overflow.signal, confinement?.signal].find((signal) => signal?.aborted);
    if (stopped) notes.push(`Trestle stopped it: ${stopped.reason}`);
    const remarks = [...notes];
    if (!stopped && exitCode) {
      const output = job.output.tail(Math.min(20_000, job.output.size - startedAt)).text;
      const refused = confinement?.grant.refused ?? [];
      const registries = () =>
        registryHosts(project.root, cwd, this.env).flatMap(({ name, port }) => [name, `${name}:${port}`]);
      const isRegistry = (host: string) => !prepared.hosts && registries().includes(host);
      notes.push(...hints({ readable: [], ...prepared, project, output, safe, refused, readOnly, isRegistry }));
    }
    return { exitCode, notes, remarks };
  }
}

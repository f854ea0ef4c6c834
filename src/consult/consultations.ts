import { setTimeout as sleep } from "node:timers/promises";
import { TrestleError } from "../base/errors.js";
import { newId } from "../base/ids.js";
import { firstLine } from "../base/wording.js";
import type { Channel } from "../policy/audit.js";
import type { Project } from "../policy/project.js";
import type { Adapter } from "./adapters.js";
import { MAX_PROMPT_BYTES, tooLarge } from "./bundle.js";
import type { Desktop } from "./desktop.js";
import { tampered } from "./errors.js";
import { OBSERVATIONS, readObservation, showsWork } from "./observations.js";
import { openReceipt } from "./receipt.js";
import type { Receipt } from "./receipt-schema.js";
import { type Route, workRefused } from "./routes.js";
import { promptDigest, type Run, wasSent } from "./run.js";
import type { Runs } from "./runs.js";
import type { AdapterStep } from "./states.js";
import { acknowledge, type Capture, Steps } from "./steps.js";

export interface Draft extends Route {
  prompt: string;
  /** The prompt's first line by default. */
  title?: string;
  adapter: Adapter;
  /** The whole project by default. */
  allowedPaths?: string[];
}

interface StepInput {
  /** Opens the run's project, for the steps that look at it. */
  project(): Promise<Project>;
  source: Capture["source"];
  observation?: object;
  /** The answer, for `capture`. */
  raw?: Uint8Array;
  /** `preflight` judges the page and saves nothing. */
  dryRun?: boolean;
}

/** Questions to ChatGPT. They live in the store, so one process may ask and another take the answer. */
export class Consultations {
  private readonly steps: Steps;

  constructor(
    readonly runs: Runs,
    readonly desktop: Desktop,
    private readonly key: () => string,
  ) {
    this.steps = new Steps(runs, key);
  }

  init(project: Project, draft: Draft): Run {
    const { run, prompt } = this.plan(project, draft);
    return this.runs.add(run, prompt);
  }

  /** The run that `init` would make, and its prompt with secrets masked. Nothing is saved. */
  plan(project: Project, { title, mode, taskKind, adapter, allowedPaths = [], ...draft }: Draft) {
    const prompt = project.masker.mask(draft.prompt);
    const bytes = Buffer.byteLength(prompt);
    if (!prompt.trim())
      throw new TrestleError("invalid_arguments", "The prompt is empty.", "Write the question first.");
    if (bytes > MAX_PROMPT_BYTES) throw tooLarge(bytes);
    const run: Run = {
      id: newId("run"),
      project: project.root,
      state: "draft",
      title: firstLine(title ? project.masker.mask(title) : prompt),
      mode,
      taskKind,
      adapter,
      allowedPaths: (allowedPaths.length > 0 ? allowedPaths : ["."]).map(
        (path) => project.files.resolve(path).absolute,
      ),
      prompt: { sha256: promptDigest(prompt), bytes },
      submission: { state: "not-sent" },
      events: [{ step: "init", state: "draft", at: Date.now() }],
      createdAt: Date.now(),
    };
    return { run, prompt };
  }

  /** Call this only once the owner has approved this exact prompt. */
  authorize(id: string, channel: Channel): Run {
    return this.runs.update(id, (run) => this.steps.authorize(run, channel));
  }

  /** The authorized run that still waits with this exact prompt, so that a call sent twice asks once. */
  findDuplicate(project: Project, draft: Draft): Run | undefined {
    const traits = (run: Run) => [run.project, run.prompt.sha256, run.mode, run.adapter.name].join("\0");
    const wanted = traits(this.plan(project, draft).run);
    return this.runs.open().find((run) => run.authorization && traits(run) === wanted);
  }

  /** Hands an authorized prompt to the owner or to the inbox, unless that was begun before. */
  async handOver(id: string): Promise<Run> {
    const before = this.runs.get(id);
    if (wasSent(before) || before.adapter.seesPage) return before;
    await this.submit(id, (run) => this.steps.preflight(run));
    return this.runs.update(id, (run) => {
      if (run.state === "committing") this.steps.confirmSubmit(run, "handed-over");
    });
  }

  /** Captures, compresses, verifies and finalizes: all of it, or nothing. */
  answer(id: string, project: Project, capture: Capture, modelLabel?: string): Run {
    const { model_label } = readObservation(OBSERVATIONS.finalize, { model_label: modelLabel });
    return this.runs.update(id, (run) => {
      if (run.state === "committing") this.steps.confirmSubmit(run, "acknowledged");
      if (wasSent(run)) acknowledge(run);
      this.steps.capture(run, capture);
      this.steps.compress(run, project);
      this.steps.verify(run, project);
      this.steps.finalize(run, model_label);
    });
  }

  /** On a run that has ended, `verify` and `finalize` check its files against the receipt and change nothing. */
  async take(id: string, step: AdapterStep, input: StepInput): Promise<Run> {
    const { steps, runs } = this;
    const { observation, source, raw = new Uint8Array() } = input;
    if ((step === "verify" || step === "finalize") && runs.get(id).receipt) return this.status(id);
    if (step === "preflight") return this.preflight(id, input);
    if (step === "begin-submit") return this.submit(id);
    if (step === "compress" || step === "verify") {
      const project = await input.project();
      return runs.update(id, (run) => steps[step](run, project));
    }
    return runs.update(id, (run) => {
      if (step === "cancel") return steps.cancel(run);
      if (step === "observe") return steps.observe(run, readObservation(OBSERVATIONS[step], observation));
      if (step === "recover") return steps.recover(run, readObservation(OBSERVATIONS[step], observation));
      if (step === "finalize") return steps.finalize(run, readObservation(OBSERVATIONS[step], observation).model_label);
      if (step === "capture") {
        const { terminal_signal: finished, conversation_id } = readObservation(OBSERVATIONS[step], observation);
        return steps.capture(run, { raw, source, finished, conversation: conversation_id });
      }
      const { acknowledged, conversation_id } = readObservation(OBSERVATIONS[step], observation);
      steps.confirmSubmit(run, acknowledged ? "acknowledged" : "doubtful", conversation_id);
    });
  }

  /** The run, once its answer and its receipt are known to be as they were saved. */
  status(id: string): Run {
    const run = this.runs.get(id);
    if (run.answer) this.runs.answer(run);
    if (run.receipt && !run.cancelled) this.runs.prompt(run);
    if (run.receipt) this.receiptOf(run);
    return run;
  }

  /** The run's status when it has ended or needs someone's help, or when the wait ends. */
  async waitFor(id: string, until: number, signal?: AbortSignal): Promise<Run> {
    const isSettled = ({ receipt, state }: Run) => receipt || state === "blocked" || state === "incomplete";
    while (!isSettled(this.runs.get(id)) && Date.now() < until && !signal?.aborted) await sleep(150);
    return this.status(id);
  }

  receiptOf(run: Run): Receipt {
    const receipt = this.checkReceipt(this.runs.receiptText(run));
    if (receipt.integrity.digest === run.receipt?.integrity.digest) return receipt;
    throw tampered(`The receipt in the folder of ${run.id} is not its own.`);
  }

  checkReceipt(text: string): Receipt {
    return openReceipt(text, this.key());
  }

  /** The questions that ChatGPT may read through profile review, oldest first. */
  inbox(): Run[] {
    return this.runs.open().filter((run) => run.adapter.name === "inbox" && wasSent(run) && !run.answer?.whole);
  }

  prune(): void {
    this.runs.prune();
  }

  private preflight(id: string, { observation, dryRun }: StepInput): Run {
    const page = observation && readObservation(OBSERVATIONS.preflight, observation);
    let run = this.runs.get(id);
    if (dryRun) this.steps.preflight(run, page);
    else run = this.runs.update(id, (current) => this.steps.preflight(current, page));
    // Thrown after the update, which takes a prepared run back to authorized.
    if (page && showsWork(page)) throw workRefused("The page is on Work.");
    return run;
  }

  /** The only place where a prompt is sent. Of concurrent callers one gets past `update`, which is flushed to disk first. */
  private async submit(id: string, prepare?: (run: Run) => void): Promise<Run> {
    const run = this.runs.update(id, (current) => {
      prepare?.(current);
      this.steps.beginSubmit(current);
    });
    this.runs.flush();
    if (run.adapter.name !== "paste") return run;
    const copied = await this.desktop.copy(this.runs.authorizedPrompt(run));
    return this.runs.update(id, (current) => {
      current.copied = copied;
    });
  }
}

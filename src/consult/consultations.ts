import { setTimeout as sleep } from "node:timers/promises";
import { TrestleError } from "../base/errors.js";
import { digest, newId } from "../base/ids.js";
import { clip, firstLine } from "../base/wording.js";
import { repositoryDiff } from "../git/diff.js";
import type { Repositories } from "../git/repositories.js";
import type { Channel } from "../policy/audit.js";
import type { Project } from "../policy/project.js";
import type { Change } from "../workspace/citations.js";
import type { Adapter } from "./adapters.js";
import { answerText, hasMark, wrongPaste } from "./answer/wrong-paste.js";
import type { Desktop } from "./desktop.js";
import { tampered } from "./errors.js";
import { changesSince, MAX_PROMPT_BYTES, type Material, tooLarge } from "./material.js";
import { OBSERVATIONS, readObservation, showsWork } from "./observations.js";
import { openReceipt } from "./receipt.js";
import type { Receipt } from "./receipt-schema.js";
import { type Route, workRefused } from "./routes.js";
import { awaitsAnswer, promptDigest, type Run, wasSent } from "./run.js";
import type { Runs } from "./runs.js";
import type { AdapterStep } from "./states.js";
import { acknowledge, type Capture, Steps } from "./steps.js";

export interface Draft extends Route, Pick<Run, "mark" | "topic"> {
  prompt: string;
  /** The question, or the prompt of the owner's own. Its first line names the run. */
  title: string;
  adapter: Adapter;
  /** The whole project by default. */
  allowedPaths?: string[];
  material?: Material;
  follows?: Run;
}

export interface GivenAnswer extends Capture {
  modelLabel?: string;
  /** It takes the place of a whole answer. */
  replace?: boolean;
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
    private readonly repositories: Repositories,
    private readonly key: () => string,
  ) {
    this.steps = new Steps(runs, key);
  }

  init(project: Project, draft: Draft): Run {
    const { run, prompt } = this.plan(project, draft);
    return this.runs.add(run, prompt, draft.material);
  }

  /** The run that `init` would make, and its prompt with secrets masked. Nothing is saved. */
  plan(project: Project, { title, mode, taskKind, adapter, allowedPaths = [], mark, follows, ...draft }: Draft) {
    const prompt = project.masker.mask(draft.prompt);
    const bytes = Buffer.byteLength(prompt);
    if (!prompt.trim())
      throw new TrestleError("invalid_arguments", "The prompt is empty.", "Write the question first.");
    if (bytes > MAX_PROMPT_BYTES) throw tooLarge(bytes);
    const run: Run = {
      id: newId("run"),
      project: project.root,
      state: "draft",
      title: firstLine(project.masker.mask(title)),
      mark,
      topic: project.masker.mask(draft.topic ?? clip(prompt, 2000)),
      follows: follows && { id: follows.id, question: digest(title) },
      conversation: follows?.conversation,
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

  /** The authorized run that this very call has made before, so that a call sent twice asks once. */
  findDuplicate(project: Project, draft: Draft): Run | undefined {
    if (draft.follows) return this.runs.followUpTo(draft.follows);
    const wanted = this.plan(project, draft).run;
    const isSame = ({ prompt, mode, project }: Run) =>
      project === wanted.project && prompt.sha256 === wanted.prompt.sha256 && mode === wanted.mode;
    return this.runs.open().find((run) => run.authorization && isSame(run));
  }

  /** The run that `question` comes after: the latest in the conversation of `id`, unless it has been asked already. */
  runToFollow(project: Project, id: string, question: string): Run {
    const run = this.runs.get(id);
    if (run.project !== project.root)
      throw new TrestleError("invalid_arguments", `${run.id} is about ${run.project}.`, "Ask from that project.");
    if (!run.answer) {
      const next = run.cancelled ? "Ask a new question." : "Wait for it, or cancel that run.";
      throw new TrestleError("out_of_order", `${run.id} has no answer to follow up on.`, next);
    }
    const later = this.runs.followUpTo(run);
    return later && later.follows?.question !== digest(question) ? this.runToFollow(project, later.id, question) : run;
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

  /** Captures, reads, verifies and finalizes: all of it, or nothing. The same answer given again changes nothing. */
  async answer(id: string, project: Project, { modelLabel, replace, ...capture }: GivenAnswer): Promise<Run> {
    const { model_label } = readObservation(OBSERVATIONS.finalize, { model_label: modelLabel });
    const changes = await this.changesSeenBy(this.runs.get(id), project);
    return this.runs.update(id, (run) => {
      const before = run.answer?.whole ? run.answer : undefined;
      if (before?.sha256 === digest(capture.raw) && run.receipt) return;
      const givesWay = before?.presumed && hasMark(answerText(capture.raw, this.runs.prompt(run)), run);
      if (before && !replace && !givesWay) {
        const next = {
          model: "Only the owner can replace it.",
          owner: "To take this one in its place, use --replace.",
        };
        throw new TrestleError("out_of_order", `${run.id} has its answer already.`, next);
      }
      if (before) Object.assign(run, { answer: undefined, replaced: [...(run.replaced ?? []), before] });
      if (run.state === "committing") this.steps.confirmSubmit(run, "acknowledged");
      if (wasSent(run)) acknowledge(run);
      this.steps.capture(run, capture);
      if (before && !run.answer?.whole)
        throw wrongPaste("That breaks off, and the answer that it would replace is whole.");
      this.steps.compress(run, project);
      this.steps.verify(run, project, changes);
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
      const changes = await this.changesSeenBy(runs.get(id), project);
      return runs.update(id, (run) => steps[step](run, project, changes));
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

  /** The runs that wait for ChatGPT's answer, oldest first. */
  waiting(): Run[] {
    return this.runs.open().filter(awaitsAnswer);
  }

  prune(): void {
    this.runs.prune();
  }

  /** A finding may quote code that a diff has removed, or that has changed since it was sent. */
  private async changesSeenBy(run: Run, project: Project): Promise<Change[]> {
    const material = this.runs.material(run);
    const sent = [...material.changes.toReversed(), ...material.texts.map(({ path }) => ({ path, hunks: "" }))];
    // A quotation may reach far beyond the changed lines, so each file's whole text is the context.
    if (sent.length > 0) return [...changesSince(project, material, MAX_PROMPT_BYTES), ...sent];
    // With nothing attached, ChatGPT may have read the uncommitted work by itself.
    const repository = await this.repositories.around(project, project.root);
    const diff = repository && (await repositoryDiff(project, repository, { context: 3 }).catch(() => undefined));
    return diff?.files ?? [];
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

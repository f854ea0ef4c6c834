import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import { TrestleError } from "../base/errors.js";
import { visibleLines } from "../base/visible.js";
import { lines, paragraphs } from "../base/wording.js";
import { MAX_ANSWER_BYTES } from "../consult/answer/wrong-paste.js";
import { draftOf, relatedFiles } from "../consult/bundle.js";
import { answerConsultation } from "../owner/consultations.js";
import { runJson, stepError } from "../tools/consult-report.js";
import { latestOfBoth } from "../tools/cycle-report.js";
import { readInput, readText, seconds } from "./consult-input.js";
import { callAsOwner, openWorkspace } from "./consult-owner.js";
import { type RouteFlags, refuseCycle, reportRun, stepCommands, withRouteFlags } from "./consult-steps.js";
import { reportCycle } from "./cycle.js";
import { inCurrentFolder, JSON_FLAG, report } from "./open.js";

const LISTED_RUNS = 50;
const RANKING_MS = 10_000;

interface AskFlags extends RouteFlags {
  follows?: string;
  files?: string[];
  diff?: string;
  repo?: string;
  waitSec?: number;
}

interface AnswerFlags {
  rawFile?: string;
  clipboard?: boolean;
  replace?: boolean;
  force?: boolean;
  terminalSignal?: boolean;
  partial?: boolean;
  modelLabel?: string;
}

export function consultCommands(program: Command): void {
  const consult = program.command("consult").description("ask ChatGPT for a plan, a review or sources");
  const waitSec = () => new Option("--wait-sec <seconds>", "wait this long for the answer").argParser(seconds);
  withRouteFlags(consult.command("ask").description("bundle a question, have it approved, and hand it over"))
    .argument("<question>", "the question, or - to read it from standard input")
    .option("--follows <id>", "go on in the conversation of that run, and send only what is new")
    .option("--files <glob...>", "files to send with it; a glob that starts with ! leaves files out")
    .addOption(new Option("--diff [base]", "send all that has changed since this ref, or a range").preset("HEAD"))
    .option("--repo <folder>", "for --diff, one repository of a project that holds several")
    .option("--open-browser", "also open ChatGPT in your browser")
    .option("--dry-run", "print the prompt and save nothing")
    .addOption(waitSec())
    .showHelpAfterError("Put the question before --files and --diff. --help lists the flags.")
    .action(ask);
  consult
    .command("answer")
    .description("save and check ChatGPT's answer")
    .argument("<id>")
    .argument("[file]", "the answer; by default standard input, or at a terminal the clipboard")
    .option("--file, --raw-file <file>", "the same as the argument")
    .option("--clipboard", "take it from the clipboard")
    .option("--replace", "take it in place of an answer that was accepted")
    .option("--force", "take it, although it seems to be something else")
    .option("--terminal-signal", "ChatGPT had finished, although the text ends in mid-sentence")
    .addOption(new Option("--partial", "ChatGPT had not finished").conflicts("terminalSignal"))
    .option("--model-label <name>", "the model that answered, for the receipt")
    .option(...JSON_FLAG)
    .action(answer);
  consult
    .command("status")
    .description("show a run with its answer and checks, or list the latest runs")
    .argument("[id]")
    .addOption(waitSec())
    .option(...JSON_FLAG)
    .action(status);
  consult
    .command("receipt")
    .description("check a receipt's seal and print it")
    .argument("<id-or-file>")
    .option(...JSON_FLAG)
    .action(receipt);
  stepCommands(consult);
}

async function ask(typed: string, { dryRun, workspace, waitSec, ...flags }: AskFlags, command: Command): Promise<void> {
  const question = typed === "-" ? await readText("-") : typed;
  await inCurrentFolder(command, async (services, folder) => {
    const { consultations } = services;
    const project = await openWorkspace(
      services,
      workspace ?? (flags.follows ? consultations.runs.get(flags.follows).project : folder),
    );
    if (dryRun) {
      const request = { ...flags, question, task_kind: flags.taskKind };
      const draft = await draftOf(request, { ...services, project });
      const related = await relatedFiles(project, draft, services.codeFinder, Date.now() + RANKING_MS);
      console.error(visibleLines(lines(`It is ${draft.contents}`, related)));
      const shown = process.stdout.isTTY ? visibleLines(draft.prompt) : draft.prompt;
      return report(command, { mode: draft.mode, task_kind: draft.taskKind, prompt: draft.prompt }, shown);
    }
    const given = { ...flags, question, workingDir: project.root };
    const result = await callAsOwner(command, services, project.root, "consult_ask", given);
    if (!result) return;
    const { text, facts } = result;
    const id = String(facts.run_id);
    if (!waitSec) return report(command, runJson(consultations.status(id), consultations.runs), text);
    console.error(text);
    await reportRun(command, services, await consultations.waitFor(id, Date.now() + waitSec * 1000));
  });
}

function answer(id: string, argument: string | undefined, flags: AnswerFlags, command: Command): Promise<void> {
  return inCurrentFolder(command, async (services) => {
    const { consultations } = services;
    if ([argument, flags.rawFile, flags.clipboard].filter(Boolean).length > 1) {
      throw new TrestleError("invalid_arguments", "The answer is given in two ways.", "Choose one.");
    }
    refuseCycle(services, id, "--clipboard");
    const project = await openWorkspace(services, consultations.runs.get(id).project);
    const file = argument ?? flags.rawFile ?? (flags.clipboard || process.stdin.isTTY ? undefined : "-");
    const raw = await (file ? readInput(file) : consultations.desktop.paste(MAX_ANSWER_BYTES));
    const finished = flags.partial ? false : flags.terminalSignal;
    const { modelLabel, replace, force } = flags;
    const run = await answerConsultation(services, project, id, { raw, finished, modelLabel, replace, force }, "cli");
    await reportRun(command, services, run, stepError(run, "verify"));
  });
}

function status(id: string | undefined, { waitSec = 0 }: { waitSec?: number }, command: Command): Promise<void> {
  return inCurrentFolder(command, async (services) => {
    const { consultations, cycles } = services;
    if (id && cycles.store.find(id)?.isInNewChat && !(command.opts().json && consultations.runs.find(id)))
      return reportCycle(command, services, id, waitSec);
    if (id) return reportRun(command, services, await consultations.waitFor(id, Date.now() + waitSec * 1000));
    await cycles.followAll(async (root) => openWorkspace(services, root));
    const runs = latestOfBoth(services, LISTED_RUNS);
    const rows = runs.map((run) => ({ run_id: run.id, state: run.state, workspace: run.project, title: run.title }));
    report(command, rows, visibleLines(lines(...runs.map(({ line }) => line))) || "No consultations yet.");
  });
}

function receipt(source: string, _flags: unknown, command: Command): Promise<void> {
  return inCurrentFolder(command, async ({ consultations }) => {
    const run = /^run_\w+$/.test(source) && !existsSync(source) ? consultations.status(source) : undefined;
    if (run && !run.receipt) throw new TrestleError("out_of_order", `${run.id} has not ended.`, "Finalize it first.");
    const checked = run ? consultations.receiptOf(run) : consultations.checkReceipt(await readText(source));
    report(command, checked, paragraphs(JSON.stringify(checked, null, 2), "The seal holds."));
  });
}

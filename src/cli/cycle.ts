import { type Command, InvalidArgumentError, Option } from "commander";
import { TrestleError } from "../base/errors.js";
import { decode } from "../base/text.js";
import { visibleLines } from "../base/visible.js";
import { ago, indented, lines, paragraphs } from "../base/wording.js";
import { type Entry, outOfOrder, STATES } from "../consult/cycle/cycle.js";
import { MAX_REPLY_BYTES } from "../consult/cycle/reply.js";
import { answerCycle } from "../owner/consultations.js";
import type { Project } from "../policy/project.js";
import { renderForOwner } from "../render/result.js";
import { cycleJson, cycleLine, cycleResult, speakerOf } from "../tools/cycle-report.js";
import type { Services } from "../tools/services.js";
import { readLog, readObject, readText, seconds } from "./consult-input.js";
import { callAsOwner, openWorkspace } from "./consult-owner.js";
import { exitCleanly, inCurrentFolder, JSON_FLAG, report, withServices } from "./open.js";

const LISTED_CYCLES = 50;
/** Longer than a command may run, since its job would be stopped if this process ended first. */
const WHOLE_WAIT_SEC = 2 * 86_400;

/** The flags that are read here. The others go to the tool as they are. */
interface SetFlags {
  message?: string;
  messageFile?: string;
  clipboard?: boolean;
  replace?: boolean;
  observation?: string;
  workspace?: string;
}

interface RecordFlags {
  command?: string;
  output?: string;
  outputFile?: string;
}

export function cycleCommands(program: Command): void {
  const cycle = program.command("cycle").description("run a task with ChatGPT as its planner and reviewer");
  const add = (name: string, description: string) =>
    cycle
      .command(name)
      .description(description)
      .option("--iteration <number>", "if given, it must be the one that is due", iterationNumber)
      .option(...JSON_FLAG);
  const withMessage = (command: Command, what: string) =>
    command
      .addOption(new Option("--brief, --message <text>", what).conflicts("messageFile"))
      .option("--brief-file, --message-file <file>", "the same from a file, or - for standard input")
      .option("--task-id <id>", "Trestle makes one at INIT")
      .option("--observation <file>", "ChatGPT's page as a JSON object, in a file or as it is");

  withMessage(
    add("set", "start a task, put its work up for review, or pass on ChatGPT's reply"),
    "the goal, the result, a reason, or ChatGPT's reply",
  )
    .argument("[id]", "the run; with INIT, leave it out for a new conversation")
    .option("--state <state>", `${STATES.join(", ")}; leave it out with a reply`)
    .addOption(new Option("--clipboard", "take the reply from the clipboard").conflicts(["message", "messageFile"]))
    .addOption(new Option("--replace", "take the reply in place of the latest one").conflicts("state"))
    .option("--override", "with DONE: accept the work on your own word")
    .option("--timeout-sec <seconds>", "for the checks; 600 by default", seconds)
    .option("--files <glob...>", "for INIT: files to send along, if ChatGPT is not connected")
    .option("--adapter <name>", "for INIT: inbox, paste or browser; inbox by default if ChatGPT is connected")
    .option("--workspace <folder>", "for INIT: the project; the current folder by default")
    .action(set);
  add("record-execution", "run an iteration's tests and record them, or record ones that you ran")
    .argument("<id>")
    .argument("[command...]", "after --, the command for Trestle to run; the plan's checks by default")
    .option("--command <command>", "the same, as plain words; with --exit-status it is only noted")
    .option("--cwd <folder>", "where it runs, from the project's folder")
    .option("--timeout-sec <seconds>", "600 by default", seconds)
    .option("--network", "let it use the network")
    .option("--unsandboxed", "run it outside the sandbox")
    .option("--changed-file, --changed-files <path...>", "Trestle finds them itself, and compares")
    .option("--tests <summary>", "such as: 27 passed")
    .option("--exit-status <status>", "of tests that you ran: the exit code, ok, failed or blocked")
    .addOption(new Option("--output <text>", "their log; its end is kept").conflicts("outputFile"))
    .option("--output-file <file>", "the same from a file, or - for standard input")
    .action(record);
  withMessage(
    add("handoff", "print the message that carries the task to a new conversation"),
    "the progress so far, then KNOWN_ISSUES: and any of those",
  )
    .argument("<id>")
    .action((id, flags, command) => set(id, { ...flags, state: "HANDOFF" }, command));
  cycle
    .command("status")
    .description("show a cycle with its messages, or list the latest")
    .argument("[id]")
    .option("--wait-sec <seconds>", "wait this long for a reply or a command", seconds)
    .option("--copy", "copy the message that waits, with its diff and checks; with no clipboard, print it")
    .option(...JSON_FLAG)
    .action(status);
}

function iterationNumber(text: string): number {
  if (/^\d{1,6}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a whole number from 0 up.");
}

async function set(id: string | undefined, given: SetFlags, command: Command): Promise<void> {
  const { messageFile, clipboard, workspace = ".", replace, ...flags } = given;
  const typed = messageFile ? await readText(messageFile) : flags.message;
  const observation = flags.observation && (await readObject(flags.observation));
  await inProjectOf(command, id, workspace, async (services, project) => {
    const message = clipboard ? decode(await services.consultations.desktop.paste(MAX_REPLY_BYTES)) : typed;
    if (message?.trim() === "") throw new TrestleError("invalid_arguments", "The message is empty.", "Give it again.");
    if (replace && id) {
      await answerCycle(services, project, id, { text: message ?? "", replace }, "cli");
      return reportCycle(command, services, id, 0);
    }
    await callAndReport(command, services, project, "cycle_set", {
      ...flags,
      runId: id,
      message,
      observation,
      workingDir: project.root,
    });
  });
}

/** The sandbox trusts no program under a root, so the cycle's project must be one wherever the command is typed. */
async function inProjectOf(
  command: Command,
  id: string | undefined,
  folder: string,
  work: (services: Services, project: Project) => Promise<void>,
) {
  const root = await withServices(
    command,
    async (services) => (await openWorkspace(services, id ? services.cycles.projectOf(id) : folder)).root,
  );
  const run = async (services: Services) => {
    exitCleanly(services, 1);
    await work(services, await openWorkspace(services, root));
  };
  await withServices(command, run, [root]);
}

async function record(id: string, argv: string[], { outputFile, ...flags }: RecordFlags, command: Command) {
  if (flags.command && argv.length > 0)
    throw new TrestleError("invalid_arguments", "The command is given in two ways.", "Choose one.");
  const output = outputFile ? await readLog(outputFile) : flags.output;
  const args = { ...flags, runId: id, command: argv.length > 0 ? argv : flags.command, output };
  await inProjectOf(command, id, ".", (services, project) =>
    callAndReport(command, services, project, "cycle_record", args),
  );
}

async function callAndReport(command: Command, services: Services, { root }: Project, tool: string, args: object) {
  const result = await callAsOwner(command, services, root, tool, { ...args, waitSec: WHOLE_WAIT_SEC });
  if (!result) return;
  const cycle = services.cycles.store.get(String(result.facts.run_id));
  report(command, { ...cycleJson(cycle, services), message: result.hidden?.message, text: result.text }, result.text);
}

function status(
  id: string | undefined,
  { waitSec = 0, copy }: { waitSec?: number; copy?: boolean },
  command: Command,
): Promise<void> {
  return inCurrentFolder(command, async (services) => {
    if (id && copy) {
      const { cycles, consultations } = services;
      const cycle = cycles.store.get(id);
      if (!cycle.isWaiting) throw outOfOrder(cycle, "No message waits for a reply.");
      const request = await cycles.request(await openWorkspace(services, cycle.project), cycle);
      const copied = await consultations.desktop.copy(request);
      const next = `It is on the clipboard. Paste it once, copy the reply, and run: trestle cycle set ${id} --clipboard`;
      return report(command, { copied, request }, copied ? next : visibleLines(request));
    }
    if (id) return reportCycle(command, services, id, waitSec);
    await services.cycles.followAll(async (root) => openWorkspace(services, root));
    const latest = services.cycles.store.latest(LISTED_CYCLES);
    const rows = latest.map((cycle) => cycleJson(cycle, services));
    report(command, rows, visibleLines(lines(...latest.map(cycleLine))) || "No cycles yet.");
  });
}

export async function reportCycle(command: Command, services: Services, id: string, waitSec: number): Promise<void> {
  const { cycles } = services;
  const project = await openWorkspace(services, cycles.projectOf(id));
  const cycle = await cycles.waitFor(project, id, Date.now() + waitSec * 1000);
  const entry = (each: Entry) =>
    lines(`${each.state} ${each.iteration}, ${speakerOf(each)}, ${ago(each.at)}`, indented(each.text));
  const text = paragraphs(
    `run_id: ${cycle.id}\nstatus: ${cycle.state}`,
    lines(...cycle.history.map(entry)),
    await renderForOwner(cycleResult(project, { cycle }, services), project.masker),
  );
  report(command, cycleJson(cycle, services), visibleLines(text));
}

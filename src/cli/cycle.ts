import { type Command, InvalidArgumentError, Option } from "commander";
import { TrestleError } from "../base/errors.js";
import { decode } from "../base/text.js";
import { visibleLines } from "../base/visible.js";
import { ago, indented, lines, paragraphs } from "../base/wording.js";
import { type Entry, STATES } from "../consult/cycle/cycle.js";
import { MAX_REPLY_BYTES } from "../consult/cycle/reply.js";
import { cycleJson, cycleLine, describeCycle } from "../consult/cycle/report.js";
import type { Services } from "../tools/services.js";
import { readLog, readObject, readText, seconds } from "./consult-input.js";
import { callAsOwner, openWorkspace } from "./consult-owner.js";
import { exitCleanly, inCurrentFolder, JSON_FLAG, report, withServices } from "./open.js";

const LISTED_CYCLES = 50;
/** Longer than a command may run. Its job would end with this process. */
const WHOLE_WAIT_SEC = 2 * 86_400;
const SPEAKERS = { trestle: "to ChatGPT", chatgpt: "from ChatGPT", caller: "set here" };

interface SetFlags {
  state?: string;
  iteration?: number;
  taskId?: string;
  message?: string;
  messageFile?: string;
  clipboard?: boolean;
  adapter?: string;
  observation?: string;
  workspace?: string;
}

interface RecordFlags {
  iteration?: number;
  command?: string;
  cwd?: string;
  timeoutSec?: number;
  network?: boolean;
  unsandboxed?: boolean;
  changedFiles?: string[];
  tests?: string;
  exitStatus?: string;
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
    add("set", "move the cycle: print the message to send, or read ChatGPT's reply"),
    "the goal, the result, a reason, or ChatGPT's reply",
  )
    .argument("[id]", "the run; with INIT, leave it out for a new conversation")
    .option("--state <state>", `${STATES.join(", ")}; leave it out with a reply`)
    .addOption(new Option("--clipboard", "take the reply from the clipboard").conflicts(["message", "messageFile"]))
    .option("--adapter <name>", "for INIT: paste, the default, or browser")
    .option("--workspace <folder>", "for INIT: the project; the current folder by default")
    .action(set);
  add("record-execution", "run an iteration's tests and record them, or record ones that you ran")
    .argument("<id>")
    .argument("[command...]", "after --, the command for Trestle to run")
    .option("--command <command>", "the same, as plain words; with --exit-status it is only noted")
    .option("--cwd <folder>", "where it runs, from the project's folder")
    .option("--timeout-sec <seconds>", "600 by default", seconds)
    .option("--network", "let it use the network")
    .option("--unsandboxed", "run it outside the sandbox")
    .option("--changed-files <path...>", "Trestle finds them itself, and compares")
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
    .option(...JSON_FLAG)
    .action(status);
}

function iterationNumber(text: string): number {
  if (/^\d{1,6}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a whole number from 0 up.");
}

async function set(id: string | undefined, flags: SetFlags, command: Command): Promise<void> {
  const { state, iteration, adapter, taskId: task_id } = flags;
  const typed = flags.messageFile ? await readText(flags.messageFile) : flags.message;
  const observation = flags.observation && (await readObject(flags.observation));
  await inCurrentFolder(command, async (services, folder) => {
    const { root } = await openWorkspace(services, id ? services.cycles.projectOf(id) : (flags.workspace ?? folder));
    const message = flags.clipboard ? decode(await services.consultations.desktop.paste(MAX_REPLY_BYTES)) : typed;
    const args = { run_id: id, state, iteration, task_id, message, adapter, observation, working_dir: root };
    await callAndReport(command, services, root, "cycle_set", args);
  });
}

async function record(id: string, argv: string[], flags: RecordFlags, command: Command): Promise<void> {
  if (flags.command && argv.length > 0)
    throw new TrestleError("invalid_arguments", "The command is given in two ways.", "Choose one.");
  const { iteration, cwd, network, unsandboxed, tests } = flags;
  const args = {
    ...{ run_id: id, iteration, cwd, network, unsandboxed, tests, wait_sec: WHOLE_WAIT_SEC },
    command: argv.length > 0 ? argv : flags.command,
    timeout_sec: flags.timeoutSec,
    changed_files: flags.changedFiles,
    exit_status: flags.exitStatus,
    output: flags.outputFile ? await readLog(flags.outputFile) : flags.output,
  };
  // The sandbox trusts no program under a root, so the cycle's project must be one wherever this is typed.
  let root = "";
  await withServices(command, (services) => {
    root = services.cycles.projectOf(id);
  });
  const run = (services: Services) => {
    exitCleanly(services, 1);
    return callAndReport(command, services, root, "cycle_record", args);
  };
  await withServices(command, run, [root]);
}

async function callAndReport(command: Command, services: Services, root: string, tool: string, args: object) {
  const result = await callAsOwner(command, services, root, tool, args);
  if (!result) return;
  const cycle = services.cycles.ledger.get(String(result.facts.run_id));
  const message = cycle.history.findLast(({ from, text }) => from === "trestle" && result.text.includes(text))?.text;
  report(command, { ...cycleJson(cycle, services), message, text: result.text }, visibleLines(result.text));
}

function status(id: string | undefined, { waitSec = 0 }: { waitSec?: number }, command: Command): Promise<void> {
  return inCurrentFolder(command, async (services) => {
    if (id) return reportCycle(command, services, id, waitSec);
    const latest = services.cycles.ledger.latest(LISTED_CYCLES);
    const rows = latest.map((cycle) => cycleJson(cycle, services));
    report(command, rows, visibleLines(lines(...latest.map(cycleLine))) || "No cycles yet.");
  });
}

export async function reportCycle(command: Command, services: Services, id: string, waitSec: number): Promise<void> {
  const { cycles } = services;
  const project = await openWorkspace(services, cycles.projectOf(id));
  const cycle = await cycles.waitFor(project, id, Date.now() + waitSec * 1000);
  const entry = ({ from, state, iteration, text, at }: Entry) =>
    lines(`${state} ${iteration}, ${SPEAKERS[from]}, ${ago(at)}`, indented(text));
  const text = paragraphs(
    `run_id: ${cycle.id}\nstatus: ${cycle.state}`,
    lines(...cycle.history.map(entry)),
    describeCycle(cycle, services),
  );
  report(command, cycleJson(cycle, services), visibleLines(text));
}

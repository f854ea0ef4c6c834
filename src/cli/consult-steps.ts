import { type Command, Option } from "commander";
import * as z from "zod";
import { type ErrorCode, TrestleError } from "../base/errors.js";
import { visibleLines } from "../base/visible.js";
import { lines, size } from "../base/wording.js";
import { builtInAdapter, ownAdapter } from "../consult/adapters.js";
import { OBSERVATIONS } from "../consult/observations.js";
import { chooseRoute, MODES, TASK_KINDS } from "../consult/routes.js";
import type { Run } from "../consult/run.js";
import type { AdapterStep } from "../consult/states.js";
import { authorizeConsultation } from "../owner/consultations.js";
import { Masker } from "../policy/masker.js";
import { runJson, runResult, stepError } from "../tools/consult-report.js";
import type { Services } from "../tools/services.js";
import { readInput, readObject, readText } from "./consult-input.js";
import { openWorkspace, ownerAgrees, ownerText } from "./consult-owner.js";
import { exitCodeOf, inCurrentFolder, JSON_FLAG, report } from "./open.js";

const STEPS: [AdapterStep, string, z.ZodObject?][] = [
  ["preflight", "check that the prompt may be sent", OBSERVATIONS.preflight],
  ["begin-submit", "record the one send, before it is made; with paste, copy the prompt"],
  ["confirm-submit", "record that the prompt was sent", OBSERVATIONS["confirm-submit"]],
  ["observe", "record how far ChatGPT has got", OBSERVATIONS.observe],
  ["capture", "save the raw answer", OBSERVATIONS.capture],
  ["recover", "find out what to do after a break; it never sends", OBSERVATIONS.recover],
  ["compress", "read the answer into its parts"],
  ["verify", "check findings and citations; once ended, check the files against the receipt"],
  ["finalize", "end the run and seal its receipt", OBSERVATIONS.finalize],
  ["cancel", "end a run that has no whole answer"],
];

export interface RouteFlags {
  mode?: string;
  taskKind?: string;
  workspace?: string;
  adapter?: string;
  dryRun?: boolean;
}

export function withRouteFlags(command: Command): Command {
  return command
    .option("--mode <mode>", `${MODES.join(" or ")}; by default it follows from the kind of task`)
    .option("--task-kind <kind>", TASK_KINDS.join(", "))
    .option("--workspace <folder>", "the project; the current folder by default")
    .option("--adapter <name>", "paste, the default, inbox or browser")
    .option(...JSON_FLAG);
}

export async function reportRun(command: Command, { consultations: { runs } }: Services, run: Run, error?: ErrorCode) {
  const { facts = {}, ...result } = runResult(run, runs);
  const shown = await ownerText({ ...result, facts, masker: new Masker(), text: "" });
  const next = run.state === "draft" && `Read it, then run: trestle consult authorize ${run.id}`;
  report(command, runJson(run, runs), visibleLines(lines(shown, next)));
  if (error) process.exitCode = exitCodeOf(error);
}

/** A cycle's replies and its end go through the cycle. */
export function refuseCycle({ cycles }: Services, id: string, instead: string): void {
  if (cycles.store.find(id)?.isInNewChat)
    throw new TrestleError("out_of_order", `${id} is a cycle.`, `Run: trestle cycle set ${id} ${instead}`);
}

export function stepCommands(consult: Command): void {
  withRouteFlags(consult.command("init").description("start a run from a prompt of your own"))
    .option("--prompt-file <file>", "the prompt, or - for standard input")
    .addOption(new Option("--prompt-text <text>", "the prompt itself").conflicts("promptFile"))
    .addOption(new Option("--adapter-manifest <file>", "an adapter of your own").conflicts("adapter"))
    .option("--allowed-path <path...>", "a finding outside these fails")
    .option("--dry-run", "check the route, the adapter and the prompt, and save nothing")
    .action(init);
  consult
    .command("authorize")
    .description("allow this exact prompt to be sent; at a terminal it is shown first")
    .argument("<id>")
    .option(...JSON_FLAG)
    .action(authorize);
  for (const [step, description, schema] of STEPS) {
    const command = consult.command(step).description(description).argument("<id>");
    if (step === "capture") command.requiredOption("--raw-file <file>", "the answer, or - for standard input");
    if (step === "preflight") command.option("--dry-run", "judge the page and save nothing");
    if (step === "confirm-submit")
      command.addOption(new Option("--unknown", "the same as --no-acknowledged").implies({ acknowledged: false }));
    const facts = schema ? addObservationFlags(command, schema) : [];
    command.option(...JSON_FLAG).action(async (id: string, flags) => {
      const given = facts.flatMap(({ key, flag }) => (flags[flag] === undefined ? [] : [[key, flags[flag]]]));
      const fromFile = flags.observation && (await readObject(flags.observation));
      const observation = fromFile || given.length > 0 ? { ...fromFile, ...Object.fromEntries(given) } : undefined;
      const raw = flags.rawFile && (await readInput(flags.rawFile));
      await inCurrentFolder(command, async (services) => {
        const { consultations } = services;
        if (step === "cancel") refuseCycle(services, id, "--state BLOCKED");
        const project = () => openWorkspace(services, consultations.runs.get(id).project);
        const input = { project, source: "owner", observation, raw, dryRun: flags.dryRun } as const;
        const run = await consultations.take(id, step, input);
        if (step === "cancel" || step === "capture")
          services.audit.decided("cli", `consult ${step}`, run.id, run.project);
        await reportRun(command, services, run, stepError(run, step));
      });
    });
  }
}

/** Each field of an observation is a flag too. */
function addObservationFlags(command: Command, schema: z.ZodObject): { key: string; flag: string }[] {
  command.option("--observation <file>", "the flags below as a JSON object, in a file or as it is");
  return Object.entries<z.ZodType>(schema.shape).map(([key, field]) => {
    const name = key.replaceAll("_", "-");
    const inner = field instanceof z.ZodOptional || field instanceof z.ZodDefault ? field.unwrap() : field;
    const isSwitch = inner instanceof z.ZodBoolean;
    const description = field.description ?? (inner instanceof z.ZodType ? inner.description : "");
    const alias = key === "conversation_id" ? "--conversation-identity, " : "";
    const option = new Option(isSwitch ? `--${name}` : `${alias}--${name} <value>`, description);
    command.addOption(inner instanceof z.ZodNumber ? option.argParser(Number) : option);
    if (isSwitch && field.parse(undefined) !== false) command.option(`--no-${name}`, "the opposite");
    return { key, flag: option.attributeName() };
  });
}

async function init(
  flags: RouteFlags & { promptFile?: string; promptText?: string; adapterManifest?: string; allowedPath?: string[] },
  command: Command,
): Promise<void> {
  const route = chooseRoute(flags);
  const prompt = flags.promptFile ? await readText(flags.promptFile) : flags.promptText;
  if (prompt === undefined)
    throw new TrestleError("invalid_arguments", "No prompt is given.", "Give --prompt-file or --prompt-text.");
  const own = flags.adapterManifest && ownAdapter(await readObject(flags.adapterManifest), route.mode);
  await inCurrentFolder(command, async (services, folder) => {
    const { consultations } = services;
    const adapter = own || builtInAdapter(flags.adapter ?? "paste", route.mode);
    const project = await openWorkspace(services, flags.workspace ?? folder);
    const draft = { ...route, prompt, title: prompt, adapter, allowedPaths: flags.allowedPath };
    if (!flags.dryRun) return reportRun(command, services, consultations.init(project, draft));
    const { bytes } = consultations.plan(project, draft).run.prompt;
    const planned = { mode: route.mode, task_kind: route.taskKind, adapter: adapter.name, prompt_bytes: bytes };
    report(command, planned, `${size(bytes)} would go to ${route.mode}, by the adapter ${adapter.name}.`);
  });
}

function authorize(id: string, _flags: unknown, command: Command): Promise<void> {
  return inCurrentFolder(command, async (services) => {
    const { consultations } = services;
    const run = consultations.runs.get(id);
    if (process.stdin.isTTY && run.state === "draft") {
      const shown = visibleLines(consultations.runs.prompt(run)).replace(/^/gm, "│ ");
      if (!(await ownerAgrees(`${shown}\nSend these ${size(run.prompt.bytes)} to ChatGPT (${run.mode})?`)))
        throw new TrestleError("approval_denied", `${run.id} is not authorized.`, "Nothing was sent.");
    }
    await reportRun(command, services, authorizeConsultation(services, id, "cli"));
  });
}

// What the consult and cycle commands read, and what they print.

import { createReadStream, existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { createInterface } from "node:readline/promises";
import { TextDecoder } from "node:util";
import { type Command, InvalidArgumentError } from "commander";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { type ErrorCode, TrestleError } from "../base/errors.js";
import { realPath } from "../base/paths.js";
import { decode, encodingOf, isBinary, lineAt } from "../base/text.js";
import { visible } from "../base/visible.js";
import { paragraphs, size } from "../base/wording.js";
import { READ_LOG_BYTES } from "../consult/cycle/sanitize.js";
import { describeRun, runJson } from "../consult/report.js";
import type { Run } from "../consult/run.js";
import { MAX_ANSWER_BYTES } from "../consult/steps.js";
import { describeApproval } from "../policy/display.js";
import type { Project } from "../policy/project.js";
import { Roots } from "../policy/roots.js";
import { AskThroughHost } from "../server/gate.js";
import { type Caller, callTool } from "../server/pipeline.js";
import { PROFILE_BY_NAME } from "../server/profiles.js";
import type { Result } from "../server/result.js";
import type { Services } from "../tools/services.js";
import { exitCodeOf, report } from "./open.js";

export function seconds(text: string): number {
  if (Number(text) >= 0) return Number(text);
  throw new InvalidArgumentError("It must be a number of seconds.");
}

function streamOf(file: string): AsyncIterable<Buffer> {
  if (file === "-") return process.stdin;
  if (existsSync(file) && !statSync(file).isDirectory()) return createReadStream(file);
  throw new TrestleError("invalid_arguments", `There is no file ${file}.`, "Check its path.");
}

/** The bytes of a file, or with "-" of standard input. */
export async function readInput(file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of streamOf(file)) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_ANSWER_BYTES) {
      throw new TrestleError(
        "over_limit",
        `The input is over ${size(MAX_ANSWER_BYTES)}.`,
        "Check that it is the right one.",
      );
    }
  }
  return Buffer.concat(chunks);
}

export async function readText(file: string): Promise<string> {
  const bytes = await readInput(file);
  if (isBinary(bytes)) throw new TrestleError("invalid_arguments", `${file} is not text.`, "Check its path.");
  return decode(bytes);
}

/** The end of a log of any length: more than a record reads, so that the record says that it was cut. */
export async function readLog(file: string): Promise<string> {
  let decoder: TextDecoder | undefined;
  let end = "";
  for await (const chunk of streamOf(file)) {
    decoder ??= new TextDecoder(encodingOf(chunk));
    end += decoder.decode(chunk, { stream: true });
    if (end.length > 4 * READ_LOG_BYTES) end = end.slice(-2 * READ_LOG_BYTES);
  }
  return end;
}

/** `source` is a file, or the JSON itself. Comments and trailing commas pass, as they do in the settings. */
export async function readObject(source: string): Promise<object> {
  const isInline = source.trimStart().startsWith("{");
  const text = isInline ? source : await readText(source);
  const errors: ParseError[] = [];
  const value = parse(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (!first && value && typeof value === "object" && !Array.isArray(value)) return value;
  const fault = first ? ` (${printParseErrorCode(first.error)}, line ${lineAt(text, first.offset)})` : "";
  const cause = `${isInline ? "The argument" : source} is not a JSON object${fault}.`;
  throw new TrestleError("invalid_arguments", cause, "docs/schemas has examples.");
}

/** The owner's commands reach any folder that can be a project, wherever they are typed. */
function ownersRoots({ home }: Services, folder: string): Roots {
  if (!existsSync(folder) || !statSync(folder).isDirectory()) {
    throw new TrestleError("invalid_arguments", `The workspace ${folder} is not a folder.`, "Check its path.");
  }
  return new Roots([resolve(folder)], [home.root]);
}

export function openWorkspace(services: Services, folder: string): Promise<Project> {
  return services.projects.within(ownersRoots(services, folder)).open(realPath(resolve(folder)));
}

/** An answer or a file could hold escape codes that rewrite the screen. */
export function forScreen(text: string): string {
  return text.split(/\r?\n/).map(visible).join("\n");
}

export function reportRun(command: Command, { consultations }: Services, run: Run, fault?: ErrorCode): void {
  const files = consultations.runs.files(run);
  const text = paragraphs(
    `run_id: ${run.id}\nstate: ${run.state}`,
    run.state === "draft" && `Read ${files.prompt}, then run: trestle consult authorize ${run.id}`,
    run.state !== "draft" && describeRun(run, consultations, files.answer),
    run.receipt && `Receipt: ${files.receipt}`,
  );
  report(command, runJson(run, consultations), forScreen(text));
  if (fault) process.exitCode = exitCodeOf(fault);
}

/** Asks on standard error, which leaves standard output to `--json`. Anything but yes is no. */
export async function ownerAgrees(shown: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  console.error(shown);
  const closed = new Promise<string>((done) => terminal.once("close", () => done("")));
  const typed = await Promise.race([terminal.question("Approve? [y]es, [n]o: ").catch(() => ""), closed]);
  terminal.close();
  return /^\s*y(?:es)?\s*$/i.test(typed);
}

/** Calls a tool of profile consult on `folder`. A failure is printed, and gives no result. */
export async function callAsOwner(
  command: Command,
  services: Services,
  folder: string,
  tool: string,
  args: object,
): Promise<Result | undefined> {
  const result = await askOwnerAndCall(services, folder, tool, JSON.parse(JSON.stringify(args)));
  const { text, error, fields } = result;
  if (!error) return result;
  // The pipeline's last line names resume_call, which a command line does not have.
  const again = "Only the owner can answer, in Trestle. Then run this command again.";
  const shown = fields.approval_id ? text.replace(/.*$/, again) : text;
  if (fields.approval_id) report(command, { error, ...fields, text: shown }, forScreen(shown));
  else console.error(forScreen(shown));
  process.exitCode = exitCodeOf(error);
  return undefined;
}

/** At a terminal the owner is asked here. Anywhere else the approval waits like any other. */
async function askOwnerAndCall(services: Services, folder: string, tool: string, args: Record<string, unknown>) {
  const caller: Caller = {
    door: "cli",
    signal: new AbortController().signal,
    canElicit: process.stdin.isTTY,
    progress: () => {},
    roots: ownersRoots(services, folder),
  };
  for (;;) {
    try {
      return await callTool(services, PROFILE_BY_NAME.consult, tool, args, caller);
    } catch (error) {
      if (!(error instanceof AskThroughHost)) throw error;
      const { approvals } = services;
      const decision = (await ownerAgrees(describeApproval(error.approval))) ? "approved" : "denied";
      if (approvals.get(error.approval.id).state === "pending")
        approvals.answer(error.approval.id, decision, "terminal");
    }
  }
}

// What the consult commands read, and what they print.

import { createReadStream, existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { createInterface } from "node:readline/promises";
import type { Command } from "commander";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { type ErrorCode, TrestleError } from "../base/errors.js";
import { realPath } from "../base/paths.js";
import { decode, isBinary, lineAt } from "../base/text.js";
import { visible } from "../base/visible.js";
import { paragraphs, size } from "../base/wording.js";
import { describeRun, runJson } from "../consult/report.js";
import type { Run } from "../consult/run.js";
import { MAX_ANSWER_BYTES } from "../consult/steps.js";
import type { Project } from "../policy/project.js";
import { Roots } from "../policy/roots.js";
import type { Services } from "../tools/services.js";
import { exitCodeOf, report } from "./open.js";

/** The bytes of a file, or with "-" of standard input. */
export async function readInput(file: string): Promise<Buffer> {
  if (file !== "-" && (!existsSync(file) || statSync(file).isDirectory())) {
    throw new TrestleError("invalid_arguments", `There is no file ${file}.`, "Check its path.");
  }
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of file === "-" ? process.stdin : createReadStream(file)) {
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
export function ownersRoots({ home }: Services, folder: string): Roots {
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

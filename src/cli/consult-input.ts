// What the consult and cycle commands read: files, standard input and flags.

import { createReadStream, existsSync, statSync } from "node:fs";
import { TextDecoder } from "node:util";
import { InvalidArgumentError } from "commander";
import * as z from "zod";
import { checkJson } from "../base/checked-json.js";
import { TrestleError } from "../base/errors.js";
import { decode, encodingOf, isBinary } from "../base/text.js";
import { lines, size } from "../base/wording.js";
import { MAX_ANSWER_BYTES } from "../consult/answer/wrong-paste.js";
import { READ_LOG_BYTES } from "../consult/cycle/sanitize.js";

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
  const schema = () => z.record(z.string(), z.unknown(), "it must be a JSON object");
  const { value, faults } = checkJson(text, isInline ? "The argument" : source, schema);
  if (value) return value;
  throw new TrestleError("invalid_arguments", lines(...faults), "docs/schemas has examples.");
}

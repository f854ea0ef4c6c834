import { hint } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { clip } from "../base/wording.js";
import type { JsonValue } from "./protocol.js";

const MAX_SCHEMA_BYTES = 65_536;

/** An answer that must be JSON of a given shape. Codex passes a schema on, but checks nothing against it. */
export interface AnswerFormat {
  schema: JsonValue;
  /** The answer as the caller is to read it. It throws `invalid_answer` if the answer misses the schema. */
  read(answer: string): string;
}

export function invalidAnswer(problem: string): TrestleError {
  const cause = `Codex's answer does not match the schema: ${clip(problem, 1000)}`;
  return new TrestleError("invalid_answer", cause, hint`Ask for a corrected one with codex_reply and output_schema.`);
}

export function parseAnswer(answer: string): unknown {
  try {
    return JSON.parse(answer);
  } catch {
    throw invalidAnswer("it is not JSON.");
  }
}

export async function answerFormat(given: Record<string, unknown>): Promise<AnswerFormat> {
  const invalid = (problem: string) =>
    new TrestleError("invalid_arguments", `output_schema ${problem}`, "Correct the schema.");
  const text = JSON.stringify({ ...given, $schema: undefined, $async: undefined });
  if (Buffer.byteLength(text) > MAX_SCHEMA_BYTES) throw invalid(`is over ${MAX_SCHEMA_BYTES} bytes.`);
  if (given.type !== "object") throw invalid('must have "type": "object" at its root.');
  const open = openObject(given, "the root");
  if (open) throw invalid(`is one that the model's API would refuse: ${open}.`);

  const { default: Ajv2020 } = await import("ajv/dist/2020.js");
  const ajv = new Ajv2020({ allErrors: true, strict: false, validateFormats: false });
  const schema = JSON.parse(text);
  try {
    const validate = ajv.compile(schema);
    const read = (answer: string) => {
      if (!validate(parseAnswer(answer))) throw invalidAnswer(ajv.errorsText(validate.errors, { dataVar: "answer" }));
      return answer;
    };
    return { schema, read };
  } catch (error) {
    throw invalid(`is not a valid JSON Schema: ${error instanceof Error ? error.message : error}`);
  }
}

/** The API takes only closed objects whose properties are all required. Finding out there would cost a request. */
function openObject(node: unknown, place: string): string | undefined {
  if (typeof node !== "object" || node === null) return undefined;
  const fields: Record<string, unknown> = { ...node };
  if ([fields.type].flat().includes("object")) {
    if (fields.additionalProperties !== false) return `${place} needs "additionalProperties": false`;
    const optional = Object.keys(fields.properties ?? {}).find((name) => ![fields.required].flat().includes(name));
    if (optional) return `${place} must list "${optional}" as required (let it be null instead)`;
  }
  const inner = ["properties", "$defs", "definitions", "anyOf"].flatMap((key) => Object.entries(fields[key] ?? {}));
  return [...inner, [`an item of ${place}`, fields.items] as const]
    .map(([name, child]) => openObject(child, name))
    .find(Boolean);
}

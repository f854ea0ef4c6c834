import { readFileSync } from "node:fs";
import { visit } from "jsonc-parser";
import { hint } from "../base/body.js";
import { syntaxFault } from "../base/checked-json.js";
import { TrestleError, tellUser } from "../base/errors.js";
import type { Source } from "../base/source-settings.js";
import { decode, lineAt } from "../base/text.js";
import { count, listSome, size } from "../base/wording.js";
import { KEY_SPAN } from "../policy/secret-shapes.js";
import { MAX_DOCUMENT_BYTES, sourceFileSize } from "./files.js";
import { isRedacted, REDACTED } from "./redaction.js";

const SHAPE_LINES = 300;
/** An object with more keys than this is taken for a table, keyed by its rows' ids. */
const RECORD_KEYS = 100;

/** A scalar is kept as its JSON text, so that no number loses digits. */
type Json = string | Json[] | Map<string, Json>;
const HIDDEN = JSON.stringify(REDACTED);

export interface JsonDocument {
  source: Source;
  /** An API's answer. Without it, the source's file is read. */
  text?: string;
}

export interface JsonQuery extends JsonDocument {
  pointer: string;
  /** What a query has before its pointer. */
  prefix: string;
  offset: number;
  bytes: number;
}

/** The items or entries of a value, from `offset`, one to a row. */
export interface JsonPage {
  unit: "item" | "key" | "value";
  total: number;
  rows: string[];
}

export function jsonPage(request: JsonQuery): JsonPage {
  const { source, pointer, prefix, offset, bytes } = request;
  const value = follow(parse(request), pointer);
  const longest = bytes + KEY_SPAN;
  if (typeof value === "string") return { unit: "value", total: 1, rows: [value.slice(0, longest)].slice(offset) };

  const isList = Array.isArray(value);
  const rows: string[] = [];
  let skipped = 0;
  let used = 0;
  for (const [key, inner] of value.entries()) {
    if (skipped++ < offset) continue;
    if (used > bytes || (isList && rows.length === source.max_rows)) break;
    const whole = compact(inner, source.max_rows);
    const isTooLarge = typeof inner !== "string" && Buffer.byteLength(whole) > (isList ? bytes : bytes / 2);
    const deeper = JSON.stringify(`${prefix}${pointer.replace(/^\/$/, "")}/${escaped(String(key))}`);
    const shown = isTooLarge ? `<${typeOf(inner)}, ${size(whole.length)}: query ${deeper}>` : whole.slice(0, longest);
    rows.push(isList ? shown : `${JSON.stringify(key)}: ${shown}`);
    used += shown.length + 1;
  }
  return { unit: isList ? "item" : "key", total: isList ? value.length : value.size, rows };
}

/** Each place in the document, as a pointer with `*` for any item, and the types found there. */
export function jsonShape(document: JsonDocument): string[] {
  const places = new Map<string, Set<string>>();
  const queue: [string, Json][] = [["", parse(document)]];
  for (const [place, value] of queue) {
    if (!places.has(place) && places.size === SHAPE_LINES) continue;
    const type = Array.isArray(value) && !place.includes("*") ? `array of ${value.length}` : typeOf(value);
    places.set(place, (places.get(place) ?? new Set<string>()).add(type));
    if (typeof value === "string") continue;
    const isTable = Array.isArray(value) || value.size > RECORD_KEYS;
    for (const [key, inner] of [...value.entries()].slice(0, RECORD_KEYS))
      queue.push([`${place}/${isTable ? "*" : escaped(String(key))}`, inner]);
  }
  const shape = [...places].map(([place, types]) => `${place || "The document"}: ${[...types].join(" or ")}`);
  return places.size < SHAPE_LINES ? shape : [...shape, `[Only the first ${SHAPE_LINES} places are listed.]`];
}

function parse({ source, text = "" }: JsonDocument): Json {
  if (source.kind !== "json_file") return build(text, "The answer", source.redact);
  const bytes = sourceFileSize(source.path);
  if (bytes <= MAX_DOCUMENT_BYTES) return build(decode(readFileSync(source.path)), source.path, source.redact);
  const cause = `${source.path} is ${size(bytes)}, and a JSON source may be ${size(MAX_DOCUMENT_BYTES)}.`;
  throw new TrestleError("over_limit", cause, tellUser("SQLite has no such limit."));
}

/** Redacted values are dropped here, so that nothing later can show them. */
function build(text: string, name: string, rules: string[]): Json {
  const document: Json[] = [];
  const open: Exclude<Json, string>[] = [document];
  /** The key being read in each open object. */
  const path: string[] = [];
  const add = (value: Json) => {
    const parent = open.at(-1);
    if (Array.isArray(parent)) parent.push(value);
    else parent?.set(path.at(-1) ?? "", rules.length > 0 && isRedacted(rules, path) ? HIDDEN : value);
    if (typeof value !== "string") open.push(value);
  };
  visit(
    text,
    {
      onObjectBegin() {
        add(new Map());
        path.push("");
      },
      onObjectProperty(key) {
        path[path.length - 1] = key;
      },
      onObjectEnd() {
        open.pop();
        path.pop();
      },
      onArrayBegin: () => add([]),
      onArrayEnd: () => void open.pop(),
      onLiteralValue: (value, at, length) =>
        add(typeof value === "number" ? text.slice(at, at + length) : JSON.stringify(value)),
      onError(code, at) {
        const cause = `${name} is not valid JSON: ${syntaxFault(code)} on line ${lineAt(text, at)}.`;
        throw new TrestleError("source_failed", cause, hint`Tell the user.`);
      },
    },
    { allowTrailingComma: true },
  );
  return document[0] ?? "null";
}

function follow(document: Json, pointer: string): Json {
  if (pointer === "" || (pointer === "/" && !(document instanceof Map && document.has("")))) return document;
  if (!pointer.startsWith("/")) {
    const next = 'Write one such as /users/0/name, or "" for the whole document.';
    throw new TrestleError("invalid_arguments", "That is not a JSON Pointer.", next);
  }
  let value = document;
  let place = "";
  for (const step of pointer.slice(1).split("/")) {
    if (value === HIDDEN) break;
    const key = step.replaceAll("~1", "/").replaceAll("~0", "~");
    const index = /^\d+$/.test(key) ? Number(key) : -1;
    const inner = typeof value === "string" ? undefined : Array.isArray(value) ? value[index] : value.get(key);
    if (inner === undefined)
      throw new TrestleError(
        "not_found",
        `There is no ${place}/${step}.`,
        `${place || "The document"} ${describe(value)}.`,
      );
    value = inner;
    place += `/${step}`;
  }
  return value;
}

function describe(value: Json): string {
  if (typeof value === "string") return `is of type ${typeOf(value)}`;
  if (Array.isArray(value)) return `has ${count(value.length, "item")}, numbered from 0`;
  return `has the keys: ${listSome([...value.keys()], 40)}`;
}

function compact(value: Json, mostItems: number): string {
  if (typeof value === "string") return value;
  if (value instanceof Map)
    return `{${[...value].map(([key, inner]) => `${JSON.stringify(key)}:${compact(inner, mostItems)}`).join()}}`;
  const items = value.slice(0, mostItems).map((item) => compact(item, mostItems));
  return `[${items.join()}${value.length > mostItems ? `,<${count(value.length - mostItems, "more item")}>` : ""}]`;
}

function typeOf(value: Json): string {
  if (typeof value !== "string") return Array.isArray(value) ? "array" : "object";
  if (value === HIDDEN) return "redacted";
  if (value.startsWith('"')) return "string";
  return value === "null" ? "null" : /^[tf]/.test(value) ? "boolean" : "number";
}

function escaped(key: string): string {
  return key.replaceAll("~", "~0").replaceAll("/", "~1");
}

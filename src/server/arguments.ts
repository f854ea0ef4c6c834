// The one place where a call's arguments are parsed. Models send what they mean in many forms, and this takes each form
// that has only one meaning. It never drops an argument: one such as dry_run may be all that keeps a call harmless.

import * as z from "zod";
import { TrestleError } from "../base/errors.js";
import { clip, listSome } from "../base/wording.js";
import type { Tool } from "../tools/tool.js";
import { probablyMeant } from "./argument-names.js";

export type Arguments = Record<string, unknown>;

/** The part of a JSON Schema that says what form a value must have. */
interface Shape {
  type?: string;
  properties?: Record<string, Shape>;
  required?: string[];
  /** Set for an object that a host fills, and may add fields to. */
  additionalProperties?: unknown;
  items?: Shape;
  enum?: unknown[];
  minLength?: number;
  /** Set by `shared.mayBeEmpty`, for text whose empty form means something. */
  mayBeEmpty?: boolean;
}

export interface Parsed {
  /** As the tool's schema lists them. An approval keeps these, and a suggested call repeats them. */
  args: Arguments;
  /** As the handler takes them. */
  input: Arguments;
}

/** An argument that no schema has, and the names that its object does take. */
interface Unknown {
  at: string;
  key: string;
  known: string[];
}

const shapes = new WeakMap<z.ZodObject, Shape>();

export function parseArguments({ name, input: schema }: Pick<Tool, "name" | "input">, given: Arguments): Parsed {
  const shape = shapes.get(schema) ?? (z.toJSONSchema(schema, { io: "input" }) as Shape);
  shapes.set(schema, shape);
  const unknown: Unknown[] = [];
  // Clients of `codex mcp-server` name a thread as `threadId`.
  const { threadId, ...others } = given;
  const isAlias = threadId !== undefined && "thread_id" in schema.shape && !("thread_id" in given);
  const args = normalizeObject(isAlias ? { ...others, thread_id: threadId } : given, shape, "", unknown);
  const takes = `${name} takes: ${Object.keys(schema.shape).join(", ") || "nothing"}.`;
  if (unknown[0]) {
    const { at, known } = unknown[0];
    const cause = `Nothing was done: ${name} has no argument ${listSome(unknown.map(describeUnknown), 5)}.`;
    throw new TrestleError("invalid_arguments", cause, at ? `${at.slice(0, -1)} takes: ${known.join(", ")}.` : takes);
  }
  const { data, error } = schema.safeParse(args);
  if (data) return { args, input: data };
  const problems = error.issues
    .slice(0, 10)
    .map(({ path, message }) => [path.join("."), message].filter(Boolean).join(": "));
  const isTooLong = error.issues.some((issue) => issue.code === "too_big" && issue.origin !== "number");
  throw new TrestleError(isTooLong ? "over_limit" : "invalid_arguments", problems.join("\n"), takes);
}

function describeUnknown({ at, key, known }: Unknown): string {
  const meant = probablyMeant(key, known);
  return `${at}${clip(key, 40)}${meant ? ` (use ${meant})` : ""}`;
}

function normalizeObject(given: Arguments, object: Shape, at: string, unknown: Unknown[]) {
  const { properties = {}, required = [], additionalProperties } = object;
  const kept: Arguments = {};
  for (const [key, raw] of Object.entries(given)) {
    const shape = Object.hasOwn(properties, key) ? properties[key] : undefined;
    if (!shape && additionalProperties) continue;
    if (!shape) {
      unknown.push({ at, key, known: Object.keys(properties) });
      continue;
    }
    const value = normalize(raw, shape, `${at}${key}`, unknown);
    const isEmpty = value === "" ? !shape.mayBeEmpty : isBlank(value, shape);
    if (value !== null && (!isEmpty || required.includes(key))) kept[key] = value;
  }
  return kept;
}

function normalize(raw: unknown, shape: Shape, at: string, unknown: Unknown[]): unknown {
  const { type, items = {} } = shape;
  if (shape.enum && typeof raw === "string") return shape.enum.find((each) => isSameWord(String(each), raw)) ?? raw;
  if (type === "string") return typeof raw === "number" ? String(raw) : raw;
  if (!type || raw === null || raw === "") return raw;
  const value = typeof raw === "string" ? fromText(raw, shape) : raw;
  if (type === "object")
    return shape.properties && isObject(value) ? normalizeObject(value, shape, `${at}.`, unknown) : value;
  if (type !== "array") return value;
  // One item stands for a list of it. For a list of commands, that is one list of words.
  const isOne = !Array.isArray(value) || (items.type === "array" && value.length > 0 && value.every(isWord));
  // An empty argument of a command and a null parameter of a query are values like any other.
  const keepsEmptyItems = !items.type || (items.type === "string" && !items.minLength);
  return (isOne ? [value] : value)
    .map((item, index) => normalize(item, items, `${at}[${index}]`, unknown))
    .filter((item) => keepsEmptyItems || !isBlank(item, items));
}

/** Whether a value only fills a slot. An empty value in a record, such as a column set to "", means something. */
function isBlank(value: unknown, { properties }: Shape): boolean {
  if (typeof value !== "object" || value === null) return value === "" || value === null;
  const parts = Object.values(value);
  return properties ? parts.every((part) => part === "") : parts.length === 0;
}

/** "Branch" is branch, and "in_progress" is in-progress. */
function isSameWord(a: string, b: string): boolean {
  const plain = (word: string) => word.trim().toLowerCase().replace(/[_ ]/g, "-");
  return plain(a) === plain(b);
}

/** "20", "true" and JSON inside a string are what they look like, where a string is not what is asked for. */
function fromText(text: string, { type, items }: Shape): unknown {
  try {
    const value: unknown = JSON.parse(type === "boolean" ? text.toLowerCase() : text);
    if (items?.type === "string" && !Array.isArray(value)) return text;
    if (type === "array" || type === "object") return typeof value === "object" ? value : text;
    return value;
  } catch {
    return text;
  }
}

function isObject(value: unknown): value is Arguments {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isWord(value: unknown): boolean {
  return typeof value === "string" && !value.startsWith("[");
}

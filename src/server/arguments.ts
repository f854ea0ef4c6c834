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

const shapes = new WeakMap<z.ZodObject, Shape>();

export function parseArguments({ name, input: schema }: Pick<Tool, "name" | "input">, given: Arguments): Parsed {
  const shape = shapes.get(schema) ?? (z.toJSONSchema(schema, { io: "input" }) as Shape);
  shapes.set(schema, shape);
  const unknown: string[] = [];
  // Clients of `codex mcp-server` name a thread as `threadId`.
  const { threadId, ...others } = given;
  const isAlias = threadId !== undefined && "thread_id" in schema.shape && !("thread_id" in given);
  const args = normalizeObject(isAlias ? { ...others, thread_id: threadId } : given, shape, "", unknown);
  const takes = `${name} takes: ${Object.keys(schema.shape).join(", ") || "nothing"}.`;
  if (unknown.length > 0) {
    throw new TrestleError(
      "invalid_arguments",
      `Nothing was done: ${name} has no argument ${listSome(unknown, 5)}.`,
      takes,
    );
  }
  const { data, error } = schema.safeParse(args);
  if (data) return { args, input: data };
  const problems = error.issues
    .slice(0, 10)
    .map(({ path, message }) => [path.join("."), message].filter(Boolean).join(": "));
  const isTooLong = error.issues.some((issue) => issue.code === "too_big" && issue.origin !== "number");
  throw new TrestleError(isTooLong ? "over_limit" : "invalid_arguments", problems.join("\n"), takes);
}

function normalizeObject(given: Arguments, object: Shape, at: string, unknown: string[]) {
  const { properties = {}, required = [], additionalProperties } = object;
  const kept: Arguments = {};
  for (const [key, raw] of Object.entries(given)) {
    const shape = Object.hasOwn(properties, key) ? properties[key] : undefined;
    if (!shape && additionalProperties) continue;
    if (!shape) {
      const meant = probablyMeant(key, Object.keys(properties));
      unknown.push(`${at}${clip(key, 40)}${meant ? ` (use ${meant})` : ""}`);
      continue;
    }
    const value = normalize(raw, shape, `${at}${key}`, unknown);
    const isEmpty =
      value === "" ? !shape.mayBeEmpty : typeof value === "object" && Object.keys(value ?? {}).length === 0;
    if (value !== null && (!isEmpty || required.includes(key))) kept[key] = value;
  }
  return kept;
}

function normalize(raw: unknown, shape: Shape, at: string, unknown: string[]): unknown {
  const { type, items = {} } = shape;
  if (type === "string") return typeof raw === "number" ? String(raw) : raw;
  if (!type || raw === null || raw === "") return raw;
  const value = typeof raw === "string" ? fromText(raw, type) : raw;
  if (type === "object")
    return shape.properties && isObject(value) ? normalizeObject(value, shape, `${at}.`, unknown) : value;
  if (type !== "array") return value;
  // One item stands for a list of it. For a list of commands, that is one list of words.
  const isOne = !Array.isArray(value) || (items.type === "array" && value.length > 0 && value.every(isWord));
  return (isOne ? [value] : value)
    .filter((item) => !(item === "" && items.minLength))
    .map((item, index) => normalize(item, items, `${at}[${index}]`, unknown));
}

/** "20", "true" and JSON inside a string are what they look like, where a string is not what is asked for. */
function fromText(text: string, type: string): unknown {
  try {
    const value: unknown = JSON.parse(type === "boolean" ? text.toLowerCase() : text);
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

// What a sandboxed command finds in the place of a file with secrets.

import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { decode, encodingOf, readTextIfPossible } from "../base/text.js";
import { isInspectable } from "./contents.js";
import { envEntries } from "./env-file.js";
import { Masker } from "./masker.js";
import { formatOf } from "./names.js";
import type { Project } from "./project.js";
import { applySpans, MASK, maskTokens } from "./secret-shapes.js";

const NPM_SETTING = /^(?:@[\w.-]+:)?[a-z][\w-]*(?:\[\])? *=.*/gm;
const NPM_SECRET = /^[^=]*(?:auth(?!or)|pass|token|secret|key|cert|otp|proxy|user|email)|\/[\w-]{24}|\?/i;

/**
 * A private file's keys without its values, valid for its format, so a tool that only expects the file still works.
 * It is built from the keys alone: comments and whatever is not understood are left out. Any other file is empty.
 */
export function standIn(path: string): string {
  const format = formatOf(path);
  const text = format && format !== "key" ? (readTextIfPossible(path) ?? "") : "";
  if (/\.(?:json|tfstate)\b[^/]*$/i.test(path)) return `${JSON.stringify(emptied(parsed(text)), undefined, 2)}\n`;
  if (format === "env") {
    // In base64 that is not quoted, a padded line looks like a key with no value.
    const entries = envEntries(text).filter(
      ({ key, value, isComment }) => !isComment && (/^[A-Z_][A-Z\d_]*$/.test(key) || /[^=]/.test(value)),
    );
    return entries.map(({ key }) => `${key}=\n`).join("");
  }
  // Without their other settings, npm and pnpm would install differently.
  if (/\.npmrc$/i.test(path)) {
    const settings = (text.match(NPM_SETTING) ?? []).filter((line) => !NPM_SECRET.test(line));
    return maskTokens(settings.map((line) => `${line.replace(/\/\/[^/\s]*@/, "//")}\n`).join(""));
  }
  if (format === "yaml") return yamlKeys(text);
  if (!/\.toml\b[^/]*$/i.test(path)) return "";
  const rows = text.replace(/("""|''')[\s\S]*?\1/g, '""').match(/^(?:\[\[?[\w.-]+\]\]?|[\w.-]+(?= *=))/gm) ?? [];
  return rows.map((row) => (row.startsWith("[") ? `${row}\n` : `${row} = ""\n`)).join("");
}

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return {};
  }
}

function emptied(value: unknown): unknown {
  if (Array.isArray(value)) return [];
  if (typeof value !== "object") return typeof value === "string" ? "" : typeof value === "number" ? 0 : false;
  return value && Object.fromEntries(Object.entries(value).map(([key, each]) => [key, emptied(each)]));
}

function yamlKeys(text: string): string {
  let result = "";
  // Lines that are indented further than this belong to a value.
  let valueIndent = Number.POSITIVE_INFINITY;
  for (const line of text.split(/[\r\n]+/)) {
    const indent = line.search(/[^\s]/);
    if (indent === -1 || indent > valueIndent || line[indent] === "#") continue;
    const [, key, value] = /^( *[\w.-]+):(?:\s+|$)(?:&\S+\s*)?([^#\s])?/.exec(line) ?? [];
    valueIndent = key && !value ? Number.POSITIVE_INFINITY : indent;
    if (key) result += value ? `${key}: ""\n` : `${key}:\n`;
    else if (line.startsWith("---")) result += "---\n";
  }
  return result;
}

/** A file with its secrets masked, in its own encoding. */
export function maskedCopy({ root, masker }: Project, path: string): Buffer {
  const bytes = readFileSync(join(root, path));
  const encoding = encodingOf(bytes);
  const text = decode(bytes);
  // A masked number must become a string, or the file would no longer parse.
  const isBare = (start: number) =>
    formatOf(path) === "code" && /[:=] *$/.test(text.slice(Math.max(0, start - 9), start));
  const masked = applySpans(text, masker.maskFile(path, text).spans, ({ start, end }) =>
    isBare(start) && /^\d+[,\s}]?$/.test(text.slice(start, end + 1)) ? `"${MASK}"` : MASK,
  );
  if (encoding === "utf-8") return Buffer.from(bytes[0] === 0xef && bytes[1] === 0xbb ? `\uFEFF${masked}` : masked);
  const wide = Buffer.from(`\uFEFF${masked}`, "utf16le");
  return encoding === "utf-16be" ? wide.swap16() : wide;
}

/**
 * Puts the secrets back into an edit of `maskedCopy`. Undefined unless the edit keeps every line that has a mask, in
 * their order, and the secrets would still be recognized afterwards.
 */
export function withSecrets(project: Project, path: string, edited: Buffer): Buffer | undefined {
  const bytes = readFileSync(join(project.root, path));
  if (!isUtf8(bytes) || !isUtf8(edited)) return undefined;
  const line = /[^\r\n]+/g;
  const real = bytes.toString().match(line) ?? [];
  const hidden = (maskedCopy(project, path).toString().match(line) ?? []).flatMap((shown, index) =>
    shown.includes(MASK) ? { shown, real: real[index] ?? "" } : [],
  );
  const text = edited
    .toString()
    .replace(line, (each) => (each === hidden[0]?.shown ? (hidden.shift()?.real ?? "") : each));
  const secretsIn = (content: string) =>
    new Masker().maskFile(path, content).spans.map(({ start, end }) => content.slice(start, end));
  const stillKnown = new Set(secretsIn(text));
  const isSafe = hidden.length === 0 && secretsIn(bytes.toString()).every((secret) => stillKnown.has(secret));
  const result = Buffer.from(text);
  return isSafe && isInspectable(result) ? result : undefined;
}

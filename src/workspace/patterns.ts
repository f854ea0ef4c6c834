// Ripgrep reads the real files, secrets included, so it only picks candidates. They are then searched as masked text.

import { withLineFeeds } from "../edit/line-endings.js";
import type { TextFile } from "../edit/text-file.js";
import { MASK } from "../policy/secret-shapes.js";

/** A mask while it is searched: one character, which a pattern matches only by a wildcard or by naming the mask. */
export const PLACEHOLDER = "\uFFFC";

const ESCAPE = /\\(?:[pPxuUb]\{[^}]*\}|[pP].|x..|u.{4}|U.{8}|.)/su;
const CLASS = /\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\[])*\]/su;
const TOKEN = new RegExp(`(${ESCAPE.source}|${CLASS.source}|.)((?:[*+?]|\\{[\\d, ]+\\})*)`, "gsu");

export interface Query {
  /** A line matches if one of them does. */
  patterns: string[];
  literal?: boolean;
  ignoreCase?: boolean;
  /** A match may span lines, and each line that it touches counts as matching. */
  multiline?: boolean;
}

export function searchable({ masked, secrets }: TextFile): string {
  return secrets.length > 0 ? masked.replaceAll(MASK, PLACEHOLDER) : masked;
}

export function escaped(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** The regular expression for the searchable text. */
export function exactPattern({ patterns, literal, multiline }: Query): string {
  return patterns
    .map((pattern) => (multiline ? withLineFeeds(pattern) : pattern))
    .map((pattern) => (literal ? escaped(pattern) : pattern))
    .map((pattern) => (patterns.length > 1 ? `(?:${pattern})` : pattern))
    .join("|")
    .replaceAll(MASK, `(?:${PLACEHOLDER}|${MASK})`);
}

/**
 * A regular expression that matches a real line whenever `exact` matches the masked one, whatever the secret is.
 * Otherwise `key: (a|.$)` would find the line only if the secret starts with "a".
 */
export function candidatePattern(exact: string, multiline = false): string {
  const tokens = [...exact.matchAll(TOKEN)].map(([whole, atom = ""]) => ({ whole, atom }));
  // Nested classes and free spacing are beyond this tokenizer, so every file is a candidate.
  if (tokens.some(({ atom }) => atom === "[") || /\(\?[a-zA-Z]*x/.test(exact)) return "";
  const boundary = tokens.some(({ atom }) => mayMatchMask(atom)) ? /^\\[bB<>]/ : /^\\(?:B|b\{)/;
  // A line feed of the searchable text may be CRLF in the file, so whatever can match one is widened too.
  const isWidened = (atom: string) => mayMatchMask(atom) || (multiline && /^(?:\n|\\[ns\n]|\[)/.test(atom));
  // An anchor can match before such a line feed, and not in the file.
  const isDropped = (atom: string) => boundary.test(atom) || (multiline && /^(?:[$^]|\\[Az])$/.test(atom));
  const anything = multiline ? "(?s-u:.*)" : "(?-u:.*)";
  return tokens.map(({ whole, atom }) => (isWidened(atom) ? anything : isDropped(atom) ? "(?:)" : whole)).join("");
}

function mayMatchMask(atom: string): boolean {
  const named = atom.replace(/\\[^DSWpPxuU\uFFFC]/g, "");
  return atom === "." || /\\|^\[.*\^|[\uFFFC-\u{10FFFF}]/su.test(named);
}

// Ripgrep reads the real files, secrets included, so it only picks candidates. They are then searched as masked text.

import type { TextFile } from "../edit/text-file.js";
import { MASK } from "../policy/secret-shapes.js";

/** A mask while it is searched: one character, which a pattern matches only by a wildcard or by naming the mask. */
export const PLACEHOLDER = "\uFFFC";

const ESCAPE = /\\(?:[pPxuUb]\{[^}]*\}|[pP].|x..|u.{4}|U.{8}|.)/su;
const CLASS = /\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\[])*\]/su;
const TOKEN = new RegExp(`(${ESCAPE.source}|${CLASS.source}|.)((?:[*+?]|\\{[\\d, ]+\\})*)`, "gsu");

export interface Query {
  pattern: string;
  literal?: boolean;
  ignoreCase?: boolean;
}

export function searchable({ masked, secrets }: TextFile): string {
  return secrets.length > 0 ? masked.replaceAll(MASK, PLACEHOLDER) : masked;
}

export function escaped(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** The regular expression for the searchable text. */
export function exactPattern({ pattern, literal }: Query): string {
  return (literal ? escaped(pattern) : pattern).replaceAll(MASK, `(?:${PLACEHOLDER}|${MASK})`);
}

/**
 * A regular expression that matches a real line whenever `exact` matches the masked one, whatever the secret is.
 * Otherwise `key: (a|.$)` would find the line only if the secret starts with "a".
 */
export function candidatePattern(exact: string): string {
  const tokens = [...exact.matchAll(TOKEN)].map(([whole, atom = ""]) => ({ whole, atom }));
  // Nested classes and free spacing are beyond this tokenizer, so every file is a candidate.
  if (tokens.some(({ atom }) => atom === "[") || /\(\?[a-zA-Z]*x/.test(exact)) return "";
  const boundary = tokens.some(({ atom }) => mayMatchMask(atom)) ? /^\\[bB<>]/ : /^\\(?:B|b\{)/;
  return tokens
    .map(({ whole, atom }) => (mayMatchMask(atom) ? "(?-u:.*)" : boundary.test(atom) ? "(?:)" : whole))
    .join("");
}

function mayMatchMask(atom: string): boolean {
  const named = atom.replace(/\\[^DSWpPxuU\uFFFC]/g, "");
  return atom === "." || /\\|^\[.*\^|[\uFFFC-\u{10FFFF}]/su.test(named);
}

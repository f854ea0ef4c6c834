// JSON as it comes out of a chat window: among other text, with curly quotes and lost escapes, or broken off.

import { type ParseError, parse } from "jsonc-parser";

const DEEPEST = 50;
/** Each object that never closes costs a pass over the rest of the text. */
const MOST_UNCLOSED = 3;
/** A quote ends a string only where JSON could go on after it. In an object, a comma must lead to a key. */
const AFTER_STRING = {
  "{": /\s{0,200}(?:[:}]|,\s{0,200}(?!"[^"\\\n]{0,200}"\s{0,200}[^:\s])(?:["“”}]|\/\/|$)|$)/y,
  "[": /\s{0,200}(?:\]|,\s{0,200}(?:["“”{[\]\d-]|true|false|null|\/\/|$)|$)/y,
};
/** Outside a code block, the copy button escapes Markdown's marks. JSON itself never has `: \[`. */
const ESCAPED_LIST = /["”]: ?\\\[/;

export interface PastedObject {
  value: Record<string, unknown>;
  /**
   * `cut-off`: the text ends inside it, and `value` has the members, and the items of their lists, that came whole.
   * `garbled`: it closes but is no JSON, and `value` is a guess.
   */
  condition: "whole" | "cut-off" | "garbled";
  /** Nothing but a fence comes before it on its line. */
  opensLine: boolean;
  start: number;
  end: number;
}

export function withoutMarkdownEscapes(text: string): string {
  return ESCAPED_LIST.test(text) ? text.replace(/\\([[\]_*<>&#~`$])/g, "$1") : text;
}

/** The outermost objects in `text`, in order. */
export function pastedObjects(text: string): PastedObject[] {
  const found: PastedObject[] = [];
  const opening = /\{\s{0,200}(?:["“”]|$)/g;
  let unclosed = 0;
  for (let match = opening.exec(text); match && unclosed < MOST_UNCLOSED; match = opening.exec(text)) {
    const { json, end } = straighten(text, match.index);
    const errors: ParseError[] = [];
    const value = parse(json, errors, { allowTrailingComma: true }) ?? {};
    if (end === undefined) unclosed++;
    else opening.lastIndex = end;
    const opensLine = /(?:^|\n|```\w*) *$/.test(text.slice(Math.max(0, match.index - 20), match.index));
    const condition = end === undefined ? "cut-off" : errors.length > 0 ? "garbled" : "whole";
    found.push({ value, condition, opensLine, start: match.index, end: end ?? text.length });
  }
  return found;
}

/** Rewrites the object at `start` as JSON. Valid JSON comes out as it went in. Without `end`, it never closed. */
function straighten(text: string, start: number): { json: string; end?: number } {
  const out: string[] = [];
  const open: (keyof typeof AFTER_STRING)[] = [];
  let wholeUpTo = 0;
  let closers = "";
  for (let at = start; at < text.length && open.length < DEEPEST; at++) {
    const character = text.charAt(at);
    if (!closers) {
      if ('"“”'.includes(character)) closers = character === '"' ? '"' : '"“”';
      if (character === "{" || character === "[") open.push(character);
      if ("}]".includes(character)) open.pop();
      out.push(closers ? '"' : character.replace(/[^\S\n]/, " "));
      if (open.length === 0) return { json: out.join(""), end: at + 1 };
      if (open.length <= 2 && ",}]".includes(character)) wholeUpTo = out.length;
    } else if (character === "\\") {
      const escaped = /^(?:["“”\\/bfnrt]|u[0-9a-fA-F]{4})/.exec(text.slice(at + 1, at + 6))?.[0] ?? "";
      out.push(`\\${escaped.replace(/[“”]/, '"') || "\\"}`);
      at += escaped.length;
    } else {
      const after = AFTER_STRING[open.at(-1) ?? "{"];
      after.lastIndex = at + 1;
      if (closers.includes(character) && after.test(text)) closers = "";
      out.push(
        !closers ? '"' : character < " " || character === '"' ? JSON.stringify(character).slice(1, -1) : character,
      );
    }
  }
  return { json: out.slice(0, wholeUpTo).join("") || "{}" };
}

import type { Edit } from "../edits.js";
import { isCodexPatch, parseCodex } from "./codex.js";
import { type FilePatch, invalidPatch } from "./file-patch.js";
import { parseUnified } from "./unified.js";

/** Reads a Codex `*** Begin Patch` text or a unified diff, with or without a Markdown fence around it. */
export function parsePatch(patch: string): Edit[] {
  const text = (patch.includes("\n") ? patch : patch.replaceAll("\r", "\n")).replace(/^\uFEFF/, "");
  // Where every line ends in CRLF, that says how the patch travelled, and nothing about the files.
  const lines = unindented(text.split(/(?<!\r)\n(?!$)/.test(text) ? "\n" : /\r?\n/));
  while (/^\s*(?:```)?\s*$/.test(lines.at(-1) ?? "end")) lines.pop();
  const files = isCodexPatch(lines) ? parseCodex(lines) : parseUnified(lines);
  if (files.length > 0) return files.flatMap(toEdits);
  throw invalidPatch(
    "The patch names no file.",
    'Start each file with "--- a/PATH" and "+++ b/PATH", or with "*** Update File: PATH".',
  );
}

const OPENING = /^\s*(?:\*\*\* (?:Begin Patch|(?:Add|Update|Delete) File:)|diff --git |--- \S)/;
const MARKER =
  /^\s*(?:\*\*\* (?:(?:Begin|End) Patch|(?:Add|Update|Delete) File:|Move to:|End of File)|@@|diff --git |(?:index|similarity index|rename from|rename to|(?:old|new|new file|deleted file) mode) \S+\s*$|```\s*$)/;

/**
 * A patch may be indented as a whole, or only at its markers. In one that opens unindented, a line that looks like an
 * indented marker is context.
 */
function unindented(lines: string[]): string[] {
  const first = lines.findIndex((line) => OPENING.test(line));
  const opening = lines.slice(first, first + 2).filter((line) => OPENING.test(line));
  if (first === -1) return lines;
  if (!opening.some((line) => /^\s/.test(line))) {
    const isClosed = lines.some((line) => line.startsWith("*** End Patch"));
    const end =
      isClosed || !opening[0]?.startsWith("***") ? -1 : lines.findLastIndex((line) => line.trim() === "*** End Patch");
    return end === -1 ? lines : lines.with(end, "*** End Patch");
  }
  const isHeader = (index: number) => /^\s*--- /.test(lines[index] ?? "") && /^\s*\+\+\+ /.test(lines[index + 1] ?? "");
  const isMarker = (line: string, index: number) => MARKER.test(line) || isHeader(index) || isHeader(index - 1);
  const changes = lines.filter((line, index) => index > first && /^\s*[+-]/.test(line) && !isMarker(line, index));
  const indent = changes.reduce((least, line) => Math.min(least, line.search(/\S/)), Number.POSITIVE_INFINITY);
  const markerIndent = Math.max(...opening.map((line) => line.search(/\S/)));
  return lines.map((line, index) => {
    const own = line.search(/[^ \t]|$/);
    // Where everything is indented alike, a context line still stands one space further in.
    const isContext = own > indent && markerIndent <= indent;
    return line.slice(isMarker(line, index) && !isContext ? own : Math.min(own, indent));
  });
}

function toEdits({ from, to, hunks, executable }: FilePatch): Edit[] {
  const path = from ?? to;
  if (!path || to === "")
    throw invalidPatch("A part of the patch does not say which file it changes.", "Name the file in its header.");
  if (from === undefined) {
    const content = hunks.flatMap(({ lines }) => lines.map(({ text, crlf }) => text + (crlf ? "\r\n" : "\n"))).join("");
    const exact = hunks.at(-1)?.finalBreak === false ? content.slice(0, -1) : content;
    return [{ op: "create", path, content: exact, executable }];
  }
  if (to === undefined) return [{ op: "delete", path, hunks: hunks.length > 0 ? hunks : undefined }];
  const changesText = hunks.some(({ lines }) => lines.some(({ kind }) => kind !== " "));
  const edits: Edit[] = changesText ? [{ op: "patch", path, hunks }] : [];
  if (executable !== undefined) edits.push({ op: "mode", path, executable });
  if (to !== from) edits.push({ op: "rename", path, to });
  if (edits.length > 0) return edits;
  throw invalidPatch(`The patch names ${from} and changes no line of it.`, 'Mark its changes with "+" and "-".');
}

import type { Edit } from "../edits.js";
import { isCodexPatch, parseCodex } from "./codex.js";
import { type FilePatch, invalidPatch } from "./file-patch.js";
import { parseUnified } from "./unified.js";

/** Reads a Codex `*** Begin Patch` text or a unified diff, with or without a Markdown fence around it. */
export function parsePatch(patch: string): Edit[] {
  const text = patch.replace(/^\uFEFF/, "");
  // Where every line ends in CRLF, that says how the patch travelled, and nothing about the files.
  const lines = text.split(/(?<!\r)\n(?!$)/.test(text) ? "\n" : /\r?\n/);
  while (/^(?:```)?[ \t\r]*$/.test(lines.at(-1) ?? "end")) lines.pop();
  const files = isCodexPatch(lines) ? parseCodex(lines) : parseUnified(lines);
  if (files.length > 0) return files.flatMap(toEdits);
  throw invalidPatch(
    "The patch names no file.",
    'Start each file with "--- a/PATH" and "+++ b/PATH", or with "*** Update File: PATH", on unindented lines.',
  );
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

import { TrestleError } from "../base/errors.js";
import { splitLines } from "../base/text.js";
import { clip } from "../base/wording.js";
import { unquote } from "../git/git.js";
import type { Edit } from "./edits.js";
import type { Hunk } from "./hunks.js";

/** One file's part of a patch. A missing `from` creates the file, and a missing `to` deletes it. */
interface FilePatch {
  from?: string;
  to?: string;
  hunks: Hunk[];
  executable?: boolean;
}

/** Reads a Codex `*** Begin Patch` text or a unified diff, with or without a Markdown fence around it. */
export function parsePatch(text: string): Edit[] {
  const lines = splitLines(text.replace(/^\uFEFF/, ""));
  const isPadding = (line?: string) => line === "" || line?.startsWith("```");
  while (isPadding(lines.at(-1))) lines.pop();
  const isCodex = lines.some((line) => /^\*\*\* (?:Add|Update|Delete) File: /.test(line));
  const edits = (isCodex ? parseCodex(lines) : parseUnified(lines)).flatMap(toEdits);
  if (edits.length === 0) throw invalid("The patch names no file to change.");
  return edits;
}

function invalid(cause: string): TrestleError {
  return new TrestleError("invalid_patch", cause, 'Send a unified diff, or a "*** Begin Patch" text.');
}

function strayLine(line: string, index: number): TrestleError {
  return invalid(`Line ${index + 1} of the patch must start with a space, "+" or "-": ${clip(line, 80)}`);
}

/** Editors and chats strip the space of an empty context line. */
function addLine(hunk: Hunk, line: string): boolean {
  const kind = line[0] ?? " ";
  if (kind !== " " && kind !== "+" && kind !== "-") return false;
  hunk.lines.push({ kind, text: line.slice(1) });
  return true;
}

/** Empty lines at a hunk's end are as likely a gap before what follows as context, and it needs them for neither. */
function isGap(lines: string[], index: number, startsNext: (index: number) => boolean): boolean {
  let next = index;
  while (lines[next] === "") next++;
  return next > index && startsNext(next);
}

function parseCodex(lines: string[]): FilePatch[] {
  const files: FilePatch[] = [];
  for (const [index, line] of lines.entries()) {
    const [, verb, path = ""] = /^\*\*\* (Add File|Update File|Delete File|Move to): (.+?)\s*$/.exec(line) ?? [];
    const file = files.at(-1);
    if (line.trim() === "*** End Patch" && line[0] !== " ") return files;
    if (verb === "Move to" && file) file.to = path;
    else if (verb) {
      files.push({
        from: verb === "Add File" ? undefined : path,
        to: verb === "Delete File" ? undefined : path,
        hunks: [],
      });
    } else if (file && !isGap(lines, index, (next) => /^(?:\*\*\* |@@)/.test(lines[next] ?? ""))) {
      let hunk = file.hunks.at(-1);
      if (!hunk || (line.startsWith("@@") && hunk.lines.length > 0)) {
        hunk = { lines: [], anchors: [] };
        file.hunks.push(hunk);
      }
      if (line.startsWith("@@")) {
        const anchor = line.replace(/^@@(?: -\d[^@]*@@.*)?/, "").trim();
        if (anchor) hunk.anchors.push(anchor);
      } else if (line === "*** End of File") hunk.atEnd = true;
      else if (!addLine(hunk, line)) throw strayLine(line, index);
    }
  }
  throw invalid('The patch has no "*** End Patch" line, so it may have been cut off.');
}

/** The counts in a hunk's header are used only to tell content from a file header, since models often miscount. */
function parseUnified(lines: string[]): FilePatch[] {
  const files: FilePatch[] = [];
  let hunk: Hunk | undefined;
  let oldLinesLeft = 0;
  let inGitHeader = false;
  const startsFile = (at: number) => Boolean(lines[at]?.startsWith("--- ") && lines[at + 1]?.startsWith("+++ "));
  const startsNext = (at: number) => startsFile(at) || /^(?:diff |@@|Index: )/.test(lines[at] ?? "");

  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] ?? "";
    const file = files.at(-1);
    if (line.startsWith("diff --git ")) {
      const names = line.slice("diff --git ".length);
      const path = unquote(names.slice(0, (names.length - 1) / 2)).replace(/^a\//, "");
      files.push({ from: path, to: path, hunks: [] });
      [hunk, inGitHeader] = [undefined, true];
    } else if (
      startsFile(index) &&
      (!hunk || oldLinesLeft <= 0 || (oldLinesLeft > 1 && lines[index + 2]?.startsWith("@@")))
    ) {
      const paths = headerPaths(line, lines[++index] ?? "");
      if (inGitHeader && file) Object.assign(file, paths);
      else files.push({ ...paths, hunks: [] });
      [hunk, inGitHeader] = [undefined, false];
    } else if (line.startsWith("@@") && file) {
      const [, start, length = "1"] = /^@@ -(\d+)(?:,(\d+))?/.exec(line) ?? [];
      // A hunk that removes nothing states the line after which it adds.
      const statedStart = start === undefined ? undefined : Number(start) - (length === "0" ? 0 : 1);
      hunk = { lines: [], anchors: [], statedStart };
      file.hunks.push(hunk);
      oldLinesLeft = start === undefined ? 0 : Number(length);
    } else if (/^(?:diff |Index: )/.test(line) || (line === "-- " && oldLinesLeft <= 0)) hunk = undefined;
    else if (hunk && line.startsWith("\\")) {
      Object.assign(hunk, { atEnd: true, finalBreak: hunk.lines.at(-1)?.kind === "-" });
    } else if (hunk && !isGap(lines, index, startsNext)) {
      if (!addLine(hunk, line)) throw strayLine(line, index);
      if (line[0] !== "+") oldLinesLeft--;
    } else if (inGitHeader && file) readGitHeader(file, line);
  }
  return files;
}

function headerPaths(minus: string, plus: string): Pick<FilePatch, "from" | "to"> {
  const [from, to] = [minus, plus]
    .map((line) => unquote(line.slice(4).replace(/\t.*/, "").trimEnd()))
    .map((name) => (name === "/dev/null" ? undefined : name));
  if ((from ?? "a/").startsWith("a/") && (to ?? "b/").startsWith("b/"))
    return { from: from?.slice(2), to: to?.slice(2) };
  // Plain diff names the two copies that it compared, such as x.orig and x, or x and x.new. That is no rename.
  if (!from || !to) return { from, to };
  const name = to.startsWith(from) ? from : to;
  return { from: name, to: name };
}

function readGitHeader(file: FilePatch, line: string): void {
  if (/^(?:GIT binary patch|Binary files |copy from )|mode 1[26]0000$/.test(line)) {
    throw invalid(`The patch of ${file.to ?? file.from} is of a binary file, a link or a copy; only text is patched.`);
  }
  const [, key, value = ""] = /^(rename from|rename to|new mode|new file mode|deleted file mode) (.*)/.exec(line) ?? [];
  if (key === "rename from") file.from = unquote(value);
  if (key === "rename to") file.to = unquote(value);
  if (key === "new file mode") file.from = undefined;
  if (key === "deleted file mode") file.to = undefined;
  if (key?.startsWith("new")) file.executable = value === "100755";
}

function toEdits({ from, to, hunks, executable }: FilePatch): Edit[] {
  if (from === undefined) {
    const content = hunks.flatMap(({ lines }) => lines.map(({ text }) => `${text}\n`)).join("");
    const exact = hunks.at(-1)?.finalBreak === false ? content.slice(0, -1) : content;
    return to === undefined ? [] : [{ op: "create", path: to, content: exact, executable }];
  }
  // A deletion's hunks are applied too, as the check that the file is the one its author saw.
  const patch: Edit[] =
    hunks.length > 0 || executable !== undefined ? [{ op: "patch", path: from, hunks, executable }] : [];
  if (to === undefined) return [...patch, { op: "delete", path: from }];
  return to === from ? patch : [...patch, { op: "rename", path: from, to }];
}

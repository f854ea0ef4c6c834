// A notebook as a model wants to read it: the source of each cell, and the start of its output.

import { stripVTControlCharacters } from "node:util";
import { findNodeAtLocation, getNodeValue, type Node } from "jsonc-parser";
import { type Body, list, more, type NextCall } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { lineAt } from "../base/text.js";
import { clip, count, lines, size } from "../base/wording.js";
import { cellLines, parseNotebook } from "../edit/notebook.js";
import type { Reads } from "../edit/reads.js";
import type { TextFile } from "../edit/text-file.js";
import type { Project } from "../policy/project.js";
import { printable } from "./tree.js";

const OUTPUT_CHARACTERS = 600;

interface Request {
  offset?: number;
  limit?: number;
  /** The result has several files, so the hash goes in the heading. */
  showsHash: boolean;
  /** The call that reads on. */
  readOn(range: { offset: number; limit?: number; column?: number }): NextCall;
}

/**
 * Undefined for a file that is no valid notebook, which then reads as lines. It is parsed from the masked text, since an
 * escape before a secret would otherwise decode to text that no longer looks like it.
 */
export function notebookCells(
  { project, reads, resultBytes }: { project: Project; reads: Reads; resultBytes: number },
  file: TextFile,
  { offset: first = 1, limit, showsHash, readOn }: Request,
): Body {
  const cells = parseNotebook(file.masked)?.cells;
  if (!cells?.length) return undefined;
  if (first > cells.length) {
    const cause = `${file.name} has ${count(cells.length, "cell")}, and offset counts cells.`;
    throw new TrestleError(
      "invalid_arguments",
      cause,
      `For that line of its JSON, use the path ${file.name}:${first}.`,
    );
  }
  const ranges = cellLines(file.masked, cells);
  const part = (cell: Node, key: string, textOf: (value: unknown) => string, most: number) => {
    const node = findNodeAtLocation(cell, [key]);
    const text = project.masker.mask(node ? textOf(getNodeValue(node)) : "");
    const isCut = node && text.length > most;
    const rest = isCut && readOn({ offset: lineAt(file.masked, node.offset), limit: 200, column: 1 });
    return { text: clip(text, most), note: rest && more(`${text.length - most} more characters of ${key}`, rest) };
  };
  const wanted = cells.slice(first - 1, limit && first - 1 + limit);
  function* items() {
    for (const [index, cell] of wanted.entries()) {
      const source = part(cell, "source", joined, Math.floor(resultBytes / 4));
      const output = part(cell, "outputs", outputsText, OUTPUT_CHARACTERS);
      const heading = `-- cell ${first + index}, ${findNodeAtLocation(cell, ["cell_type"])?.value}`;
      const text = lines(heading, source.text, output.text && `-- output\n${output.text}`);
      yield { text, notes: [source.note, output.note] };
    }
  }
  const hash = showsHash ? `, hash ${file.hash}` : "";
  return list({
    items,
    total: wanted.length,
    unit: "cell",
    line: ({ text }) => text,
    note: ({ notes }) => notes,
    next: (shown) => readOn({ offset: first + shown, limit: limit && limit - shown }),
    frame: (page, shown) =>
      lines(`== ${printable(file.name)} cells ${first}-${first + shown - 1} of ${cells.length}${hash}`, page),
    onShown: ({ length }) =>
      reads.record(project, [{ ...file.version, lines: ranges.slice(first - 1, first - 1 + length) }]),
  });
}

/** The format allows a text as one string, or as a list of its lines. */
function joined(value: unknown): string {
  return [value ?? []]
    .flat()
    .map((each) => (typeof each === "string" ? each : JSON.stringify(each)))
    .join("");
}

function outputsText(outputs: unknown): string {
  const all = [outputs].flat().map(Object);
  // An error goes first, or a long log before it would push it out of what is shown.
  const texts = [...all.filter(({ ename }) => ename), ...all.filter(({ ename }) => !ename)].map((output) => {
    const { text, ename, evalue, data = {} } = output;
    if (ename) return `${joined(ename)}: ${joined(evalue)}`;
    const { "text/plain": plain = text, ...rich } = Object(data);
    const others = Object.entries(rich).map(([type, value]) => `[${type}, ${size(joined(value).length)}]`);
    return lines(others.join(" "), joined(plain).trimEnd());
  });
  return stripVTControlCharacters(lines(...texts));
}

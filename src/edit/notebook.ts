// Jupyter notebooks. A cell edit is a splice into the JSON text, so the rest keeps its bytes.

import { findNodeAtLocation, type Node, parseTree } from "jsonc-parser";
import { TrestleError } from "../base/errors.js";
import { digest } from "../base/ids.js";
import { lineAt, linesOf } from "../base/text.js";
import { count } from "../base/wording.js";
import type { CellEdit } from "./edits.js";
import { endingAt, withLineFeeds } from "./line-endings.js";
import type { LineRange } from "./reads.js";
import type { Splice } from "./splice.js";
import type { TextFile } from "./text-file.js";

export function isNotebook(name: string): boolean {
  return /\.ipynb$/i.test(name);
}

/** Undefined unless the text is strict JSON with a list of cells, as in format 4. */
export function parseNotebook(text: string): { root: Node; list: Node; cells: Node[] } | undefined {
  try {
    JSON.parse(text);
    const root = parseTree(text);
    const list = root && findNodeAtLocation(root, ["cells"]);
    return root && list?.type === "array" ? { root, list, cells: list.children ?? [] } : undefined;
  } catch {
    return undefined;
  }
}

/** The lines of each cell. Together they cover the file, so a read of all cells is a read of all of it. */
export function cellLines(text: string, cells = parseNotebook(text)?.cells ?? []): LineRange[] {
  let [first, from] = [1, 0];
  return cells.map((_, index) => {
    const to = cells[index + 1]?.offset ?? text.length;
    const range: LineRange = [first, first + lineAt(text.slice(from, to), to - from) - 1];
    [first, from] = [range[1], to];
    return range;
  });
}

/** It judges the masked text, or a refusal could tell something about a secret. */
export function refuseBrokenNotebook(old: TextFile | undefined, next: TextFile): void {
  if (!isNotebook(next.name) || parseNotebook(next.masked) || (old && !parseNotebook(old.masked))) return;
  const cause = `After this, ${next.name} would not be valid JSON with a list of cells, and Jupyter could not open it.`;
  const advice = old ? "Use op replace_cell, insert_cell or delete_cell of edit_pack." : "Correct the content.";
  throw new TrestleError("invalid_arguments", `${cause} Nothing was written.`, advice);
}

export function cellSplice(file: TextFile, edit: CellEdit): Splice {
  const { masked, name } = file;
  const notebook = parseNotebook(masked);
  if (!notebook) throw new TrestleError("unsupported_file", `${name} is not a valid notebook.`, "Edit it as text.");
  const { root, list, cells } = notebook;
  const [previous, cell, following] = [-2, -1, 0].map((step) => cells[edit.cell + step]);
  const endOf = (node: Node) => node.offset + node.length;
  const { lineBreak, json } = layoutOf(file);

  if (edit.op === "insert_cell" && edit.cell <= cells.length + 1) {
    const text = json(newCell(file, root, edit), 2);
    if (cell) return { start: cell.offset, end: cell.offset, text: `${text},${lineBreak(2)}` };
    if (previous) return { start: endOf(previous), end: endOf(previous), text: `,${lineBreak(2)}${text}` };
    return { start: list.offset + 1, end: endOf(list) - 1, text: lineBreak(2) + text + lineBreak(1) };
  }
  if (!cell) {
    const cause = `${name} has ${count(cells.length, "cell")}, so there is no cell ${edit.cell}.`;
    throw new TrestleError("stale_edit", cause, "Read it again. Cells count from 1.");
  }
  if (edit.op === "delete_cell") {
    if (following) return { start: cell.offset, end: following.offset, text: "" };
    return previous
      ? { start: endOf(previous), end: endOf(cell), text: "" }
      : { start: list.offset + 1, end: endOf(list) - 1, text: "" };
  }
  const source = findNodeAtLocation(cell, ["source"]);
  if (!source) throw new TrestleError("unsupported_file", `Cell ${edit.cell} has no source.`, "Edit it as text.");
  const content = withLineFeeds(edit.content);
  const text = json(source.type === "string" ? content : linesOf(content), 3);
  return { start: source.offset, end: endOf(source), text };
}

/** Writes JSON with the file's own indentation and line ending. A notebook on one line stays on one. */
function layoutOf(file: TextFile) {
  const indent = /^\s*\{\r?\n([ \t]+)/.exec(file.masked)?.[1] ?? "";
  const lineBreak = (depth: number) => indent && endingAt(file, 0) + indent.repeat(depth);
  const json = (value: unknown, depth: number) =>
    JSON.stringify(value, null, indent).replaceAll("\n", lineBreak(depth));
  return { lineBreak, json };
}

/** With its keys in Jupyter's order. */
function newCell(file: TextFile, root: Node, edit: CellEdit & { op: "insert_cell" }) {
  const { cell_type = "code", cell, content } = edit;
  // Ids are required from format 4.5 on, and forbidden before. A batch is planned twice, so they cannot be random.
  const hasIds = findNodeAtLocation(root, ["nbformat_minor"])?.value >= 5;
  const isCode = cell_type === "code";
  return {
    cell_type,
    ...(isCode && { execution_count: null }),
    ...(hasIds && { id: digest(`${cell} ${content} ${file.masked}`).slice(0, 8) }),
    metadata: {},
    ...(isCode && { outputs: [] }),
    source: linesOf(withLineFeeds(content)),
  };
}

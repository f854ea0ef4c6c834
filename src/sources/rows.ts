// Rows as text: a JSON array to a line, so that no value can pass for a border.

import { fairShares, linesThatFit, startThatFits } from "../base/budget.js";
import type { Masker } from "../policy/masker.js";
import type { Cell } from "./sqlite/database.js";

/** What a cut value keeps at least. */
const SHORTEST_CUT = 24;
const CUT = "…<cut>";

/** Some rows of a result, masked and within its limits. */
export interface Page {
  head?: string;
  rows: string[];
  unit: string;
  /** Unknown for a query, which is not run to its end. */
  total?: number;
  more: boolean;
  /** A single row was too large, and is shown in part. */
  isCut: boolean;
}

export function cellText(cell: Cell, masker: Masker): string {
  if (typeof cell === "string") return JSON.stringify(masker.mask(cell));
  return cell !== null && typeof cell === "object" ? `<${cell.blob}>` : String(cell);
}

/** A row in about `bytes`, which its longest values pay for. */
export function rowText(cells: readonly string[], bytes = Number.POSITIVE_INFINITY): string {
  const needs = cells.map((cell) => Buffer.byteLength(cell));
  const shares = fairShares(needs, bytes - cells.length - 2);
  return `[${cells.map((cell, index) => cutTo(cell, Math.max(SHORTEST_CUT, shares[index] ?? 0))).join()}]`;
}

export function cutTo(text: string, bytes: number): string {
  if (Buffer.byteLength(text) <= bytes) return text;
  return startThatFits(text, bytes - Buffer.byteLength(CUT)) + CUT;
}

/** The first of `rows` that fit in `bytes`. If not even one does, `shorten` gives what is shown of it. */
export function fit(rows: string[], bytes: number, shorten = () => rows[0] ?? ""): Pick<Page, "rows" | "isCut"> {
  const fitting = linesThatFit(rows, bytes);
  const isCut = fitting === 0 && rows.length > 0;
  return { rows: isCut ? [cutTo(shorten(), bytes)] : rows.slice(0, fitting), isCut };
}

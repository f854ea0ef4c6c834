// Rows as text: a JSON array to a line, so that no value can be mistaken for a separator.

import { fairShares, startThatFits } from "../base/budget.js";
import type { Masker } from "../policy/masker.js";
import type { Cell } from "./sqlite/database.js";

/** What a cut value keeps at least. */
const SHORTEST_CUT = 24;
const CUT = "…<cut>";

/** The rows of a result from an offset on, masked. A row that is too large for a page by itself is cut. */
export interface Page {
  head?: string;
  rows: string[];
  unit: string;
  /** Unknown for a query that was not run to its end. */
  total?: number;
  /** The first row is cut. */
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

/** Only the first row is cut: a later one that is too large will be the first of a page of its own. */
export function withFirstCut(
  rows: string[],
  bytes: number,
  shorten = () => rows[0] ?? "",
): Pick<Page, "rows" | "isCut"> {
  const isCut = Buffer.byteLength(rows[0] ?? "") > bytes;
  return { rows: isCut ? [cutTo(shorten(), bytes)] : rows, isCut };
}

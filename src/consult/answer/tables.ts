// Tells a table of findings from any other table in an answer.

import { fieldOf, placeIn, severityIn } from "./finding.js";
import type { Line } from "./lines.js";

const NAMES_FAULTS = /^(?:finding|issue|problem|bug|concern)s?$/i;

/**
 * Each row of a table of findings becomes labelled lines. Another table stays text. Without `mayBeLoose`, only a column
 * for the severity or the file makes a table one of findings.
 */
export function takeTables(given: Line[], mayBeLoose: boolean) {
  const [lines, rows]: [Line[], Line[][]] = [[], []];
  const firstFinding = given.findIndex(
    ({ cells, number, text }) => !cells && (number || placeIn(text) || severityIn(text)),
  );
  for (const [index, line] of given.entries()) {
    if (!line.cells) lines.push(line);
    if (!line.cells || given[index - 1]?.cells) continue;
    const header = line.cells;
    const body: string[][] = [];
    for (let at = index + 1; given[at]?.cells; at++) body.push(given[at]?.cells ?? []);
    const isNumbered = body.every(([first = ""]) => /^(?:#|[A-Z]{1,3}-?)?\d+\.?$/.test(first));
    // A table under a finding may list its callers or its cases.
    const standsAlone = mayBeLoose && (isNumbered || firstFinding === -1 || firstFinding > index);
    if (hasFindingColumns(header) || (standsAlone && listsFaults(header, body))) {
      const labels = isNumbered && !/file|line/.test(fieldsOf(header)[0] ?? "") ? header.with(0, "#") : header;
      for (const cells of body)
        rows.push(cells.flatMap((cell, at) => (cell ? { text: `${labels[at]}: ${cell}` } : [])));
    } else {
      for (const cells of [header, ...body]) lines.push({ text: cells.join(cells.length === 2 ? ": " : " | ") });
    }
  }
  return { lines, rows };
}

function fieldsOf(header: string[]) {
  return header.map((text) => fieldOf({ text })?.field);
}

function hasFindingColumns(header: string[]): boolean {
  const fields = fieldsOf(header).filter(Boolean);
  return fields.length > 1 && /severity|file/.test(fields.join());
}

/** A header may be in any language, but a place in the code looks the same in all. */
function listsFaults(header: string[], body: string[][]): boolean {
  const cites = (cells: string[]) => cells.some((cell) => placeIn(cell));
  if (body.length === 0 || cites(header)) return false;
  return header.some((cell) => NAMES_FAULTS.test(cell)) || body.filter(cites).length * 2 >= body.length;
}

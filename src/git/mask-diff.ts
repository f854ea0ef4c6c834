import type { Masker } from "../policy/masker.js";

/**
 * Masks the hunks of one file's diff as reads of its old and its new text would be. Hunks alone can lack what marks a
 * secret, such as the first line of a key, so the whole texts are used as far as they are given and agree with them.
 */
export function maskHunks(masker: Masker, path: string, hunks: string, oldText?: string, newText?: string): string {
  const rows = hunks.split("\n");
  const [before, after] = [side(masker, path, rows, "-", oldText), side(masker, path, rows, "+", newText)];
  return rows
    .map((row, index) => {
      // Git repeats a line from further up after the ranges.
      if (row.startsWith("@@"))
        return row.replace(/(?<=^@@[^@]*@@ ).*/s, (heading) => (before.hides(heading) ? "" : heading));
      const changed = [after.rows.get(index), before.rows.get(index)].find((text) => text !== undefined);
      return changed === undefined ? row : row.charAt(0) + changed;
    })
    .join("\n");
}

/** The rows of one side that masking changes, by their index, without the sign. */
function side(masker: Masker, path: string, rows: string[], sign: "-" | "+", whole = "") {
  const own: { index: number; line: number; text: string }[] = [];
  let line = 0;
  for (const [index, row] of rows.entries()) {
    if (row.startsWith("@@")) line = Number(row.split(sign)[1]?.match(/^\d+/)?.[0]) - 1;
    else if (row[0] === sign || row[0] === " ") own.push({ index, line: line++, text: row.slice(1) });
  }
  const masked = (text: string) => masker.maskFile(path, text).text.split("\n");
  const [plain, fromWhole] = [whole.split("\n"), masked(whole)];
  const bare = (text = "") => text.replace(/^\uFEFF|\r$/g, "");
  const agrees = own.every(({ line, text }) => bare(plain[line]) === bare(text));
  const fromHunks = agrees ? [] : masked(own.map(({ text }) => text).join("\n"));
  const changed = own.flatMap(({ index, line, text }, at): [number, string][] => {
    const shown = (agrees ? fromWhole[line] : fromHunks[at]) ?? text;
    return bare(shown) === bare(text) ? [] : [[index, shown]];
  });
  const secretLines = plain.filter((text, at) => text !== fromWhole[at]);
  const hides = (heading: string) =>
    secretLines.some((text) => text.startsWith(heading)) || masked(heading)[0] !== heading;
  return { rows: new Map(changed), hides };
}

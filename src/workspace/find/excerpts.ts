// What is shown of a ranked file: its best definitions, and the best lines of each.

import { setImmediate } from "node:timers/promises";
import { fairShares, linesThatFit } from "../../base/budget.js";
import { lineAt, splitLines } from "../../base/text.js";
import { clip } from "../../base/wording.js";
import type { Shown } from "../../edit/reads.js";
import type { TextFile } from "../../edit/text-file.js";
import type { Definition, Syntax } from "../../syntax/syntax.js";
import { span } from "../outline.js";
import { printable } from "../tree.js";
import type { Match } from "./ranking.js";

const LONGEST_LINE = 120;
const LINES_PER_SYMBOL = 2;
/** The first files are the likeliest, so they show more. */
const SYMBOLS_BY_RANK = [3, 3, 3, 2, 2];
/** A passage that scores less than this share of the file's best is not shown. */
const LEAST_SHARE = 0.5;
const OUTLINES_KEPT = 200;

export interface Excerpt {
  text: string;
  shown: Shown;
}

interface Row {
  text: string;
  lines: number[];
}

export class Excerpts {
  /** Parsing takes longer than ranking, and the same files come up in one question after another. */
  private readonly outlines = new Map<string, Definition[]>();

  constructor(private readonly syntax: Syntax) {}

  async of(matches: readonly Match[], bytes: number): Promise<Excerpt[]> {
    const all: { file: TextFile; head: string; rows: Row[] }[] = [];
    for (const [index, match] of matches.entries()) {
      const rows = rowsOf(match, await this.outline(match.file), SYMBOLS_BY_RANK[index] ?? 1);
      all.push({ file: match.file, head: `${index + 1}. ${printable(match.file.name)}`, rows });
    }
    all.length = linesThatFit(
      all.map(({ head }) => head),
      bytes,
    );
    const sizeOf = (lines: string[]) => lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0);
    const texts = all.map(({ rows }) => rows.map(({ text }) => text));
    const shares = fairShares(texts.map(sizeOf), bytes - sizeOf(all.map(({ head }) => head)));
    return all.map(({ file, head, rows }, index) => {
      const kept = rows.slice(0, linesThatFit(texts[index] ?? [], shares[index] ?? 0));
      return {
        text: [head, ...kept.map(({ text }) => text)].join("\n"),
        shown: { ...file.version, lines: kept.flatMap(({ lines }) => lines).map((line) => [line, line]) },
      };
    });
  }

  private async outline(file: TextFile): Promise<Definition[]> {
    const key = `${file.version.digest} ${file.name}`;
    // What is masked can change while the file does not.
    const known = file.secrets.length === 0 ? this.outlines.get(key) : undefined;
    if (known) return known;
    await setImmediate();
    const definitions = await this.syntax.definitions(file.name, file.masked);
    if (this.outlines.size >= OUTLINES_KEPT) this.outlines.clear();
    // A name is a slice of the file's text, and would keep all of that in memory.
    this.outlines.set(key, structuredClone(definitions));
    return definitions;
  }
}

function rowsOf(match: Match, definitions: readonly Definition[], most: number): Row[] {
  const lines = splitLines(match.file.masked);
  const bySymbol = new Map<Definition | undefined, Set<number>>();
  for (const line of bestLines(match, lines.length, most)) {
    const around = definitions.filter(({ startLine, endLine }) => startLine <= line && line <= endLine);
    const symbol = around.at(-1);
    const taken = bySymbol.get(symbol) ?? new Set();
    if (taken.size < LINES_PER_SYMBOL && (taken.size > 0 || bySymbol.size < most))
      bySymbol.set(symbol, taken.add(line));
  }
  // Lines outside any definition go first, or they would seem to belong to the one above them.
  const ordered = [...bySymbol].sort(([a], [b]) => Number(Boolean(a)) - Number(Boolean(b)));
  return ordered.flatMap(([symbol, taken]) => [
    ...(symbol
      ? [{ text: ` ${clip(symbol.qualifiedName, 80)} ${span(symbol)}`, lines: [symbol.startLine, symbol.endLine] }]
      : []),
    ...[...taken]
      .sort((a, b) => a - b)
      .map((line) => ({ text: `  ${line}: ${clip(lines[line - 1]?.trim() ?? "", LONGEST_LINE)}`, lines: [line] })),
  ]);
}

/** The lines that the query points at, then the best ones of each good passage. */
function bestLines({ text, passages, namedLines, reader }: Match, lineCount: number, most: number): number[] {
  const least = (passages[0]?.score ?? 0) * LEAST_SHARE;
  const good = passages.slice(0, 2 * most).filter(({ score }) => score > 0 && score >= least);
  const found = good.flatMap(({ start, end }) => {
    const first = lineAt(text, start);
    return splitLines(text.slice(start, end))
      .map((line, index) => ({ line: first + index, score: reader.scoreOf(line) }))
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score)
      .slice(0, LINES_PER_SYMBOL)
      .map(({ line }) => line);
  });
  return [...namedLines.filter((line) => line >= 1 && line <= lineCount), ...found];
}

import { type DiffBlock, type DiffLine, LineType } from "diff2html/lib-esm/types.js";
import { visible } from "../../base/visible.js";
import { clip } from "../../base/wording.js";

const PIECE_LINES = 200;
const PIECE_CHARACTERS = 40_000;
const LONGEST_LINE = 20_000;

/**
 * A file's hunks in pieces that are each quick to draw. diff2html's own parser guesses at headers, and so would take a
 * changed line such as "-- a" for one. Here every line of the text is a line on the screen.
 */
export function piecesOf(hunks: string): { blocks: DiffBlock[]; lines: number }[] {
  const pieces: { blocks: DiffBlock[]; lines: number; characters: number }[] = [];
  let [oldNumber, newNumber] = [0, 0];
  for (const text of hunks.replace(/\n$/, "").split("\n")) {
    let piece = pieces.at(-1);
    if (!piece || piece.lines >= PIECE_LINES || piece.characters >= PIECE_CHARACTERS) {
      piece = { blocks: [], lines: 0, characters: 0 };
      pieces.push(piece);
    }
    piece.lines++;
    piece.characters += text.length;

    const starts = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
    if (starts) [oldNumber, newNumber] = [Number(starts[1]), Number(starts[2])];
    const isRemark = !/^[ +-]/.test(text);
    if (isRemark || piece.blocks.length === 0) {
      const header = isRemark ? shownLine(text) : "";
      piece.blocks.push({ header, oldStartLine: oldNumber, newStartLine: newNumber, lines: [] });
    }
    if (isRemark) continue;
    const content = text.charAt(0) + shownLine(text.slice(1));
    const line: DiffLine = text.startsWith("+")
      ? { content, type: LineType.INSERT, oldNumber: undefined, newNumber: newNumber++ }
      : text.startsWith("-")
        ? { content, type: LineType.DELETE, oldNumber: oldNumber++, newNumber: undefined }
        : { content, type: LineType.CONTEXT, oldNumber: oldNumber++, newNumber: newNumber++ };
    piece.blocks.at(-1)?.lines.push(line);
  }
  return pieces;
}

export function shownLine(line: string): string {
  const missing = line.length - LONGEST_LINE;
  const start = visible(clip(line, LONGEST_LINE).replace(/\r$/, "␍"));
  return missing > 0 ? `${start} [NOT SHOWN: ${missing} more characters]` : start;
}

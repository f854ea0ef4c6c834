import { stripVTControlCharacters } from "node:util";
import { SECRET_MARGIN } from "../policy/excerpt.js";
import type { Masker } from "../policy/masker.js";

const LONGEST_HELD = 64 * 1024;
const UNFINISHED_MS = 200;

/** Turns a command's output, in whatever pieces it arrives, into what a terminal would be left showing, masked. */
export class Transcript {
  private held = "";
  private timer?: NodeJS.Timeout;
  private readonly maskLines: (lines: string) => string;

  constructor(
    private readonly masker: Masker,
    private readonly emit: (text: string) => void,
    /** Is told a few times a second how a line that has no end yet looks. */
    private readonly onUnfinished?: (line: string) => void,
  ) {
    this.maskLines = masker.lineByLine();
  }

  /** A line is held until it ends, since a secret or an escape sequence may be split between two pieces. */
  write(piece: string): void {
    const end = piece.lastIndexOf("\n") + 1;
    if (end > 0) this.emit(this.maskLines(plain(this.held + piece.slice(0, end))));
    this.held = end > 0 ? piece.slice(end) : this.held + piece;
    if (this.held.length > LONGEST_HELD) this.releaseStart();
    if (!this.held || !this.onUnfinished) return;
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      if (this.held) this.onUnfinished?.(this.unfinished);
    }, UNFINISHED_MS).unref();
  }

  get unfinished(): string {
    return this.masker.mask(plain(this.held));
  }

  end(): void {
    if (this.held) this.write("\n");
  }

  /** Lets go of the start of an endless line, at a place where no secret lies across the cut. */
  private releaseStart(): void {
    const line = plain(this.held);
    let cut = Math.max(0, line.length - SECRET_MARGIN);
    const splitsSecret = () => {
      const [before, after] = [line.slice(Math.max(0, cut - SECRET_MARGIN), cut), line.slice(cut, cut + SECRET_MARGIN)];
      return this.masker.mask(before) + this.masker.mask(after) !== this.masker.mask(before + after);
    };
    while (cut > SECRET_MARGIN && splitsSecret()) cut -= 997;
    if (/[\uD800-\uDBFF]/.test(line[cut - 1] ?? "")) cut--;
    this.emit(this.maskLines(line.slice(0, cut)));
    this.held = line.slice(cut);
  }
}

/** Drops colours and other control codes, and of a line that was redrawn all but its last state. */
function plain(text: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these are the codes that move to the start of the line
  let result = text.includes("\x1b") ? stripVTControlCharacters(text.replace(/\x1b\[[01]?G/g, "\r")) : text;
  if (result.includes("\r")) {
    const lastState = (line: string) => line.split("\r").findLast(Boolean) ?? "";
    result = result.split("\n").map(lastState).join("\n");
  }
  return result.replace(/[^\P{Cc}\n\t]/gu, "");
}

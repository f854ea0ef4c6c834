import type { Position } from "vscode-languageserver-protocol";

/** A text as a server gets it. Offsets are those of the masked text, and count UTF-16 units as the protocol does. */
export class Document {
  readonly text: string;
  private starts?: number[];

  constructor(
    masked: string,
    readonly version = 0,
  ) {
    // Servers disagree on whether these characters end a line. Each gives way to one on which they agree.
    this.text = masked.replace(/\r(?!\n)/g, "\n").replace(/[\u0085\u2028\u2029]/g, " ");
  }

  offsetAt({ line, character }: Position): number {
    const [start = this.text.length, next = this.text.length] = this.lineStarts.slice(line, line + 2);
    return Math.min(start + character, next);
  }

  positionAt(offset: number): Position {
    const line = this.lineStarts.findLastIndex((start) => start <= offset);
    return { line, character: offset - (this.lineStarts[line] ?? 0) };
  }

  /** `line` counts from 0. */
  lineText(line: number): string {
    return this.text.slice(this.offsetAt({ line, character: 0 }), this.lineStarts[line + 1]).trim();
  }

  private get lineStarts(): number[] {
    this.starts ??= [0, ...Array.from(this.text.matchAll(/\n/g), ({ index }) => index + 1)];
    return this.starts;
  }
}

import type { Node } from "@vscode/tree-sitter-wasm";
import { firstLine, lastLine } from "./nodes.js";

/** A file's comments, decorators and attributes: part of a definition's range, but not of its signature. */
export class Remarks {
  private readonly text: string;
  private readonly spans: { start: number; end: number }[] = [];
  private readonly runStarts = new Map<number, number>();

  constructor(root: Node, text: string, types: string[]) {
    this.text = text;
    let run: { line: number; end: number } | undefined;
    for (const node of root.descendantsOfType(types)) {
      if (!node || node.startIndex < (this.spans.at(-1)?.end ?? 0)) continue;
      const start = node.startIndex;
      const end = text[node.endIndex - 1] === "\n" ? node.endIndex - 1 : node.endIndex;
      this.spans.push({ start, end });
      // A shebang and an inner doc comment in Rust describe the file, not what follows them.
      if (text.startsWith("#!", start) || node.childForFieldName("inner")) run = undefined;
      else if (run && /^[ \t]*(?:\n[ \t]*)?$/.test(text.slice(run.end, start))) run.end = end;
      else run = this.endsLine(start - 1, -1) ? { line: firstLine(node), end } : undefined;
      if (!run) continue;
      this.runStarts.set(firstLine(node), run.line);
      this.runStarts.set(lastLine(node) + (this.endsLine(end, 1) ? 1 : 0), run.line);
    }
  }

  /** Where the unbroken run of remarks that leads up to `line` begins. */
  startAbove(line: number): number {
    return this.runStarts.get(line) ?? line;
  }

  /** At most `limit` characters of the text between two offsets, with the remarks left out. */
  codeBetween(start: number, end: number, limit: number): string {
    let code = "";
    let from = start;
    for (let index = this.firstSpanFrom(start); from < end && code.length < limit; index++) {
      const span = this.spans[index];
      code += this.text.slice(from, Math.min(end, span?.start ?? end, from + limit - code.length));
      from = span?.end ?? end;
    }
    return code;
  }

  private firstSpanFrom(offset: number): number {
    let low = 0;
    let high = this.spans.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.spans[middle]?.start ?? offset) < offset) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private endsLine(offset: number, step: 1 | -1): boolean {
    let at = offset;
    while (this.text[at] === " " || this.text[at] === "\t") at += step;
    return (this.text[at] ?? "\n") === "\n";
  }
}

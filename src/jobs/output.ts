import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";

const SEGMENT_BYTES = 2 * 2 ** 20;
const LATEST_SEGMENTS = 3;

export interface OutputPage {
  text: string;
  /** Byte offsets in all that the job has printed. */
  start: number;
  end: number;
  total: number;
}

/**
 * A job's output on disk, in segments named by their offset. The first and the latest three are kept, about 8 MB.
 * One process appends, and any may read.
 */
export class Output {
  private written = 0;
  private readonly starts = [0];

  constructor(private readonly folder: string) {}

  /** How many bytes this process has appended. */
  get size(): number {
    return this.written;
  }

  append(text: string): void {
    if (!text) return;
    if (this.written === 0) mkdirSync(this.folder, { recursive: true });
    if (this.written - (this.starts.at(-1) ?? 0) >= SEGMENT_BYTES) {
      this.starts.push(this.written);
      if (this.starts.length > LATEST_SEGMENTS + 1) rmSync(join(this.folder, String(this.starts.splice(1, 1))));
    }
    appendFileSync(join(this.folder, String(this.starts.at(-1))), text);
    this.written += Buffer.byteLength(text);
  }

  /** Whole lines from `offset` on, or from the next offset that is still kept. */
  page(offset: number, bytes: number): OutputPage {
    const { runs, total } = this.load();
    const run = runs.find(({ start, content }) => start + content.length > offset);
    if (!run) return { text: "", start: total, end: total, total };
    const from = characterStart(run.content, Math.max(0, offset - run.start));
    let to = characterStart(run.content, Math.min(from + bytes, run.content.length));
    const lineEnd = run.content.lastIndexOf(10, to - 1) + 1;
    if (to < run.content.length && lineEnd > from) to = lineEnd;
    return { text: run.content.toString("utf8", from, to), start: run.start + from, end: run.start + to, total };
  }

  /** The last whole lines. */
  tail(bytes: number): OutputPage {
    const { runs, total } = this.load(2);
    const content = runs.at(-1)?.content ?? Buffer.alloc(0);
    let from = characterStart(content, Math.max(0, content.length - bytes));
    const lineStart = content.indexOf(10, from - 1) + 1;
    if (from > 0 && lineStart > 0 && lineStart < content.length) from = lineStart;
    return { text: content.toString("utf8", from), start: total - content.length + from, end: total, total };
  }

  /** The latest segments, with those that adjoin made one. */
  private load(latest = LATEST_SEGMENTS + 1) {
    const starts = (existsSync(this.folder) ? readdirSync(this.folder) : []).map(Number).sort((a, b) => a - b);
    const runs: { start: number; content: Buffer }[] = [];
    let total = 0;
    for (const start of starts.slice(-latest)) {
      const content = readIfKept(join(this.folder, String(start)));
      const last = runs.at(-1);
      if (last && start === total) last.content = Buffer.concat([last.content, content]);
      else runs.push({ start, content });
      total = start + content.length;
    }
    return { runs, total };
  }
}

/** The writer may drop a segment between the listing and the read. */
function readIfKept(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch {
    return Buffer.alloc(0);
  }
}

function characterStart(utf8: Buffer, index: number): number {
  let at = index;
  while (at > 0 && ((utf8[at] ?? 0) & 0xc0) === 0x80) at--;
  return at;
}

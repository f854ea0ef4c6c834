import {
  appendFileSync,
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  rmSync,
  statSync,
} from "node:fs";
import { join } from "node:path";
import { systemCode } from "../base/errors.js";
import { writeWhole } from "../base/files.js";

const SEGMENT_BYTES = 2 * 2 ** 20;
const LATEST_SEGMENTS = 3;
const NEWLINE = 10;
const UNFINISHED = "unfinished";

/** Byte offsets in all that the job has printed. */
interface Span {
  start: number;
  end: number;
}

export interface OutputPage extends Span {
  text: string;
  total: number;
}

/**
 * A job's output on disk, in segments named by their offset. The first and the latest three are kept, about 8 MB.
 * One process appends, and any may read.
 */
export class Output {
  private written = 0;
  private hasUnfinished = false;
  private readonly starts = [0];

  constructor(private readonly folder: string) {}

  /** How many bytes this process has appended. */
  get size(): number {
    return this.written;
  }

  append(text: string): void {
    if (!text) return;
    if (this.hasUnfinished) rmSync(join(this.folder, UNFINISHED), { force: true });
    this.hasUnfinished = false;
    if (this.written === 0) mkdirSync(this.folder, { recursive: true });
    if (this.written - (this.starts.at(-1) ?? 0) >= SEGMENT_BYTES) {
      this.starts.push(this.written);
      if (this.starts.length > LATEST_SEGMENTS + 1) rmSync(join(this.folder, String(this.starts.splice(1, 1))));
    }
    appendFileSync(join(this.folder, String(this.starts.at(-1))), text);
    this.written += Buffer.byteLength(text);
  }

  /** The line that is being printed and has no end yet, such as a progress bar. The next `append` removes it. */
  get unfinished(): string {
    try {
      return readFileSync(join(this.folder, UNFINISHED), "utf8");
    } catch {
      return "";
    }
  }

  set unfinished(line: string) {
    const path = join(this.folder, UNFINISHED);
    try {
      mkdirSync(this.folder, { recursive: true });
      writeWhole(path, line);
      this.hasUnfinished = true;
    } catch {
      // The line still comes when it ends, and a full disk is reported then.
    }
  }

  /** Whole lines from `offset` on, or from the next offset that is still kept. */
  page(offset: number, bytes: number): OutputPage {
    const segments = this.segments();
    const total = segments.at(-1)?.end ?? 0;
    const first = segments.find(({ end }) => end > offset);
    const start = first ? Math.max(offset, first.start) : total;
    const content = this.read(segments, { start, end: start + bytes + 1 });
    const to = content.length <= bytes ? content.length : content.lastIndexOf(NEWLINE, bytes - 1) + 1;
    return cut(content, 0, to || nearestCharacter(content, bytes, -1), start, total);
  }

  /** The last whole lines. */
  tail(bytes: number): OutputPage {
    const segments = this.segments();
    const total = segments.at(-1)?.end ?? 0;
    const start = Math.max(0, total - bytes - 1);
    const content = this.read(segments, { start, end: total });
    const from = total <= bytes ? 0 : content.subarray(0, -1).indexOf(NEWLINE) + 1 || 1;
    return cut(content, from, content.length, start, total);
  }

  private segments(): Span[] {
    const names = existsSync(this.folder) ? readdirSync(this.folder) : [];
    const starts = names
      .map(Number)
      .filter(Number.isInteger)
      .sort((a, b) => a - b);
    return starts.flatMap((start) => {
      const stats = statSync(join(this.folder, String(start)), { throwIfNoEntry: false });
      return stats ? { start, end: start + stats.size } : [];
    });
  }

  /** The bytes of `span`, up to the first that is no longer kept. */
  private read(segments: Span[], span: Span): Buffer {
    const content = Buffer.alloc(span.end - span.start);
    let filled = 0;
    try {
      for (const { start, end } of segments) {
        const at = span.start + filled;
        if (at < start || at >= end) continue;
        const file = openSync(join(this.folder, String(start)), "r");
        filled += readSync(file, content, filled, Math.min(end, span.end) - at, at - start);
        closeSync(file);
      }
    } catch (error) {
      // The writer may drop a segment between the listing and the read.
      if (systemCode(error) !== "ENOENT") throw error;
    }
    return content.subarray(0, filled);
  }
}

/** `content` starts at `offset`, which may lie inside a character. */
function cut(content: Buffer, from: number, to: number, offset: number, total: number): OutputPage {
  const end = Math.min(to, content.length);
  const start = Math.min(nearestCharacter(content, from, 1), end);
  return { text: content.toString("utf8", start, end), start: offset + start, end: offset + end, total };
}

function nearestCharacter(utf8: Buffer, index: number, step: 1 | -1): number {
  let at = index;
  while (((utf8[at] ?? 0) & 0xc0) === 0x80) at += step;
  return at;
}

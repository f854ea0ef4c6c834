import { type Encoding, encodingOf } from "../base/text.js";

/**
 * A text file held as its own code units: one character for each byte of UTF-8, or each pair of bytes of UTF-16.
 * Nothing is decoded, so bytes that are not valid in the encoding survive an edit like any others.
 */
export class Document {
  private constructor(
    private readonly encoding: Encoding,
    private readonly mark: Buffer,
    readonly units: string,
    /** The odd last byte of a damaged UTF-16 file. */
    private readonly rest: Buffer,
  ) {}

  static of(bytes: Buffer): Document {
    const encoding = encodingOf(bytes);
    const mark = toBytes(encoding, toUnits(encoding, "\uFEFF"));
    const start = bytes.subarray(0, mark.length).equals(mark) ? mark.length : 0;
    const end = encoding === "utf-8" ? bytes.length : bytes.length - (bytes.length % 2);
    const body =
      encoding === "utf-16be" ? Buffer.from(bytes.subarray(start, end)).swap16() : bytes.subarray(start, end);
    const units = body.toString(encoding === "utf-8" ? "latin1" : "utf16le");
    return new Document(encoding, bytes.subarray(0, start), units, bytes.subarray(end));
  }

  get bytes(): Buffer {
    return Buffer.concat([this.mark, toBytes(this.encoding, this.units), this.rest]);
  }

  with(units: string): Document {
    return new Document(this.encoding, this.mark, units, this.rest);
  }

  /** The same file, with its byte-order mark as the first of its units. */
  withMarkAsText(): Document {
    const mark = this.mark.length > 0 ? this.encode("\uFEFF") : "";
    return new Document(this.encoding, Buffer.alloc(0), mark + this.units, this.rest);
  }

  /** A model's text in this file's units, with plain line feeds. */
  encode(text: string): string {
    return toUnits(this.encoding, text.replaceAll("\r\n", "\n"));
  }

  readable(units: string): string {
    return this.encoding === "utf-8" ? Buffer.from(units, "latin1").toString() : units;
  }

  /** Each line with its ending. */
  lines(): string[] {
    return this.units.match(/[^\n]*\n|[^\n]+/g) ?? [];
  }

  /** The ending of the line that holds `index`; for a last line that has none, that of the line before. */
  endingAt(index: number): string {
    const next = this.units.indexOf("\n", index);
    const feed = next === -1 ? this.units.lastIndexOf("\n") : next;
    return this.units[feed - 1] === "\r" ? "\r\n" : "\n";
  }
}

export function withoutEnding(line: string): string {
  return line.replace(/\r?\n$/, "");
}

function toUnits(encoding: Encoding, text: string): string {
  return encoding === "utf-8" ? Buffer.from(text).toString("latin1") : text;
}

function toBytes(encoding: Encoding, units: string): Buffer {
  const bytes = Buffer.from(units, encoding === "utf-8" ? "latin1" : "utf16le");
  return encoding === "utf-16be" ? bytes.swap16() : bytes;
}

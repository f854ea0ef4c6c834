import { normalizeEncoding, TextDecoder } from "@exodus/bytes/encoding.js";
import { createMultibyteEncoder } from "@exodus/bytes/multi-byte.js";
import { createSinglebyteEncoder } from "@exodus/bytes/single-byte.js";

const MULTI_BYTE = /^(?:gbk|gb18030|big5|euc-jp|euc-kr|iso-2022-jp|shift_jis)$/;

/** Names from iconv and EditorConfig that the Encoding Standard lacks. */
const ALIASES: Record<string, string> = {
  cp932: "shift_jis",
  cp936: "gbk",
  cp949: "euc-kr",
  cp950: "big5",
  cp874: "windows-874",
  eucjp: "euc-jp",
  euckr: "euc-kr",
  "euc-cn": "gbk",
  "latin-1": "latin1",
};

/** The standard name of an encoding, or undefined if it is not supported. */
export function encodingNamed(label: string): string | undefined {
  const plain = label.trim().toLowerCase().replace(/-bom$/, "");
  const name = normalizeEncoding(Object.hasOwn(ALIASES, plain) ? String(ALIASES[plain]) : plain);
  if (!name || name === "replacement" || name === "x-user-defined" || plain.includes("ascii")) return undefined;
  // The standard takes Latin-1 for Windows-1252, whose extra characters a Latin-1 reader would misread.
  return name === "windows-1252" && !plain.includes("1252") ? "iso-8859-1" : name;
}

export function isUtf16(encoding: string): boolean {
  return encoding.startsWith("utf-16");
}

/** It keeps a byte-order mark as U+FEFF, and gives U+FFFD for bytes that are not valid. */
export function decoderFor(encoding: string) {
  return new TextDecoder(encoding, { ignoreBOM: true });
}

/** Undefined unless the bytes would read back as the same text: Shift-JIS writes a yen sign as a backslash. */
export function encode(text: string, encoding: string): Buffer | undefined {
  try {
    const bytes = Buffer.from(encoderFor(encoding)(text));
    return decoderFor(encoding).decode(bytes) === text ? bytes : undefined;
  } catch {
    return undefined;
  }
}

function encoderFor(encoding: string): (text: string) => Uint8Array {
  if (encoding === "utf-8") return (text) => Buffer.from(text);
  if (encoding === "utf-16le") return (text) => Buffer.from(text, "utf16le");
  if (encoding === "utf-16be") return (text) => Buffer.from(text, "utf16le").swap16();
  return MULTI_BYTE.test(encoding) ? createMultibyteEncoder(encoding) : createSinglebyteEncoder(encoding);
}

/** Maps positions in the decoded text, asked for in rising order, to positions in `bytes`. */
export function bytePositions(bytes: Buffer, encoding: string): (position: number) => number {
  if (isUtf16(encoding)) return (position) => 2 * position;
  const decoder = decoderFor(encoding);
  let [read, decoded] = [0, 0];
  return (position) => {
    while (decoded < position && read < bytes.length) {
      // A byte gives at most one code unit, and the decoder holds back at most three bytes.
      const step = bytes.subarray(read, read + Math.max(1, position - decoded - 3));
      read += step.length;
      decoded += decoder.decode(step, { stream: read < bytes.length }).length;
    }
    // The decoder knows that a sequence is invalid only from the byte after it, which may itself start a character.
    const last = bytes[read - 1] ?? 0;
    const isAhead = encoding === "utf-8" && read < bytes.length && last >= 0xc2 && last <= 0xf4;
    return read - Math.max(0, decoded - position) - Number(isAhead);
  };
}

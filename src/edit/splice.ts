// The one place where text goes into a file's bytes.

import { askUser, TrestleError } from "../base/errors.js";
import { lineAt } from "../base/text.js";
import { isInspectable } from "../policy/contents.js";
import { Masker } from "../policy/masker.js";
import { MASK, type Span } from "../policy/secret-shapes.js";
import { bytePositions, encode } from "./encodings.js";
import { TextFile } from "./text-file.js";

/** The masked text from `start` up to `end` gives way to `text`. */
export interface Splice {
  start: number;
  end: number;
  text: string;
}

const DECLARE =
  'Pass its encoding, such as "shift_jis", "gbk", "windows-1252" or "utf-8"; ask the user if you are unsure.';

/** Applies splices that come in order and do not overlap. Every byte outside them stays. */
export function spliced(file: TextFile, splices: Iterable<Splice>): TextFile {
  const { bytes, body, text, secrets } = file;
  const inText = unmaskedPositions(file);
  const inBytes = bytePositions(bytes.subarray(body.start, body.end), file.encoding);
  const encoded = new Map<string, Buffer>();
  const kept: { span: Span; shift: number }[] = [];
  const pieces: Buffer[] = [];
  let [expected, copied, copiedBytes, secret, folded] = ["", 0, 0, 0, 0];
  const copyTo = (position: number) => {
    const shift = expected.length - copied;
    for (let span = secrets[secret]; span && span.end <= position; span = secrets[++secret]) {
      if (span.start >= copied) kept.push({ span, shift });
    }
    expected += text.slice(copied, position);
  };
  for (const splice of splices) {
    const [start, end] = [inText(splice.start), inText(splice.end)];
    copyTo(start);
    expected += splice.text;
    const added = encoded.get(splice.text) ?? encodeFor(file, splice.text);
    encoded.set(splice.text, added);
    pieces.push(bytes.subarray(copiedBytes, body.start + inBytes(start)), added);
    [copied, copiedBytes] = [end, body.start + inBytes(end)];
    // A million replacements would otherwise keep two million small buffers.
    if (pieces.length - folded > 10_000) folded = pieces.push(Buffer.concat(pieces.splice(folded)));
  }
  copyTo(text.length);
  refuseNewMasks(file.name, text, expected);

  const result = Buffer.concat([...pieces, bytes.subarray(copiedBytes)]);
  const next = new TextFile(file.project, file.name, result, file.given);
  const mark = Number(next.hasMark && body.start === 0);
  if (next.encoding !== file.encoding || next.text !== expected.slice(mark)) {
    const cause = `The edit would change how the bytes next to it read in ${file.name} (${file.encoding}).`;
    throw new TrestleError("unsupported_file", cause, "Replace whole lines.");
  }
  const moved = ({ start, end }: Span, shift: number) => ({ start: start + shift - mark, end: end + shift - mark });
  refuseUnmasking(
    file,
    next,
    kept.map(({ span, shift }) => ({ from: span, to: moved(span, shift) })),
  );
  next.lostSecret = file.lostSecret || kept.length < secrets.length;
  return next;
}

/**
 * Refuses unless each secret of `before` that is `kept` is masked in `after`. The project's masker has learned the values
 * in its configuration files and would forget one that lost its key, so the rules must also work without that knowledge.
 */
export function refuseUnmasking(before: TextFile, after: TextFile, kept: readonly { from: Span; to: Span }[]): void {
  if (kept.length === 0) return;
  const byRules = ({ name, text }: TextFile) => coverage(new Masker().maskFile(name, text).spans);
  const [isMasked, wasByRules, isByRules] = [coverage(after.secrets), byRules(before), byRules(after)];
  const opensToCommands = before.project.sensitive.masked.includes(before.name) && !isInspectable(after.bytes);
  const shown = kept.find(({ from, to }) => opensToCommands || !isMasked(to) || (wasByRules(from) && !isByRules(to)));
  if (!shown) return;
  const cause = `After this, the secret on line ${lineAt(before.text, shown.from.start)} of ${before.name} would no longer be masked.`;
  const next = askUser("make this change.", "Keep its key, the text around it and the kind of file");
  throw new TrestleError("masked_text", cause, next);
}

/** Tests whether spans, asked for in rising order, lie within one of `spans`. */
function coverage(spans: readonly Span[]): (span: Span) => boolean {
  let index = 0;
  return ({ start, end }) => {
    while ((spans[index]?.end ?? end) < end) index++;
    return (spans[index]?.start ?? end) <= start;
  };
}

export function refuseNewMasks(name: string, before: string | Buffer = "", after: string | Buffer = ""): void {
  if (String(after).split(MASK).length <= String(before).split(MASK).length) return;
  const cause = `The new text of ${name} contains ${MASK}, which would take the place of the secret it hides.`;
  throw new TrestleError("masked_text", cause, "Edit only the text around it.");
}

/** Refuses a match that may be no match, because the file's encoding is not known. */
export function refuseDoubtfulMatch(file: TextFile, start: number, search: string): void {
  const mayBeSecondByte =
    file.masked.slice(Math.max(0, start - 1), start + 1).search(TextFile.POSSIBLE_SECOND_BYTE) > 0;
  const mayBeJapanese = file.masked.lastIndexOf("\x1b$B", start) > file.masked.lastIndexOf("\x1b(", start);
  if (!mayBeSecondByte && !mayBeJapanese && isPlainAscii(search)) return;
  throw doubtful(file, `The match on line ${lineAt(file.masked, start)} may take only part of a character.`);
}

export function isPlainAscii(text: string): boolean {
  return !/[^\0-\x7f]/.test(text.replaceAll(MASK, ""));
}

export function doubtful({ name, doubt, encoding, declared }: TextFile, risk: string): TrestleError {
  const [cause, next] = {
    undeclared: [`${name} is not UTF-8, and the project declares no other encoding for it.`, DECLARE],
    invalid: [`${name} has bytes that are not valid in ${encoding}.`, DECLARE],
    looks_utf8: [`${name} is valid UTF-8, though ${encoding} is declared or given for it.`, DECLARE],
    unsupported: [
      `${name} is declared as ${declared.label}, which is not supported.`,
      "Keep to ASCII, or use a command.",
    ],
  }[doubt ?? "undeclared"];
  return new TrestleError("unsupported_file", `${cause} ${risk}`, String(next));
}

function encodeFor(file: TextFile, text: string): Buffer {
  const doubt = isPlainAscii(text) ? undefined : file.doubt;
  if (doubt && text.includes("\uFFFD")) {
    const cause = `The new text of ${file.name} contains \uFFFD, which would take the place of bytes that are not valid ${file.encoding}.`;
    throw new TrestleError("masked_text", cause, `Edit only the text around it. Or: ${DECLARE}`);
  }
  // A byte-order mark or the caller vouches that this is UTF-8 with some damage.
  const isDamagedUtf8 = doubt === "invalid" && file.encoding === "utf-8";
  if (doubt && !isDamagedUtf8) throw doubtful(file, "Writing text other than ASCII would mix encodings.");
  refuseNewMasks(file.name, file.text, text);
  const bytes = encode(text, file.encoding);
  if (bytes) return bytes;
  const character = [...text].find((each) => !encode(each, file.encoding)) ?? text;
  const code = character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  const cause = `${file.name} is in ${file.encoding}, which cannot encode "${character}" (U+${code}).`;
  throw new TrestleError("unsupported_file", cause, "Write it another way, such as with an escape sequence.");
}

/** Where each mask starts in the masked text. */
export function maskStarts({ secrets }: TextFile): number[] {
  let shift = 0;
  return secrets.map(({ start, end }) => {
    const at = start - shift;
    shift += end - start - MASK.length;
    return at;
  });
}

/** Maps positions in the masked text, asked for in rising order, to the real text. */
function unmaskedPositions(file: TextFile): (position: number) => number {
  const starts = maskStarts(file);
  let passed = 0;
  return (position) => {
    while ((starts[passed] ?? position) < position) passed++;
    const [start, secret] = [starts[passed - 1], file.secrets[passed - 1]];
    if (start === undefined || !secret) return position;
    if (position >= start + MASK.length) return secret.end + position - start - MASK.length;
    const cause = `The edit would change part of ${MASK} in ${file.name}, which stands for a secret.`;
    throw new TrestleError("masked_text", cause, "Edit only the text around it, or replace all of it.");
  };
}

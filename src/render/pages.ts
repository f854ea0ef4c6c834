// The two pagers: one by items, one by characters. Both mask before they cut, since half a secret has no shape.

import { type Body, type List, more, type Text } from "../base/body.js";
import { endThatFits, keepStart, partThatFits } from "../base/budget.js";
import { count, lines } from "../base/wording.js";
import { excerpt } from "../policy/excerpt.js";
import type { Masker } from "../policy/masker.js";

export interface Page {
  masker: Masker;
  bytes: number;
  show(remark: Body): string;
  /** Takes a callback that is run only if this page is the one that is sent. */
  onShown(callback: () => void): void;
}

const sameCall = (offset: number) => ({ args: { offset } });
const unframed = (page: string, _shown: number) => page;

export async function listPage(list: List, { masker, bytes, show, onShown }: Page): Promise<string> {
  const { items, line = String, offset = 0, limit, unit, longestLine, next = sameCall, frame = unframed } = list;
  const total = list.total ?? (typeof items === "function" ? 0 : items.length);
  if (offset > 0 && offset >= total) return `[Offset ${offset} is past the end, at ${total}.]`;
  const missing = (at: number) => {
    if (list.isOpenEnded) return `More ${unit ?? "item"}s`;
    return unit ? count(total - at, `more ${unit}`) : `${total - at} more`;
  };
  const rest = (at: number) => show(more(missing(at), next(at)));
  const reserved = Buffer.byteLength(rest(offset)) + String(total).length + 2;

  const rows: string[] = [];
  const mask = (text: string) => (list.isMasked ? text : masker.mask(text));
  const shown: unknown[] = [];
  const { separator = "\n", maxBytes = bytes } = list;
  let left = Math.min(bytes - Buffer.byteLength(frame("", total)), maxBytes + reserved);
  for await (const item of typeof items === "function" ? items() : items.slice(offset)) {
    const masked = longestLine ? shortened(line(item), masker, longestLine) : mask(line(item));
    const note = list.note && show(list.note(item));
    const row = note ? `${masked} ${note}` : masked;
    const room = offset + rows.length + 1 === total && !list.isOpenEnded ? left : left - reserved;
    if (rows.length > 0 && Buffer.byteLength(row) > room) break;
    // The first item is always shown, if only in part, so that each page makes progress.
    rows.push(keepStart(row, room, "They do not fit."));
    shown.push(item);
    left -= Buffer.byteLength(row + separator);
    if (rows.length === limit) break;
  }
  const end = offset + rows.length;
  onShown(() => list.onShown?.(shown));
  const page = rows.length > 0 && frame(rows.join(separator), rows.length);
  return lines(page, (end < total || list.isOpenEnded) && rest(end));
}

function shortened(line: string, masker: Masker, length: number): string {
  return excerpt(line, masker, length) + (line.length > length ? ` [a line of ${line.length} characters]` : "");
}

export function textPage({ offset = 0, next = sameCall, frame = unframed, ...part }: Text, page: Page): string {
  const { masker, bytes, show } = page;
  const text = masker.mask(part.text);
  const framed = (shown: string) => frame(shown.replace(/\n$/, ""), 1);
  if (typeof offset === "number" && offset > 0 && offset >= text.length)
    return `[The text ends at offset ${text.length}.]`;
  const wanted = offset === "end" ? text : text.slice(offset);
  if (Buffer.byteLength(framed(wanted)) <= bytes) return framed(wanted);

  const rest = (amount: number, where: string, at: number) => show(more(count(amount, `${where} character`), next(at)));
  const room = bytes - Buffer.byteLength(frame("", 1) + rest(text.length, "earlier", text.length)) - 2;
  if (offset === "end") {
    const end = endThatFits(text, Math.max(1, room));
    return lines(rest(text.length - end.length, "earlier", 0), framed(end));
  }
  const start = partThatFits(wanted, room);
  return lines(framed(start), start !== wanted && rest(wanted.length - start.length, "more", offset + start.length));
}

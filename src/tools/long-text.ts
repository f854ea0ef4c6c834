import { count, lines } from "../base/wording.js";

/** The part of `text` from `offset` that fits in `bytes` even as a JSON string. It ends with a line where it can. */
export function pageOf(text: string, offset: number, bytes: number): { page: string; next?: number } {
  let page = text.slice(offset, offset + bytes);
  while (Buffer.byteLength(JSON.stringify(page)) > bytes) page = page.slice(0, Math.floor(page.length * 0.9));
  if (offset + page.length >= text.length) return { page };
  const lineEnd = page.lastIndexOf("\n") + 1;
  page = lineEnd > page.length / 2 ? page.slice(0, lineEnd) : page.replace(/[\uD800-\uDBFF]$/, "");
  return { page, next: offset + page.length };
}

/** One page of `text`, and the call that gives the next. */
export function paged(text: string, offset: number, bytes: number, callFor: (offset: number) => string): string {
  const { page, next } = pageOf(text, offset, bytes - 200);
  const rest = next && `[${count(text.length - next, "more character")}. Continue: ${callFor(next)}]`;
  return lines(page.replace(/\n$/, "") || `[The text ends at offset ${text.length}.]`, rest);
}

import { count } from "./wording.js";

/** How many of `lines`, from the first, fit in `bytes` with a line break each. */
export function linesThatFit(lines: Iterable<string>, bytes: number): number {
  let fitting = 0;
  let left = bytes;
  for (const line of lines) {
    left -= Buffer.byteLength(line) + 1;
    if (left < 0) break;
    fitting++;
  }
  return fitting;
}

/** The longest start of `text` that fits in `bytes`, with no character cut in two. */
export function startThatFits(text: string, bytes: number): string {
  return text.slice(
    0,
    new TextEncoder().encodeInto(text, new Uint8Array(Math.min(Math.max(0, bytes), 3 * text.length))).read,
  );
}

/** The last whole lines that fit, or the end of one endless line. */
export function endThatFits(text: string, bytes: number): string {
  if (Buffer.byteLength(text) <= bytes) return text;
  const end = Buffer.from(text.slice(-bytes))
    .subarray(-bytes)
    .toString()
    .replace(/^\uFFFD+/, "");
  return end.slice(end.trimEnd().indexOf("\n") + 1);
}

/** `text` if it fits; else its first whole lines, how much is missing, and `next`, the way to get the rest. */
export function keepStart(text: string, bytes: number, next: string): string {
  if (Buffer.byteLength(text) <= bytes) return text;
  const start = startThatFits(text, bytes - Buffer.byteLength(next) - 50);
  const lastBreak = start.lastIndexOf("\n");
  const kept = lastBreak > start.length / 2 ? start.slice(0, lastBreak) : start;
  return `${kept}\n[${count(text.length - kept.length, "more character")}. ${next}]`;
}

/** Shares `bytes` so that small needs are met in full and large ones split the rest evenly. */
export function fairShares(needs: readonly number[], bytes: number): number[] {
  let left = bytes;
  let claimants = needs.length;
  for (const need of needs.toSorted((a, b) => a - b)) {
    if (need > left / claimants) break;
    left -= need;
    claimants--;
  }
  return needs.map((need) => (claimants === 0 ? need : Math.min(need, Math.floor(left / claimants))));
}

/** The start of `text` that fits in `bytes`, up to a line's end if one is near. It is never empty, so paging always ends. */
export function partThatFits(text: string, bytes: number): string {
  const start = startThatFits(text, Math.max(4, bytes));
  const lineEnd = start.lastIndexOf("\n") + 1;
  return start.length < text.length && lineEnd > start.length / 2 ? start.slice(0, lineEnd) : start;
}

import { clip } from "../base/wording.js";
import type { Masker } from "./masker.js";

/** Longer than any secret that fits on one line. */
export const SECRET_MARGIN = 12_000;

/**
 * At most `length` characters of a line, from `start`. It is masked before it is cut, since half a secret has no shape
 * by which a later mask could know it.
 */
export function excerpt(line: string, masker: Masker, length: number, start = 0): string {
  if (start === 0) return clip(masker.mask(line.slice(0, length + SECRET_MARGIN)), length);
  const from = Math.max(0, start - SECRET_MARGIN);
  const masked = masker.mask(line.slice(from, start + length + SECRET_MARGIN));
  // A start within a secret moves back to where its mask begins.
  const before = masker.mask(line.slice(from, start));
  let at = 0;
  while (at < before.length && before[at] === masked[at]) at++;
  return `…${clip(masked.slice(at).replace(/^[\uDC00-\uDFFF]/, ""), length)}`;
}

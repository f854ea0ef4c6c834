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
  const { masked, at } = maskAround(line, masker, start, start + length);
  return `…${clip(masked.slice(at(start)).replace(/^[\uDC00-\uDFFF]/, ""), length)}`;
}

/** The masked text of `line` from `start` to `end`. Adjoining slices lose and repeat nothing. */
export function maskedSlice(line: string, masker: Masker, start: number, end: number): string {
  const { masked, at } = maskAround(line, masker, start, end);
  return masked.slice(at(start), end < line.length ? at(end) : undefined);
}

/** `at` finds a place of the line in the masked text. A place within a secret moves back to where its mask begins. */
function maskAround(line: string, masker: Masker, start: number, end: number) {
  const from = Math.max(0, start - SECRET_MARGIN);
  const masked = masker.mask(line.slice(from, end + SECRET_MARGIN));
  const at = (place: number) => {
    const before = masker.mask(line.slice(from, place));
    let agreed = 0;
    while (agreed < before.length && before[agreed] === masked[agreed]) agreed++;
    return agreed;
  };
  return { masked, at };
}

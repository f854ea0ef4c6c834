import type { Entry } from "./entry.js";
import type { Mention } from "./query.js";
import { fileName } from "./roles.js";

export interface Named {
  /** Less than 1 if the path fits several files equally well. */
  certainty: number;
  /** Those of a trace's frames, innermost first. */
  lines: number[];
  /** How many of the project's files have frames further in; infinite if it has none itself. */
  depth: number;
}

/** The files that a query names, by their place in `entries`. A path from another machine fits by its end. */
export function namedFiles(entries: readonly Entry[], mentions: readonly Mention[]): Map<number, Named> {
  const byName = new Map(mentions.map(({ path }) => [fileName(path), [] as { place: number; parts: string[] }[]]));
  for (const [place, { path }] of mentions.length > 0 ? entries.entries() : []) {
    byName.get(fileName(path))?.push({ place, parts: path.split("/").reverse() });
  }
  const named = new Map<number, Named>();
  let depth = 0;
  for (const { path, line } of mentions) {
    const typed = path
      .replace(/^(?:\.{1,2}\/)+/, "")
      .split("/")
      .reverse();
    const fits = (byName.get(fileName(path)) ?? []).map(({ place, parts }) => {
      const differs = parts.findIndex((part, index) => part !== typed[index]);
      const shared = differs === -1 ? parts.length : differs;
      // In another folder, a file of the same name is most likely a library's.
      return { place, shared: shared >= Math.min(2, parts.length, typed.length) ? shared : 0 };
    });
    const most = fits.reduce((best, { shared }) => Math.max(best, shared), 1);
    const best = fits.filter(({ shared }) => shared === most);
    for (const { place } of best) {
      const file = named.get(place) ?? { certainty: 0, lines: [], depth: Number.POSITIVE_INFINITY };
      file.certainty = Math.max(file.certainty, 1 / best.length);
      if (line && file.lines.push(line) === 1) file.depth = depth++;
      named.set(place, file);
    }
  }
  return named;
}

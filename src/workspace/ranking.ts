import { setImmediate } from "node:timers/promises";
import { byName } from "../base/paths.js";
import type { Project } from "../policy/project.js";
import { readable } from "./matches.js";
import { searchable } from "./patterns.js";
import type { Ripgrep } from "./ripgrep.js";

const MOST_TERMS = 8;
const FILLER =
  /^(?:an|and|are|as|at|be|by|do|does|for|from|how|in|is|it|of|on|or|that|the|this|to|what|when|where|which|why|with)$/;

/** The files that best match a query in plain words. Rare words, and words in a file's path, count most. */
export async function rankFiles(project: Project, ripgrep: Ripgrep, query: string): Promise<string[]> {
  const words = [...new Set(query.toLowerCase().match(/[\p{L}\p{M}\p{N}_]+/gu))];
  const telling = words.filter((word) => word.length > 1 && !FILLER.test(word));
  const terms = (telling.length > 0 ? telling : words).sort((a, b) => b.length - a.length).slice(0, MOST_TERMS);
  const top = project.files.resolve(".");
  const { paths } = await ripgrep.files(project, top);
  const open = paths.filter((path) => !project.files.isPrivate(path));

  const matching = ["--ignore-case", ...terms.map((term) => `--regexp=${term}`)];
  const walk = terms.length > 0 ? await ripgrep.candidates(project, top, matching) : undefined;
  const patterns = terms.map((term) => new RegExp(`${term}.*`, "giu"));
  const counts = new Map<string, number[]>();
  for (const path of walk?.paths.filter((each) => !project.files.isPrivate(each)) ?? []) {
    // Of a very large file, only the first block counts.
    const [block] = readable(project, path, walk);
    const text = block && !block.file.isBinary ? searchable(block.file) : "";
    counts.set(
      path,
      patterns.map((pattern) => text.match(pattern)?.length ?? 0),
    );
    if (counts.size % 200 === 0) await setImmediate();
  }

  const scores = new Map<string, number>();
  for (const [index, term] of terms.entries()) {
    const weights = open.flatMap((path) => {
      const lines = counts.get(path)?.[index] ?? 0;
      // Repeats count for less and less, or a long file would beat one that has every word.
      const weight = lines / (lines + 1) + (path.toLowerCase().includes(term) ? 1 : 0);
      return weight > 0 ? { path, weight } : [];
    });
    const rarity = Math.log(1 + open.length / weights.length);
    for (const { path, weight } of weights) scores.set(path, (scores.get(path) ?? 0) + weight * rarity);
  }
  return [...scores].sort(([a, first], [b, second]) => second - first || byName(a, b)).map(([path]) => path);
}

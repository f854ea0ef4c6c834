import { byName } from "../base/paths.js";
import type { Project } from "../policy/project.js";
import { finished, type Ripgrep } from "./ripgrep.js";
import { parseCounts } from "./search.js";

/** Each term costs one pass over the project. */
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

  const scores = new Map<string, number>();
  for (const term of terms) {
    const flags = ["--count", "--with-filename", "--ignore-case", "--fixed-strings", `--regexp=${term}`];
    const printed = finished(await ripgrep.run(project, top, flags)).stdout;
    const counts = new Map(parseCounts(printed).map(({ file, matches }) => [file, matches]));
    const weights = open.flatMap((path) => {
      const lines = counts.get(path) ?? 0;
      // Repeats count for less and less, or a long file would beat one that has every word.
      const weight = lines / (lines + 1) + (path.toLowerCase().includes(term) ? 1 : 0);
      return weight > 0 ? { path, weight } : [];
    });
    const rarity = Math.log(1 + open.length / weights.length);
    for (const { path, weight } of weights) scores.set(path, (scores.get(path) ?? 0) + weight * rarity);
  }
  return [...scores].sort(([a, first], [b, second]) => second - first || byName(a, b)).map(([path]) => path);
}

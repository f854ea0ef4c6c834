// Titles that stand over several findings, such as "Correctness" or "Blocking", and are no findings themselves.

import { fieldOf, placeIn, severityIn } from "./finding.js";
import { LIST_RANK, type Line } from "./lines.js";

const GRADE = /^((?:non-?)?blocking|(?:must|should)[ -]fix|nice[ -]to[ -]have|optional)(?: (?:issues|findings))?:?$/i;
const TOPIC =
  "correctness|security|performance|style|design|readability|maintainability|reliability|robustness|concurrency|error handling|edge cases|documentation|naming|misc(?:ellaneous)?|nitpicks|(?:small(?:er)?|minor|other|further)(?: (?:things|points|notes|stuff|remarks|suggestions|observations))?";
const TOPICS = new RegExp(`^(?:${TOPIC})(?: (?:and|&|/) \\w+)?(?: (?:issues|concerns))?:?$`, "i");

/** How urgent a title says that the findings under it are. */
export function gradeOf({ text, isCode }: Line): string | undefined {
  return isCode ? undefined : GRADE.exec(text)?.[1]?.toLowerCase();
}

export function namesCategory(line: Line): boolean {
  return !line.isCode && (TOPICS.test(line.text) || GRADE.test(line.text));
}

/**
 * The findings in `group`, if its first line is only a title over them. One finding may list several places too, so
 * that alone is not enough. `amongNumbered` says that the answer numbers its findings.
 */
export function findingsUnder([title, ...lines]: Line[], amongNumbered: boolean): Line[][] | undefined {
  const [first] = lines;
  if (!title || !first || placeIn(title.text)) return undefined;
  const isTagged = (line: Line) => !fieldOf(line) && severityIn(line.text);
  const cites = ({ text }: Line) => placeIn(text);
  // A selection has lost the marks of its lists.
  const isItem = (line: Line) =>
    first.rank
      ? line.rank === first.rank && first.rank >= LIST_RANK
      : !line.isCode && (isTagged(line) || cites(line)?.index === 0);
  const items = lines.filter(isItem);
  if (!isItem(first) || items.some(fieldOf)) return undefined;
  const lacksNumber = amongNumbered && !title.number;
  const isCategory = namesCategory(title)
    ? lacksNumber || items.some(cites)
    : items.length > 1 && (items.every(isTagged) || (lacksNumber && items.every(cites)));
  if (!isCategory) return undefined;
  const groups: Line[][] = [];
  for (const line of lines) {
    // The category's number stays in front, so that it cannot clash with that of a later finding.
    const number = title.number ? `${title.number}.${line.number ?? groups.length + 1}` : line.number;
    if (isItem(line)) groups.push([{ ...line, number }]);
    else groups.at(-1)?.push(line);
  }
  return groups;
}

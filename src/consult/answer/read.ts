import { splitLines } from "../../base/text.js";
import type { Answer } from "./answer.js";
import { asFields, asList, fromJson, isFinding } from "./from-json.js";
import { type PastedObject, pastedObjects, withoutMarkdownEscapes } from "./json.js";
import { withoutSourceMarks } from "./pasted.js";
import { fromProse } from "./prose.js";

const ANSWER_KEYS = "verdict summary findings questions key_points citations uncertainties methodology".split(" ");

/** All of an answer, in its own order. The same text always gives the same result. */
export function readAnswer(pasted: string): Answer {
  const { text, objects, object } = findAnswer(pasted);
  return object ? fromJson(partsOf(object, objects), text) : fromProse(withoutSourceMarks(pasted));
}

/** With `mayBeUnfinished`, nobody saw the answer end, so garbled JSON and prose that stops in mid-sentence count too. */
export function isCutOff(pasted: string, mayBeUnfinished: boolean): boolean {
  const { text, objects, object } = findAnswer(pasted);
  if (object) return object.condition === "cut-off" || (object.condition === "garbled" && mayBeUnfinished);
  if (objects.some(({ condition, opensLine }) => condition === "cut-off" && opensLine)) return true;
  const rows = splitLines(text.trim());
  if (rows.filter((row) => /^\s*```[^`]*$/.test(row.replace(/`{4,}/, "```"))).length % 2 === 1) return true;
  const last = rows.at(-1) ?? "";
  // A selection has lost the marks of a list, but then the line before lacks its period too.
  const isItem =
    /^\s*(?:[-*+#|>]|\d+[.)]|[\w ]{1,20}: )|\t|:\/\/\S{1,2000}$/.test(last) || /[\w)]$/.test(rows.at(-2) ?? "");
  const isSentence = !isItem && last.split(" ", 5).length === 5;
  const lacksPeriod = isSentence && /[.!?]\s/.test(text.trim()) && /[\p{L}\p{N}]$/u.test(last);
  return mayBeUnfinished && (/[,:;(]$/.test(last) || lacksPeriod);
}

function findAnswer(pasted: string) {
  const text = withoutMarkdownEscapes(withoutSourceMarks(pasted));
  const objects = pastedObjects(text);
  const alike = objects.filter((object) => mayBeAnswer(object, text)).sort((a, b) => likeness(a) - likeness(b));
  const bestOf = (some: PastedObject[]) => {
    const best = (wanted: PastedObject["condition"]) => some.findLast(({ condition }) => condition === wanted);
    return best("cut-off") ?? best("whole") ?? best("garbled");
  };
  const likeliest = bestOf(alike);
  // A review in prose may show JSON that has some of an answer's keys, such as an API's response.
  const isExample =
    likeliest &&
    !isSurelyAnswer(likeliest) &&
    fromProse(text.slice(0, likeliest.start) + text.slice(likeliest.end)).findings.length > 0;
  return { text, objects, object: isExample ? bestOf(alike.filter(isSurelyAnswer)) : likeliest };
}

/** The answer, and the other objects that add findings to it. */
function partsOf(answer: PastedObject, objects: PastedObject[]): PastedObject[] {
  const addsFindings = (object: PastedObject) =>
    (isFinding(object.value) || asList(object.value.findings).length > 0) &&
    !isTemplate(object) &&
    (!markOf(object) || !markOf(answer) || markOf(object) === markOf(answer));
  const isApart = ({ start, end }: PastedObject) => end <= answer.start || start >= answer.end;
  const parts: PastedObject[] = [];
  for (const object of objects) {
    // What stands inside an object that never closes is listed after it too.
    const isInner = object.start < (parts.at(-1)?.end ?? 0);
    if (object === answer || (isApart(object) && !isInner && addsFindings(object))) parts.push(object);
  }
  return parts;
}

function markOf({ value }: PastedObject): string | undefined {
  return typeof value.request === "string" ? /ask_\w+/.exec(value.request)?.[0] : undefined;
}

function isSurelyAnswer(object: PastedObject): boolean {
  return Boolean(markOf(object) ?? object.value.findings);
}

function likeness(object: PastedObject): number {
  return ANSWER_KEYS.filter((key) => key in object.value).length + (markOf(object) ? 1 : 0);
}

/** The prompt's own template, which a model may repeat. */
function isTemplate({ value }: PastedObject): boolean {
  const { claim } = asFields(asList(value.findings)[0], "claim");
  return [value.summary, value.claim, claim].some((said) => said === "..." || said === "…");
}

/** One key may be shared by chance with an example in prose. */
function mayBeAnswer(object: PastedObject, text: string): boolean {
  const isMostOfText = object.end - object.start > text.length / 2;
  const isOneEnough = object.condition === "cut-off" || object.value.findings || isMostOfText;
  return !isTemplate(object) && likeness(object) > (isOneEnough ? 0 : 1);
}

// Whether an answer in prose asks something in place of answering.

import type { Finding } from "./answer.js";
import type { Line } from "./lines.js";
import { asksForMore } from "./pasted.js";

export const OFFER = /(?:want|like) me to|shall I|should I|anything else/i;
/** A last sentence that promises the answer for later, as in "Once you tell me, I'll review it." */
const PROMISE =
  /(?<=^|[?？] )(?=[^.?!]*\b(?:I|me)\b)(?:once|as soon as|(?:when|after) (?:you|I)|with (?:that|those|these)|then I|(?:just )?(?:let me know|tell me)|I(?:['’]ll| will| can) .{0,200}\b(?:once|as soon as))\b[^.?!]{0,300}[.!]?$/i;
const SHORT_ANSWER = 1200;

/** What an answer asks, if asking is what it is for. An offer of more help at its end is not that. */
export function questionsIn(lines: Line[], text: string): string[] {
  const all = lines.flatMap((line) => (line.isCode ? [] : line.text));
  if (all.slice(0, 3).some(asksForMore) && text.length < 3 * SHORT_ANSWER)
    return all.some(isQuestion) ? all.filter(isQuestion) : all.filter(asksForMore);
  if (text.length >= SHORT_ANSWER) return [];
  const texts = withoutClosing(all);
  const real = texts.filter((each) => isQuestion(each) && (!OFFER.test(each) || /^[^.!]*$/.test(texts.join())));
  const isMostOfIt = real.length > 0 && (real.length * 2 > texts.length || real.at(-1) === texts.at(-1));
  return isMostOfIt && /[?？]$/m.test(real.join("\n")) ? real : [];
}

/** A question may have a number and name a line, as a finding does. */
export function onlyAsks({ claim, severity, recommendation }: Finding): boolean {
  return !severity && !recommendation && /\S[?？]\s|[?？]$/m.test(claim);
}

function isQuestion(text: string): boolean {
  return /[?？](?:\s|$)/.test(text);
}

function withoutClosing(texts: string[]): string[] {
  const [before, last = ""] = [texts.slice(0, -1), texts.at(-1)];
  const [opening = "", ...between] = before;
  // In any language: one sentence that leads to questions, those questions, and one more line.
  const isFramed = /^[^.!。]*[:：]$/.test(opening) && between.length > 1 && between.every(isQuestion);
  const left = isFramed && !isQuestion(last) ? "" : last.replace(PROMISE, "").trim();
  return left ? [...before, left] : before;
}

// Whether a text can be the answer to a request. A clipboard holds whatever was copied last.

import { TrestleError } from "../../base/errors.js";
import { decode, isBinary } from "../../base/text.js";
import { size } from "../../base/wording.js";
import { asksBack } from "./answer.js";
import { afterPrompt, asksForMore } from "./pasted.js";
import { isCutOff, readAnswer } from "./read.js";
import { strayKind } from "./stray.js";

export const MAX_ANSWER_BYTES = 4 * 2 ** 20;

const MARK = /\bask\\?_[0-9a-f]{10}\b/g;
/** A user who copies the command from Trestle's instructions overwrites the answer on the clipboard. */
const COPIED_COMMAND = /^(?:.{0,200}trestle consult answer )?run_[0-9a-f]+(?: --[a-z-]+)*`?$/;
const APPROVAL =
  /^\W*(?:lgtm|looks (?:good|fine|correct)|approved?\b|(?:I (?:found|see) )?no (?:issues|problems|findings|bugs)|I (?:found|see) no)(?: found| to me| here| overall)*/i;
const REVIEW_WORDS = /\b(?:code|change|diff|patch|test|merge|ship|bug|issue|problem|finding)s?\b/i;
const COMMON_WORDS = new Set(
  "about after also been before could does each every from good have here into just like make more most need only other over please review right should some than that them then there these they this what when where which will with would wrong your".split(
    " ",
  ),
);

export interface Request {
  id: string;
  title: string;
  /** What the prompt asks ChatGPT to repeat. A prompt of the owner's own has none. */
  mark?: string;
  /** The question, and the paths that went with it. */
  topic: string;
  /** The very text in question has been accepted for it, although its prompt is another one. */
  hasThisAnswer: boolean;
}

type Asked = Request & { prompt: string };

export function wrongPaste(cause: string, canForce = false): TrestleError {
  const again = "Copy ChatGPT's answer with its copy button, and give it again.";
  const owner = canForce
    ? `${again} If this is the answer after all, have it taken as it is: the console has a button for that, and the command has --force.`
    : again;
  const model = "Give the whole answer to this request, with the request's id as it asks.";
  return new TrestleError("invalid_arguments", `${cause} Nothing was saved, and the request stays as it is.`, {
    model,
    owner,
  });
}

/** The answer in `raw`, without a prompt that was copied along. It refuses what is sure to be something else. */
export function answerText(raw: Uint8Array, prompt: string): string {
  if (raw.length > MAX_ANSWER_BYTES)
    throw new TrestleError(
      "over_limit",
      `The answer is larger than ${size(MAX_ANSWER_BYTES)}.`,
      "Check what was copied.",
    );
  if (isBinary(raw)) throw wrongPaste("The answer is not text.");
  const pasted = decode(raw);
  if (!pasted.trim()) throw wrongPaste("The answer is empty.");
  const text = afterPrompt(pasted, prompt);
  if (squeezed(pasted) === squeezed(prompt) || !text.trim()) throw wrongPaste("That is the prompt, not the answer.");
  if (COPIED_COMMAND.test(text.trim())) throw wrongPaste("That is Trestle's command or the run's id, not the answer.");
  return text;
}

export function hasMark(text: string, { mark }: Pick<Request, "mark">): boolean {
  return mark !== undefined && text.replaceAll("\\", "").includes(mark);
}

/** Whom a text says that it is for, if that is not `request`. */
export function otherAddressee(text: string, request: Asked, others: Request[]): string | undefined {
  const marks = (text.match(MARK) ?? []).map((mark) => mark.replace("\\", ""));
  if (marks.includes(request.mark ?? "")) return undefined;
  const foreign = marks.find((mark) => !request.prompt.includes(mark));
  if (foreign) return belongsTo(others.find(({ mark }) => mark === foreign));
  return /\[C2C\\?\]/.test(text) && !request.prompt.includes("[C2C]")
    ? "That is a message of a review cycle."
    : undefined;
}

/** Why a text seems not to answer `request`, if so. Its mark settles that; without one, its words do. */
export function doubtAbout(text: string, request: Asked, others: Request[]): string | undefined {
  if (squeezed(request.prompt).includes(squeezed(text))) return "That is a part of the prompt, not the answer.";
  if (hasMark(text, request)) return undefined;
  const used = stemsOf(text);
  const likeness = ({ topic }: Request) => {
    const stems = [...stemsOf(topic)];
    return { shared: stems.filter((stem) => used.has(stem)).length, of: stems.length };
  };
  const own = likeness(request);
  const isLikelier = ({ shared, of }: typeof own) => shared >= 2 * own.shared + 2 && shared * own.of > own.shared * of;
  const other = others.find((each) => each.hasThisAnswer || isLikelier(likeness(each)));
  if (other) return belongsTo(other);

  const answer = readAnswer(text);
  if (
    answer.parse_mode !== "text" ||
    answer.verdict ||
    isApproval(text, own.shared > 0) ||
    (/^\W*\{\s*["“]/.test(text) && isCutOff(text, false))
  )
    return undefined;
  const stray = strayKind(text);
  if (stray) return `That looks like ${stray}, and not like an answer.`;
  const cites = answer.findings.some(
    ({ file, line, severity }) => file && (request.prompt.includes(file) || (line && severity)),
  );
  const asks = asksBack(answer) && (own.shared > 0 || asksForMore(text));
  const isRelated = own.shared >= Math.min(2, Math.ceil(own.of / 4));
  return cites || asks || isRelated ? undefined : "That text neither names this request nor speaks of its subject.";
}

/** People say "Looks good" of anything, so whatever follows it must be about the work. */
function isApproval(text: string, isOnTopic: boolean): boolean {
  const rest = text.replace(APPROVAL, "");
  return rest !== text && (isOnTopic || !/\p{L}/u.test(rest) || REVIEW_WORDS.test(rest));
}

function belongsTo(other?: Request): string {
  return `That is the answer to another request${other ? `: ${other.id}, "${other.title}"` : ""}.`;
}

function squeezed(text: string): string {
  return text.replace(/^\d+\t/gm, "").replace(/\s+/g, "");
}

/** The starts of a text's telling words, so that "rounding" meets "rounds". */
function stemsOf(text: string): Set<string> {
  const words = text.toLowerCase().match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|\p{L}{4,}/gu) ?? [];
  return new Set(words.filter((word) => !COMMON_WORDS.has(word)).map((word) => word.replace(/s$/, "").slice(0, 5)));
}

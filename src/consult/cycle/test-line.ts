// The commands in one line of a plan's TESTS, which ChatGPT writes bare, in backticks or inside a sentence.

import { SETUP, splitOutsideQuotes, withoutQuotes } from "./shell.js";

/** Text is taken for a command wherever it stands if it starts with one of these, or with a script's path. */
const RUNNER =
  /^(?:\w+=\S+ )*(?:\.{0,2}\/?(?:[\w.-]+\/)*(?:npm|npx|pnpm|yarn|bunx?|deno|node|tsx|tsc|vitest|jest|mocha|eslint|biome|prettier|oxlint|shellcheck|python[\d.]*|pytest|tox|nox|uv|poetry|ruff|mypy|pyright|flake8|pylint|cargo|go|golangci-lint|make|cmake|ctest|just|mvn|gradle|dotnet|swift|ruby|bundle|rake|rspec|php|phpunit|composer|mix|zig|bazel|sh|bash|git)|(?:\.|bin|scripts)\/(?![\w./-]*\.(?:[jt]sx?|json|md)\b)[\w./-]+)(?: |$)/;
const NO_COMMAND =
  /^(?:make|go) (?:sure|a|an|the|it|to|through|over|back)\b|^(?:node|python[\d.]*|sh|bash|go|npm|npx|cargo|git)$/;
/** Any program with arguments. `total([]) === 0`, `GET /cart` and `empty cart: 0` are none. */
const WITH_ARGUMENTS = /^[(!]? ?(?:\w+=\S+ )*(?:[a-z_./][\w./-]*|\[\[?) (?![=(<>]|!=|\w+: )\S/;
const PROGRAM = /^(?:[\w.-]+\/)*[a-z][\w-]*(?:\.sh)?$/;

/** The words before code that say to run it, and those after it that say the same. */
const RUN_BEFORE = /(?:^|\b(?:(?:re-?)?run|execute):?|^(?!expect|output|result|print|note)[\w ]{1,25}:)$/i;
const RUN_AFTER = /^(?:[.。]?$|(?:must|should) (?:still )?(?:pass|succeed|exit|be clean)|passes|succeeds|exits)/i;
const REMARK_AFTER = /^(?:[—–→(:,;.。#-]|and\b|then\b)/;
const JOINED = /^[,;]? ?(?:and|then|and then|&&)?$/;
const NOT_BEFORE =
  /\b(?:not|don['’]t|never|avoid|skip|without|instead of|rather than|no need to)(?: (?:run|use)(?:ning)?)?:?$|\b(?:(?:do not|don['’]t|never) run|manually)\b[^.,;—)]*$/i;
/** Either the command is not to be run, or it is meant to fail, which no check may. */
const NOT_AFTER =
  /^\W*(?:do not|don['’]t|never) run(?: it| this)?\W*$|^\W*(?:manual(?:ly)?|by hand)\W*$|^\W*(?:must|should) (?:fail|exit (?:with )?(?:code )?(?:[1-9]|non-?zero))(?!.*\bpass)/i;
const BY_HAND = /^\W*(?:manual(?:ly)?|by hand|(?:do not|don['’]t|never) run(?! (?:it )?with\b))\b/i;
const FOLDER =
  /^\W*(?:run )?(?:in|from|inside) (?:the )?`?(?:([\w.-][\w./-]*)\/`?(?![\w.])|(?!root|project|repo|same)([\w./-]+)`? (?:folder|directory))/i;

const LEAD_IN = /^(?:(?:(?:then|also|and) )?(?:re-?)?run:? |\$ |[\w ]{1,25}: )/i;
/** Where a command in plain text ends, and the sentence about it goes on. */
const REMARK =
  / (?:\(|#|[—–→]|-> |- |(?:and|to|which|should|must|passes|prints|exits|then|from|in|with|after|before)\b)|[,;:] |[.,;]$|\. /;

export interface TestLine {
  commands: string[];
  /** The folder that the sentence names for them. */
  folder?: string;
  /** What else in the line may be a command. */
  doubtful: string[];
}

export function isRunner(text: string): boolean {
  return RUNNER.test(text) && !NO_COMMAND.test(text);
}

export function isByHand(text: string): boolean {
  return BY_HAND.test(text);
}

/** For a line of a code block that may as well be output: it needs a known program, a flag or a path. */
export function looksLikeCommand(text: string): boolean {
  return isKnown(text) || (WITH_ARGUMENTS.test(text) && /(?:^| )(?:--?\w|\S*[./]\w|\.$)/.test(text));
}

/** `heading` is the line that introduces it, such as "Manual checks:" or "In web/:". */
export function readLine(line: string, heading: string): TestLine {
  if (isByHand(line) || isByHand(heading)) return { commands: [], doubtful: [] };
  const found = /`[^`]+`/.test(line) ? inBackticks(line) : inPlainText(line);
  const after = line.slice(line.indexOf(found.commands[0] ?? "") + (found.commands[0]?.length ?? 0));
  const named = FOLDER.exec(line) ?? FOLDER.exec(after) ?? FOLDER.exec(heading);
  return { ...found, folder: named?.[1] ?? named?.[2] };
}

function isKnown(text: string): boolean {
  return isRunner(text) || splitOutsideQuotes(text, /&&|;/g).some((step) => SETUP.test(step) && step.includes(" "));
}

function inBackticks(line: string): TestLine {
  const pieces = line.split(/`+([^`]+)`+/);
  const wordsAt = (index: number) => (pieces[index] ?? "").replace(/[*_|]/g, "").trim();
  const found: TestLine = { commands: [], doubtful: [] };
  let previous: "run" | "not" | undefined;
  for (let index = 1; index < pieces.length; index += 2) {
    const code = (pieces[index] ?? "").trim().replace(/^\$ /, "");
    const [before, after] = [wordsAt(index - 1), wordsAt(index + 1)];
    const continues = index > 1 && (JOINED.test(before) || before === "or") ? previous : undefined;
    const isPlaced = continues === "run" || (RUN_BEFORE.test(before) && (index === 1 || before !== ""));
    const isSaidToRun = RUN_AFTER.test(after) || /\brun$/i.test(before);
    const isStated = WITH_ARGUMENTS.test(code)
      ? isSaidToRun || REMARK_AFTER.test(after) || /^\s*\|/.test(pieces[index + 1] ?? "")
      : PROGRAM.test(code) && isSaidToRun;
    const speaksOfNext = index + 2 < pieces.length && /\brun$/i.test(after);
    if (continues === "not" || NOT_BEFORE.test(before) || (NOT_AFTER.test(after) && !speaksOfNext)) previous = "not";
    else previous = isKnown(code) || (isPlaced && isStated && !NO_COMMAND.test(code)) ? "run" : undefined;
    if (previous === "run") found.commands.push(code);
    else if (previous || WITH_ARGUMENTS.test(code) || (isPlaced && PROGRAM.test(code))) found.doubtful.push(code);
  }
  const outside = pieces.flatMap((piece, index) => (index % 2 === 0 ? inPlainText(piece).commands : []));
  return { ...found, doubtful: [...found.doubtful, ...outside] };
}

function inPlainText(line: string): TestLine {
  const found: TestLine = { commands: [], doubtful: [] };
  // The dot of `ruff check . && mypy` ends no sentence.
  for (const part of splitOutsideQuotes(line, /(?:[,;]|(?<![ ./])\.| and)(?: and| then)* /g)) {
    const command = withoutRemark(part.replace(LEAD_IN, "").replace(/.*\brun (?=(?:npm|npx|node|pytest|cargo) )/i, ""));
    const isForbidden = /\b(?:do not|don['’]t|never) run\b/i.test(part.slice(0, part.indexOf(command)));
    if (isKnown(command) && !isForbidden) found.commands.push(command);
    else found.doubtful.push(part);
  }
  return found;
}

function withoutRemark(text: string): string {
  const unquoted = withoutQuotes(text).replace(/(?<= |\/)\.+(?= |$)/g, (dots) => "_".repeat(dots.length));
  return text.slice(0, REMARK.exec(unquoted)?.index).trim();
}

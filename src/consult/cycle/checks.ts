// A plan's TESTS as checks. Whatever does not become one is listed, so that nothing is dropped silently.

import { splitLines } from "../../base/text.js";
import { clip, lines } from "../../base/wording.js";
import type { Check } from "./cycle.js";
import { COMPOUND, readCommand, type Setup, withoutQuotes } from "./shell.js";
import { isByHand, isRunner, looksLikeCommand, readLine, type TestLine } from "./test-line.js";

const MOST_CHECKS = 20;
const CODE_BLOCK = /^[ \t]*(`{3,}|~{3,})([^`\n]*)\n([\s\S]*?)(?:^[ \t]*\1[ \t]*$|$(?![\s\S]))/m;
const SHELLS = /^(?:bash|sh|shell|zsh)$/i;
const MAYBE_SHELLS = /^(?:|text|txt|console|terminal|powershell|cmd)$/i;
const BULLET = /^\s*(?:(?:[-*+•]|\d+[.)])\s+)?(?:\[[ x]\] )?/;
const MAY_NAME_COMMAND = /\brun (?!(?:the|these|this|all|each|both|from|in)\b)\w|\s--?\w/i;
const SAYS_NOTHING = /^[\s|:*_-]*$|^(?:none|n\/a)\.?$/i;

export interface Tests {
  checks: Check[];
  /** The lines, or parts of lines, that Trestle will not run. */
  skipped: string[];
}

interface Row extends TestLine {
  text: string;
  isInBlock?: boolean;
}

export function readTests(tests: string): Tests {
  const [checks, skipped] = [new Map<string, Check>(), new Set<string>()];
  // A line such as `cd web` holds for all later ones. `cd web && npm test` holds only within its code block.
  let lasting: Setup = { prelude: [] };
  let inBlock: Setup | undefined;
  let unusedSetup: string[] = [];
  for (const { text, commands, doubtful, folder, isInBlock } of rowsOf(tests)) {
    const [first = ""] = commands;
    const before: Setup = (isInBlock && !/^cd (?!\.\.)/.test(first) && inBlock) || lasting;
    let setup = folder && !first.startsWith("cd ") ? { ...before, cwd: folder } : before;
    const found = commands.map((command) => {
      const read = readCommand(command, setup);
      if (isInBlock || read.checks.length === 0) setup = read.after;
      return read;
    });
    const named = found.flatMap((each) => each.checks);
    const left = [...found.flatMap((each) => each.skipped), ...doubtful];
    const isSetup = named.length === 0 && setup !== before && commands.length > 0;
    for (const check of named) {
      const key = JSON.stringify(check);
      if (checks.size < MOST_CHECKS) checks.set(key, check);
      if (!checks.has(key)) skipped.add(text);
    }
    for (const part of named.length > 0 || isSetup ? left : [text]) skipped.add(part);
    if (named.length > 0) unusedSetup = [];
    if (isSetup) unusedSetup.push(text);
    if (isSetup) lasting = setup;
    inBlock = isInBlock && !isSetup ? setup : undefined;
  }
  return { checks: [...checks.values()], skipped: [...skipped, ...unusedSetup] };
}

/** It runs something of the project's, unlike `echo ok` or `node -e 0`. */
export function isTest({ argv }: Check): boolean {
  const line = argv.join(" ");
  return (
    isRunner(line) &&
    !/^git |^\S+ (?:-[ecpvVh]|--(?:eval|version|help)|version|install|i|add)(?: |$)|^npm ci\b/.test(line)
  );
}

/** What the agent and ChatGPT are both told. */
export function describeSkipped(skipped: readonly string[] = []): string | undefined {
  if (skipped.length === 0) return undefined;
  return lines(
    "Trestle will not run these parts of the plan's TESTS:",
    ...skipped.map((each) => `- ${clip(each, 200)}`),
  );
}

function rowsOf(tests: string): Row[] {
  const block = CODE_BLOCK.exec(tests);
  let heading = "";
  const rows = splitLines(tests.slice(0, block?.index)).flatMap((row): Row[] => {
    const text = row.replace(BULLET, "").trim();
    if (!text) heading = "";
    if (SAYS_NOTHING.test(text)) return [];
    const line = readLine(text, heading);
    const isHeading = /:[*_]*$/.test(text) && line.commands.length === 0 && (!text.includes("`") || line.folder);
    if (isHeading) heading = text;
    return isHeading && !MAY_NAME_COMMAND.test(text) ? [] : [{ ...line, text }];
  });
  if (!block) return rows;
  const [whole, , language = "", code = ""] = block;
  const { folder } = readLine("", heading);
  const inBlock = blockRows(language.trim(), code).map((row) => ({
    ...row,
    folder,
    commands: isByHand(heading) ? [] : row.commands,
  }));
  return [...rows, ...inBlock, ...rowsOf(tests.slice(block.index + whole.length))];
}

function blockRows(language: string, code: string): Row[] {
  const isShell = SHELLS.test(language);
  const typed = splitLines(code.replace(/[ \t]*\\\n\s*|(?<=&&|\|)[ \t]*\n\s*/g, " "))
    .map((row) => row.trim())
    .filter((row) => row && !row.startsWith("#"));
  const row = (text: string, isCommand: boolean): Row => ({
    text,
    commands: isCommand ? [text] : [],
    doubtful: [],
    isInBlock: true,
  });
  if (!isShell && !MAYBE_SHELLS.test(language)) return typed.map((text) => row(text, false));
  // With prompts, the other lines are mostly output.
  if (typed.some((text) => text.startsWith("$ ")))
    return typed.map((text) => row(text.replace(/^\$ /, ""), text.startsWith("$ ") || isRunner(text)));
  const goesOn = (text: string) =>
    COMPOUND.test(withoutQuotes(text)) || /["']/.test(withoutQuotes(text).split(" #")[0] ?? "");
  if (isShell && typed.some(goesOn)) return [row(code.trim(), true)];
  return typed.map((text) =>
    text.startsWith("`") ? { ...readLine(text, ""), text } : row(text, isShell || looksLikeCommand(text)),
  );
}

// Turns a plan's command lines into checks, so that each fails if any of its commands does.

import { posix } from "node:path";
import type { Check } from "./cycle.js";

/** What earlier commands have set up for the next. */
export interface Setup {
  cwd?: string;
  /** Commands such as `source` and `export`, which last only within one shell. */
  prelude: string[];
}

export const SETUP = /^(?:cd \S|export \w+=|(?:source|\.) \S*[/.]\S*$|unset \w|set [-+]|\w+=\S*$)/;
/** Starts a statement that may go on over several lines. */
export const COMPOUND = /^(?:for|while|until|if|case) |^[{(]$|<</;
const INSTALL =
  /^(?:(?:\S+ -m |uv )?\S+ install|(?:npm|pnpm|bun) (?:i|ci)|(?:npm|pnpm|yarn|bun|cargo|uv|poetry|git) add)(?: |$)/;
const ENDLESS = /^(?:npm|pnpm|yarn|bun) (?:run )?(?:dev|serve|(?:\S+:)?watch)$| --watch(?:All)?(?: |$)/;
const ONLY_PRINTS = /^(?:(?:echo|printf)(?: [^|>]*)?|true|:)$/;
const FALLBACK = / *\|\| *(?:true|:|(?:echo|printf)\b[^;&|>\n)}]*) *(?=$|[;\n)}])/g;
const NEEDS_SHELL = /[|&;<>$*?`\\(){}\n"']|^! /;

/** The line with its quoted parts blanked out, so that only the shell's own syntax is left. */
export function withoutQuotes(line: string): string {
  return line.replace(/\\.|'[^']*'|"(?:[^"\\]|\\.)*"|\$\([^()]*\)/g, (part) => "_".repeat(part.length));
}

export function splitOutsideQuotes(line: string, separator: RegExp): string[] {
  let start = 0;
  const parts = [...withoutQuotes(line).matchAll(separator)].map(({ 0: found, index }) => {
    const part = line.slice(start, index);
    start = index + found.length;
    return part;
  });
  return [...parts, line.slice(start)].map((part) => part.trim()).filter(Boolean);
}

/** Commands joined by && or ; become one check each. `skipped` are those that install something or never end. */
export function readCommand(typed: string, before: Setup): { checks: Check[]; skipped: string[]; after: Setup } {
  const line = withoutFallback(
    typed.slice(0, typed.includes("\n") ? undefined : withoutQuotes(typed).match(/ #/)?.index),
  );
  const steps = splitOutsideQuotes(line, /&&|;/g);
  const isOneScript =
    /\|\||[(){\n]|(?<![&>|])&(?![&>])/.test(withoutQuotes(line)) ||
    steps.some((step) => COMPOUND.test(withoutQuotes(step)) || (step.includes("$?") && !ONLY_PRINTS.test(step)));
  if (isOneScript) return { checks: [inShell(line, before)], skipped: [], after: before };
  const [checks, skipped]: [Check[], string[]] = [[], []];
  let setup = before;
  for (const step of steps) {
    if (SETUP.test(withoutQuotes(step))) setup = withStep(setup, step);
    else if (INSTALL.test(step) || ENDLESS.test(step)) skipped.push(step);
    else if (!ONLY_PRINTS.test(step)) checks.push(asCheck(step, setup));
  }
  return { checks, skipped, after: setup };
}

/** `npm test || echo FAILED` would always pass. */
function withoutFallback(line: string): string {
  const syntax = withoutQuotes(line);
  // In `grep TODO a.js && exit 1 || true`, the failure of grep is the good outcome.
  const fallbacks = /\b(?:exit|false)\b/.test(syntax) ? [] : [...syntax.matchAll(FALLBACK)];
  return fallbacks
    .reduceRight((rest, { 0: found, index }) => rest.slice(0, index) + rest.slice(index + found.length), line)
    .trim();
}

function withStep({ cwd = ".", prelude }: Setup, step: string): Setup {
  if (step.startsWith("set ")) return { cwd: folderOf(cwd), prelude };
  const [program, folder = "-"] = wordsOf(step);
  // The prelude's paths start from the folder that it began in, so a later cd joins it.
  if (program !== "cd" || prelude.length > 0 || /^[-~]|[$`*]/.test(folder))
    return { cwd: folderOf(cwd), prelude: [...prelude, step] };
  return { cwd: folderOf(posix.isAbsolute(folder) ? folder : posix.join(cwd, folder)), prelude };
}

function folderOf(path: string): string | undefined {
  const folder = path.replace(/(?<=.)\/$/, "");
  return folder === "." ? undefined : folder;
}

function asCheck(step: string, setup: Setup): Check {
  if (setup.prelude.length > 0 || NEEDS_SHELL.test(step.replace(/'[^']*'|"[^"$`\\]*"/g, "")))
    return inShell(step, setup);
  return { argv: [...(/^\w+=/.test(step) ? ["env"] : []), ...wordsOf(step)], cwd: setup.cwd };
}

function inShell(line: string, { cwd, prelude }: Setup): Check {
  // The option -e passes over a failure before && or after !, so `a && b; c` needs an exit of its own.
  const isPassedOver = (statement: string) =>
    /&&|^(?:do |then |else )?! /.test(withoutQuotes(statement)) && !/^(?:if|elif|while|until) |[&|]$/.test(statement);
  const statements = line.includes("<<") ? [line] : splitOutsideQuotes(line, /(?<!;);(?!;)|\n/g);
  const guarded = statements.map((each, index) =>
    index < statements.length - 1 && isPassedOver(each) ? `${each} || exit` : each,
  );
  const script = [...prelude, guarded.join(line.includes("\n") ? "\n" : "; ")].join("; ");
  // A plain shell gives only the last command's exit code, so `npm test | tail` would always pass. Nor has it `source`.
  const needsBash = prelude.length > 0 || /\||\[\[|\bsource |<\(/.test(line);
  return {
    argv: [...(needsBash ? ["bash", "-eo", "pipefail", "-c"] : ["sh", /[;\n]/.test(script) ? "-ec" : "-c"]), script],
    cwd,
  };
}

function wordsOf(step: string): string[] {
  return (step.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

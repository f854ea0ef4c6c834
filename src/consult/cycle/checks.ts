// The commands in a plan's TESTS, which ChatGPT writes as lines, as a list or inside sentences.

import { splitLines } from "../../base/text.js";
import type { Check } from "./cycle.js";

const MOST_CHECKS = 20;
/** A plain line is taken for a command only if it starts with one of these, or with a script's path. */
const RUNNER =
  /^(?:\w+=\S+ )*(?:cd \S+ && )?(?:\.{0,2}\/?(?:[\w.-]+\/)*(?:npm|npx|pnpm|yarn|bunx?|deno|node|tsx|tsc|vitest|jest|mocha|eslint|biome|python[\d.]*|pytest|tox|nox|uv|poetry|ruff|mypy|cargo|go|make|cmake|ctest|just|mvn|gradle|dotnet|swift|ruby|bundle|rake|rspec|php|phpunit|composer|mix|zig|bazel|sh|bash|git)|(?:\.|bin|scripts)\/(?![\w./-]*\.(?:[jt]sx?|json|md)\b)[\w./-]+)(?: |$)/;
const NO_CHECK =
  /^(?:make|go) (?:sure|a|an|the|it|to|through|over|back)\b|^(?:node|python[\d.]*|sh|bash|go|npm|npx|cargo|git)$|^\S+ (?:install|i|ci|add)\b/;
/** Code that is a whole line, as the request asks for, or that "must pass", is a command whatever its program. */
const STATED =
  /^`(?:\w+=\S+ )*(?:[\w./-]+ [^`=(][^`]*|[a-z][a-z-]*)`(?:\.?$| (?:must|should) (?:pass|succeed|exit)\b[^`]*$)/;
const INSTALL = /^(?:\S+ (?:install|i|ci|add)\b[^&;|]*&& )+/;
const LEAD_IN = /^(?:(?:(?:then|also|and) )?(?:re-?)?run:? |\$ |[\w ]{1,25}: )/i;
/** Where a command in plain text ends, and the sentence about it goes on. */
const REMARK =
  / (?:\(|#|[—–→]|-> |- |(?:and|to|which|should|must|passes|prints|exits|then|from|in|with|after|before)\b)|[,;:] |[.,;]$|\. /;
const NEEDS_SHELL = /[|&;<>$*?`\\]/;

export function checksIn(tests: string): Check[] {
  const commands = splitLines(tests).flatMap((row) => {
    const line = row.replace(/^\s*(?:[-*+•]|\d+[.)])?\s*/, "").trim();
    const quoted = [...line.matchAll(/`([^`]+)`/g)].map(([, code = ""]) =>
      code.trim().replace(/^\$ /, "").replace(INSTALL, ""),
    );
    if (/\b(?:do not|don't|never) run\b(?! (?:it )?with\b)/i.test(line)) return [];
    if (STATED.test(line) && !NO_CHECK.test(quoted[0] ?? "")) return quoted;
    if (quoted.length > 0) return quoted.filter(isRunner);
    const parts = /["']/.test(line) ? [line] : line.split(/(?:[,;.]| and)(?: and| then)* /);
    return parts
      .map((part) =>
        part
          .replace(LEAD_IN, "")
          .replace(INSTALL, "")
          .replace(/.*\brun (?=(?:npm|npx|node|pytest|cargo) )/i, ""),
      )
      .map(withoutRemark)
      .filter(isRunner);
  });
  return [...new Set(commands)].slice(0, MOST_CHECKS).flatMap(asChecks);
}

/** It runs something of the project's, unlike `echo ok` or `node -e 0`. */
export function isTest({ argv }: Check): boolean {
  return (
    isRunner(argv.join(" ")) && !/^git |^\S+ (?:-[ecpvVh]|--(?:eval|version|help)|version)(?: |$)/.test(argv.join(" "))
  );
}

function isRunner(command: string): boolean {
  return RUNNER.test(command) && !NO_CHECK.test(command);
}

function withoutRemark(text: string): string {
  const unquoted = text.replace(/"[^"]*"|'[^']*'|(?<= |\/)\.+(?= |$)/g, (part) => "_".repeat(part.length));
  return text.slice(0, REMARK.exec(unquoted)?.index).trim();
}

/** Commands joined by && become one check each. Only other shell syntax gets a shell. */
function asChecks(line: string): Check[] {
  const [, cwd, rest = line] = /^cd ([\w./-]+) && (.*)/.exec(line) ?? [];
  const parts = rest.split(" && ");
  const needsShell = (part: string) =>
    NEEDS_SHELL.test(part.replace(/'[^']*'|"[^"$`\\]*"/g, "")) || /^cd |^[^"']*["'][^"']*$/.test(part);
  // A plain shell gives only the last command's exit code, so `npm test | tail` would always pass.
  const shell = rest.includes("|") ? ["bash", "-eo", "pipefail", "-c"] : ["sh", rest.includes(";") ? "-ec" : "-c"];
  if (parts.some(needsShell)) return [{ argv: [...shell, rest], cwd }];
  return parts.map((part) => {
    const words = (part.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) =>
      word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"),
    );
    return { argv: /^\w+=/.test(part) ? ["env", ...words] : words, cwd };
  });
}

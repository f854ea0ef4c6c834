// How each test runner and compiler prints a failure. A parser gets a whole log and finds nothing in another tool's.

/** A failing test, or a compiler's error. */
interface RawFailure {
  name: string;
  /** A file, with its line if the tool prints one. */
  location?: string;
  lines: string[];
}

type Parser = (log: string[]) => RawFailure[];

const MAX_BLOCK_LINES = 2000;
const PYTHON_LIBRARY = /site-packages|\/lib\/python/;

interface Block {
  match: RegExpExecArray;
  index: number;
  lines: string[];
}

/** Each line that matches `start`, with those after it up to the next such line or one that `ends` the block. */
function blocks(log: string[], start: RegExp, ends: (line: string, match: RegExpExecArray) => boolean): Block[] {
  const found: Block[] = [];
  let open: Block | undefined;
  for (const [index, line] of log.entries()) {
    const match = start.exec(line);
    if (match) {
      open = { match, index, lines: [] };
      found.push(open);
    } else if (open && ends(line, open.match)) open = undefined;
    else open?.lines.push(line);
  }
  return found;
}

const indentOf = (line: string) => line.search(/\S|$/);
const isUnindented = (line: string) => /^\S/.test(line);

/** The first group of the first line that matches. */
function capture(lines: string[], pattern: RegExp): string | undefined {
  return pattern.exec(lines.find((line) => pattern.test(line)) ?? "")?.[1];
}

/** The nearest lines before `index`, in order, back to one that matches `boundary`. */
function linesBefore(log: string[], index: number, boundary: RegExp): string[] {
  const before = log.slice(Math.max(0, index - MAX_BLOCK_LINES), index);
  return before.slice(before.findLastIndex((line) => boundary.test(line)) + 1);
}

const STACK_FRAME = /^\s*(?:at|❯) .*(?::\d+:\d+\)?|\((?:<anonymous>|index \d+|native)\))(?: \{)?$/;
const CODE_FRAME = /^\s*(?:>? *\d+ ?\||\| *\^)/;

/** A JavaScript error without its quoted source, and with only the frames that are in the project's own code. */
function javaScriptError(lines: string[]): string[] {
  let frames = 0;
  return lines
    .filter((line) => !CODE_FRAME.test(line))
    .filter(
      (line) =>
        !STACK_FRAME.test(line) ||
        (!/node_modules|node:|\((?:<anonymous>|index \d+|native)\)/.test(line) && ++frames <= 3),
    )
    .map((line) => (STACK_FRAME.test(line) ? line.replace(/ \{$/, "") : line));
}

/** After the stack, Node prints an error's properties. Those of an assertion repeat its message. */
function withoutAssertionFields(lines: string[]): string[] {
  const fields = lines.findIndex((line) => /^\s+generatedMessage: true,$/.test(line));
  return fields < 0 ? lines : lines.slice(0, fields);
}

const nodeTap: Parser = (log) => {
  const suites: string[] = [];
  const names = log.map((line) => {
    const [, indent = "", name] = /^( *)# Subtest: (.*)/.exec(line) ?? [];
    if (name !== undefined) suites.splice(indent.length / 4, suites.length, name);
    return /^ *not ok /.test(line) ? suites.slice(0, indentOf(line) / 4) : [];
  });
  const ends = (line: string, [, indent]: RegExpExecArray) =>
    line === `${indent}  ...` || (line !== "" && indentOf(line) <= (indent?.length ?? 0));
  return blocks(log, /^( *)not ok \d+ (?:- )?(.*)/, ends).flatMap(({ match: [, indent, title = ""], index, lines }) => {
    const field = (key: string) =>
      blocks(lines, new RegExp(`^${indent}  ${key}: ?(.*)`), (line) => line !== "" && !line.startsWith(`${indent}    `))
        .slice(0, 1)
        .flatMap(({ match: [, value = ""], lines }) =>
          /^(?:\|-?)?$/.test(value)
            ? lines.map((line) => line.slice(`${indent}    `.length))
            : value.replace(/^(['"`])(.*)\1$/, "$2"),
        );
    if (/ # (?:TODO|SKIP)\b/.test(title) || field("failureType")[0] === "subtestsFailed") return [];
    const name = [...(names[index] ?? []), title].join(" > ").replace(/\\([#\\])/g, "$1");
    // A file that fails to load has its error in the comments before it.
    const printed =
      field("exitCode").length > 0 ? linesBefore(log, index - 1, /^(?!#)/).map((line) => line.slice(2)) : [];
    const [error, stack] = [field("error"), field("stack").map((frame) => `  at ${frame}`)];
    const isCustom = field("operator").length > 0 && !/^(?:Expected|The )/.test(error[0] ?? "");
    const values = isCustom
      ? ["expected", "actual"].flatMap((key) => field(key).map((value, at) => (at ? `  ${value}` : `${key}: ${value}`)))
      : [];
    const message = error.length > 0 ? [...printed, ...error, ...values, ...stack] : lines;
    return { name, location: field("location")[0], lines: javaScriptError(message) };
  });
};

const nodeSpec: Parser = (log) =>
  blocks(log, /^✖ failing tests:$/, (line) => /^(?:[✔▶ℹ]|> )/.test(line)).flatMap((list) =>
    blocks(list.lines, /^✖ (.*?)(?: \([\d.]+ms\)( # .*)?)?$/, isUnindented).flatMap(({ match, index, lines }) => {
      const [title, name = "", directive] = match;
      if (directive) return [];
      const location = capture(list.lines.slice(index - 1, index), /^test at (.*)/);
      // A file that fails to load has its error where it ran, and not in the list.
      const ranAt = lines[0]?.trim() === "'test failed'" ? log.indexOf(title) : -1;
      const printed = ranAt < 0 ? [] : linesBefore(log, ranAt, /^(?:\s*[✔✖▶⚠﹣]|> | {2}\}$)/);
      return { name, location, lines: javaScriptError(printed.length > 0 ? printed : withoutAssertionFields(lines)) };
    }),
  );

const vitest: Parser = (log) => {
  // Jest in colour heads a file in the same way, but draws no rules.
  if (!log.some((line) => line.startsWith("⎯"))) return [];
  const start = /^(?: FAIL {2,}(.+)|⎯+ (Unhandled (?:Rejection|Error)|Uncaught Exception|Startup Error) ⎯+)$/;
  const found = blocks(log, start, (line) => /^(?:⎯{3}|\s*Test Files |Test Suites:|\s+● )/.test(line));
  // Tests with the same error are listed together, above it.
  for (const [at, block] of [...found.entries()].reverse())
    if (found[at + 1]?.index === block.index + 1) block.lines = found[at + 1]?.lines ?? [];
  return found
    .filter(({ lines }) => isUnindented(lines[0] ?? ""))
    .map(({ match, lines }) => ({
      name: (match[1] ?? match[2] ?? "").replace(/ \[ .* \]$/, ""),
      lines: javaScriptError(lines),
    }));
};

const jest: Parser = (log) =>
  blocks(log, /^ ?FAIL +(.+?)(?: \([\d.]+ m?s.*\))?$/, (line) => /^(?: ?PASS |Test Suites:)/.test(line)).flatMap(
    (file) =>
      blocks(file.lines, /^ {2}● (.+)/, isUnindented)
        .filter(({ match }) => match[1] !== "Console")
        .map(({ match: [, name = ""], lines }) => ({ name, location: file.match[1], lines: javaScriptError(lines) })),
  );

/** For a traceback in Python's own form, where a frame's source is indented under it. */
function withoutLibraryFrames(lines: string[]): string[] {
  let isLibrary = false;
  return lines.filter((line) => {
    if (indentOf(line) < 4) isLibrary = line.startsWith('  File "') && PYTHON_LIBRARY.test(line);
    return !isLibrary;
  });
}

const pytest: Parser = (log) => {
  const sections = blocks(log, /^=+ (?:FAILURES|ERRORS) =+$/, (line) => /^={3,} .* ={3,}$/.test(line));
  const tests = sections.flatMap(({ lines }) =>
    blocks(lines, /^_+ (?!_ )(.+) _+$/, (line) => /^-+ Captured .* -+$/.test(line)),
  );
  if (tests.length === 0) {
    // With --tb=no or --tb=line there is only the summary.
    return blocks(log, /^(?:FAILED|ERROR) (\S+\.py(?:::[^\s[]+(?:\[.*?\])?)?)(?: - (.*))?$/, () => true).map(
      ({ match: [, name = "", message = ""] }) => ({ name, lines: [message] }),
    );
  }
  return tests.map(({ match: [, name = ""], lines }) => {
    const place = /^(\S+\.py:\d+):/;
    const own = lines.filter((line) => !PYTHON_LIBRARY.test(line));
    const marked = own.filter(
      (line) => /^[E>](?: |$)/.test(line) || (place.test(line) && line !== own.find((first) => place.test(first))),
    );
    return {
      name,
      location: capture(own, place),
      lines: marked.some((line) => line.startsWith("E")) ? marked : withoutLibraryFrames(lines),
    };
  });
};

const goTest: Parser = (log) => {
  // With -v a test's lines come under "=== RUN", before its verdict.
  const printed = new Map<string, string[]>();
  const failures: RawFailure[] = [];
  const start = /^\s*(=== (?:RUN|CONT|NAME)|--- (?:FAIL|PASS|SKIP):) +(\S+)/;
  for (const { match, lines } of blocks(log, start, (line) =>
    /^(?:FAIL|PASS|ok|exit status \d+|=== PAUSE)(?:\s|$)/.test(line),
  )) {
    const [, kind, name = ""] = match;
    printed.set(name, kind === "=== RUN" ? lines : (printed.get(name) ?? []).concat(lines));
    if (kind === "--- FAIL:") failures.push({ name, lines: goPanic(printed.get(name) ?? []) });
    if (kind?.startsWith("---")) printed.delete(name);
  }
  const timeouts = blocks(log, /^panic: (test timed out.*)/, isUnindented);
  return [
    ...failures.filter(({ name, lines }, at) => lines.length > 0 || !failures[at + 1]?.name.startsWith(`${name}/`)),
    ...timeouts.map(({ match: [, name = ""], lines }) => ({ name, lines })),
  ];
};

/** Of a panic's stack, only the places outside Go's own packages. */
function goPanic(lines: string[]): string[] {
  const stack = lines.findIndex((line) => /^goroutine \d+ /.test(line));
  const isOwn = (line: string) => /^\t\S+\.go:\d+/.test(line) && !/\/src\/(?:runtime|testing|reflect)\//.test(line);
  const frames = lines.slice(stack).filter(isOwn).slice(0, 3);
  return stack < 0
    ? lines
    : [...lines.slice(0, stack), ...frames.map((line) => `at ${line.trim().replace(/ \+0x\w+$/, "")}`)];
}

const goBuild: Parser = (log) =>
  blocks(log, /^(?:vet: )?(\S+\.go:\d+:\d+): (.*)/, (line) => !line.startsWith("\t")).map(
    ({ match: [, name = "", message = ""], lines }) => ({ name, lines: [message, ...lines] }),
  );

const cargoTest: Parser = (log) => {
  const ends = (line: string) =>
    /^(?:failures:$|successes:$|stack backtrace:$|note: run with `RUST_BACKTRACE|test .* \.\.\. )/.test(line);
  const byName = (start: RegExp) => new Map(blocks(log, start, ends).map((block) => [block.match[1], block]));
  const captured = byName(/^---- (.+) stdout ----$/);
  const panics = byName(/^thread '(.+)' (?:\(\d+\) )?panicked at (.*?):?$/);
  const listed = blocks(log, /^failures:$/, (line) => !/^ {4}\S/.test(line)).flatMap(({ lines }) => lines);
  return listed.map((line) => {
    const name = line.trim();
    const panic = panics.get(name);
    const lines = (panic ?? captured.get(name))?.lines ?? [];
    const next = lines.findIndex((line) => line.startsWith("---- "));
    return { name, location: panic?.match[2], lines: next < 0 ? lines : lines.slice(0, next) };
  });
};

const rustc: Parser = (log) =>
  blocks(log, /^(error(?:\[E\d+\])?: .*)/, (line) => line === "").flatMap(({ match: [message], lines }) => {
    const name = capture(lines.slice(0, 1), /^ *--> (.*)/);
    return name ? { name, lines: [message, ...lines.slice(1).filter((line) => line.trim() !== "|")] } : [];
  });

const tsc: Parser = (log) =>
  blocks(
    log,
    /^(?:(\S.*?)(?:\((\d+),(\d+)\):|:(\d+):(\d+) -) )?error (TS\d+: .*)/,
    (line) => !/^ {2,}\S/.test(line),
  ).map(({ match: [, file = "tsc", ...rest], lines }) => ({
    name: [file, ...rest.slice(0, 4)].filter(Boolean).join(":"),
    lines: [rest[4] ?? "", ...lines],
  }));

export const PARSERS = [tsc, goBuild, rustc, nodeTap, nodeSpec, vitest, jest, pytest, goTest, cargoTest];

import { type Flag, type Grammar, hasFlag, lists, parse, spell } from "./flags.js";
import { ORDINARY, type Surroundings, type Verdict } from "./verdict.js";

interface Program extends Grammar {
  operands: "paths" | "text" | "pattern, then paths";
  isUnsafeWith?(operands: string[]): boolean;
  /** The sandbox lets commands read `.git`, so a walk must be told to skip it. */
  walk?: { when(flags: Flag[]): boolean; adds: string[] };
}

const FILE_FLAGS = "-f --file --ignore-file";
const PATTERN_FLAGS = "-e --regexp -f --file";
const LISTING_FLAGS = "--files --type-list";
const SEARCH_SWITCHES = `-F -P -i -v -w -x -c -l -o -q -s -b -H -n -a --fixed-strings --ignore-case --invert-match
  --word-regexp --line-regexp --count --files-with-matches --files-without-match --only-matching --quiet --no-messages
  --byte-offset --with-filename --no-filename --line-number --text --null --version`;
const SEARCH_VALUED = `${PATTERN_FLAGS} -m -A -B -C --max-count --after-context --before-context --context`;
const HEAD_OR_TAIL: Program = {
  operands: "paths",
  switches: "-NUM -q -v --quiet --verbose",
  valued: "-n -c --lines --bytes",
};

// A flag that takes a value in GNU's version and none in BSD's (ls -I, -T, -w) is left out: the value would be a path.
const PROGRAMS: Record<string, Program> = {
  pwd: { operands: "text", switches: "-L -P" },
  cat: { operands: "paths", switches: "-A -b -e -E -n -s -t -T -v --number --number-nonblank --show-all --show-ends" },
  wc: { operands: "paths", switches: "-c -l -m -w -L --bytes --chars --lines --words --max-line-length" },
  head: HEAD_OR_TAIL,
  tail: {
    ...HEAD_OR_TAIL,
    // `+1f` follows a file.
    isUnsafeWith: (all) => all.some((one) => /^\+\d*[bcl]?f$/.test(one)),
  },
  ls: {
    operands: "paths",
    switches: `-1 -a -A -C -d -F -g -G -h -i -l -n -o -p -r -R -s -S -t -X --all --almost-all --classify --directory
      --full-time --group-directories-first --human-readable --recursive --reverse --size`,
    optional: "--color --sort --time-style",
  },
  sort: {
    operands: "paths",
    switches: `-b -c -d -f -g -h -M -n -r -s -u -V --human-numeric-sort --ignore-case --numeric-sort --reverse --stable
      --unique --version-sort`,
    valued: "-k -t --key --field-separator",
  },
  uniq: {
    operands: "paths",
    switches: "-c -d -i -u --count --ignore-case --repeated --unique",
    valued: "-s -w --skip-chars --skip-fields --check-chars",
    // It overwrites its second file.
    isUnsafeWith: (all) => all.length > 1,
  },
  date: {
    operands: "text",
    switches: "-u -R --utc --rfc-email",
    valued: "-d --date --rfc-3339",
    optional: "-I --iso-8601",
    // Any other operand sets the clock.
    isUnsafeWith: (all) => all.some((one) => !one.startsWith("+")),
  },
  grep: {
    operands: "pattern, then paths",
    switches: `${SEARCH_SWITCHES} -NUM -E -G -h -I -L -r --extended-regexp --perl-regexp --recursive`,
    valued: `${SEARCH_VALUED} --include --exclude --exclude-dir --binary-files`,
    optional: "--color",
    walk: { when: (flags) => hasFlag(flags, "-r --recursive"), adds: ["--exclude-dir=.git"] },
  },
  rg: {
    operands: "pattern, then paths",
    switches: `${SEARCH_SWITCHES} ${LISTING_FLAGS} -I -N -S -U -u --case-sensitive --column --count-matches --heading
      --hidden --json --multiline --multiline-dotall --no-config --no-heading --no-ignore --no-ignore-vcs
      --no-line-number --pcre2 --smart-case --stats --trim --vimgrep`,
    valued: `${SEARCH_VALUED} -d -g -M -r -t -T --color --glob --iglob --ignore-file --max-columns --max-depth
      --max-filesize --replace --sort --type --type-not`,
    // The last glob wins, and ripgrep applies every --iglob after every --glob.
    walk: { when: () => true, adds: ["--no-config", "--iglob=!.git"] },
  },
};

/** The verdict on a command that these paths or unknown flags keep from being safe. */
export function objection(paths: string[], unknown: string[], surroundings: Surroundings): Verdict | undefined {
  const kinds = paths.map((path) => surroundings.pathKind(path));
  const secret = paths[kinds.indexOf("private")];
  if (secret !== undefined) {
    return {
      bucket: "refused",
      code: "private_file",
      reason: `${secret} is private. Leave it out, or ask the user for what you need.`,
    };
  }
  return kinds.includes("outside") || unknown.length > 0 ? ORDINARY : undefined;
}

/** Undefined for a program that is not on the safe list. */
export function judgeSafeProgram(
  name: string,
  args: readonly string[],
  surroundings: Surroundings,
): Verdict | undefined {
  if (name === "echo" || name === "printf") return { bucket: "safe", args: [...args] };
  const program = Object.hasOwn(PROGRAMS, name) ? PROGRAMS[name] : undefined;
  if (!program) return undefined;

  const { flags, unknown, operands: before, afterDashes } = parse(args, program);
  const operands = [...before, ...(afterDashes ?? [])];
  const onlyLists = hasFlag(flags, LISTING_FLAGS);
  const hasPattern = program.operands === "pattern, then paths" && !onlyLists && !hasFlag(flags, PATTERN_FLAGS);
  const paths = program.operands === "text" ? [] : operands.slice(hasPattern ? 1 : 0);
  const flagFiles = flags.flatMap((flag) => (lists(FILE_FLAGS, flag.name) ? (flag.value ?? []) : []));
  const objected = objection([...paths, ...flagFiles], unknown, surroundings);
  if (objected) return objected;
  if (program.isUnsafeWith?.(operands)) return ORDINARY;

  const walk = program.walk?.when(flags) ? program.walk : undefined;
  return {
    bucket: "safe",
    // Flags go first: BSD programs read everything after the first operand as a path.
    args: [
      ...flags.flatMap((flag) => spell(flag, program.valued)),
      ...(walk?.adds ?? []),
      ...(afterDashes ? ["--"] : []),
      ...operands,
    ],
  };
}

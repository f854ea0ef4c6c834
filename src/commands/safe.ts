import type { Surroundings, Verdict } from "./buckets.js";

/** Each field lists flags, separated by white space. `-NUM` stands for a count such as `-20`. */
export interface Grammar {
  switches: string;
  /** Take a value, attached or as the next argument. */
  valued?: string;
  /** Take a value only when it is attached. */
  optional?: string;
}

interface Flag {
  name: string;
  value?: string;
}

export interface Parsed {
  flags: Flag[];
  unknown: string[];
  operands: string[];
  /** What follows `--`, if there is one. */
  afterDashes?: string[];
}

interface Program extends Grammar {
  operands: "paths" | "text" | "pattern, then paths";
  unsafeOperands?: { when(operands: string[]): boolean; reason: string };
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
    unsafeOperands: { when: (all) => all.some((one) => /^\+\d*[bcl]?f$/.test(one)), reason: "it follows a file" },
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
    unsafeOperands: { when: (all) => all.length > 1, reason: "it overwrites its second file" },
  },
  date: {
    operands: "text",
    switches: "-u -R --utc --rfc-email",
    valued: "-d --date --rfc-3339",
    optional: "-I --iso-8601",
    unsafeOperands: { when: (all) => all.some((one) => !one.startsWith("+")), reason: "it sets the clock" },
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

export function lists(list: string | undefined, word: string): boolean {
  return word !== "" && list !== undefined && list.split(/\s+/).includes(word);
}

export function hasFlag(flags: readonly Flag[], names: string): boolean {
  return flags.some((flag) => lists(names, flag.name));
}

/** Reads on past an unknown flag, so that a private path after it is still found. */
export function parse(args: readonly string[], grammar: Grammar): Parsed {
  const parsed: Parsed = { flags: [], unknown: [], operands: [] };
  const queue = [...args];
  for (let arg = queue.shift(); arg !== undefined; arg = queue.shift()) {
    if (arg === "--") return { ...parsed, afterDashes: queue };
    if (arg === "-" || !arg.startsWith("-")) parsed.operands.push(arg);
    else if (/^-\d+$/.test(arg) && lists(grammar.switches, "-NUM")) parsed.flags.push({ name: arg });
    else {
      for (const { name, value } of arg.startsWith("--") ? [splitLong(arg)] : splitCluster(arg, grammar)) {
        const needsValue = lists(grammar.valued, name);
        const given = needsValue ? (value ?? queue.shift()) : value;
        const fits = given === undefined ? lists(grammar.switches, name) : needsValue;
        if (fits || lists(grammar.optional, name)) parsed.flags.push({ name, value: given });
        else parsed.unknown.push(name);
      }
    }
  }
  return parsed;
}

function splitLong(arg: string): Flag {
  const equals = arg.indexOf("=");
  return equals < 0 ? { name: arg } : { name: arg.slice(0, equals), value: arg.slice(equals + 1) };
}

function splitCluster(arg: string, { valued, optional }: Grammar): Flag[] {
  const flags: Flag[] = [];
  for (let at = 1; at < arg.length; at++) {
    const name = `-${arg.charAt(at)}`;
    if (lists(valued, name) || lists(optional, name))
      return [...flags, { name, value: arg.slice(at + 1) || undefined }];
    flags.push({ name });
  }
  return flags;
}

/** A spelling that every version of a program reads as `parse` did: ripgrep would take `-f=x` for `-f x`. */
export function spell({ name, value }: Flag, detached?: string): string[] {
  if (value === undefined) return [name];
  if (name.startsWith("--")) return [`${name}=${value}`];
  return lists(detached, name) || value === "" ? [name, value] : [name + value];
}

/** Why a command with these paths and flags is not safe, the gravest reason first. */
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
  if (kinds.includes("outside")) return { bucket: "dangerous", reason: "it names a path outside the project" };
  if (unknown.length > 0) return { bucket: "dangerous", reason: `its flag ${unknown[0]} is not known to be harmless` };
  return undefined;
}

/** Undefined for a program that is not on the safe list. */
export function judgeSafeProgram(
  name: string,
  args: readonly string[],
  surroundings: Surroundings,
): Verdict | undefined {
  if (name === "echo" || name === "printf") return { bucket: "safe", args: [...args], recursive: false };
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
  if (program.unsafeOperands?.when(operands)) return { bucket: "dangerous", reason: program.unsafeOperands.reason };

  const namesOnlyFiles = paths.length > 0 && paths.every((path) => surroundings.pathKind(path) === "file");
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
    recursive: walk !== undefined && !namesOnlyFiles && !onlyLists,
  };
}

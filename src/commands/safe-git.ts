import { HOOKS_OFF } from "../git/hooks.js";
import { type Grammar, hasFlag, lists, type Parsed, parse, spell } from "./flags.js";
import { objection } from "./safe.js";
import { ORDINARY, type Surroundings, type Verdict } from "./verdict.js";

// safe.bareRepository: plain files can be laid out as a repository whose config runs a program.
const SETTINGS = ["core.fsmonitor=false", "safe.bareRepository=explicit", ...HOOKS_OFF];
const GLOBAL_GUARDS = ["--no-pager", "--no-optional-locks", ...SETTINGS.flatMap((setting) => ["-c", setting])];
// diff.submodule=diff would print a submodule's files without our pathspecs.
const DIFF_GUARDS = ["--no-ext-diff", "--no-textconv", "--submodule=short"];
const LOG_GUARDS = [...DIFF_GUARDS, "--no-show-signature"];
// Without these, a pathspec also hides the commits that do not touch it.
const EVERY_COMMIT = ["--full-history", "--sparse"];

const DIFF = {
  switches: `-p -u -w -b -R -W --patch --raw --numstat --shortstat --summary --compact-summary --name-only --name-status
    --check --minimal --patience --histogram --no-renames --no-prefix --full-index --function-context --pickaxe-regex
    --ignore-all-space --ignore-space-change --ignore-space-at-eol --ignore-blank-lines --ignore-cr-at-eol`,
  valued: "-S -G --diff-filter",
  optional: "-U -M --unified --stat --find-renames --word-diff --color-words --relative",
};
const DIFF_FLAGS = Object.values(DIFF).join(" ");
const OUTPUT_SWITCHES = "-s -z --no-patch --no-color --no-ext-diff --no-textconv --quiet";
const HISTORY = {
  switches: `${DIFF.switches} ${OUTPUT_SWITCHES} -NUM -i -E -F --oneline --abbrev-commit --no-decorate --first-parent
    --no-notes --no-show-signature --parents --regexp-ignore-case`,
  valued: `${DIFF.valued} -n --max-count --skip --since --after --until --before --author --committer --grep --date`,
  optional: `${DIFF.optional} --color --abbrev --decorate --format --pretty`,
};

// Left out on purpose: status -v, -L and --full-diff print content whatever the pathspecs say.
const GRAMMARS: Record<string, Grammar> = {
  status: {
    switches: "-s -b -z --short --branch --long --show-stash --no-renames",
    optional: "-u --untracked-files --porcelain --ignored",
  },
  diff: {
    switches: `${DIFF.switches} ${OUTPUT_SWITCHES} --cached --staged --merge-base --exit-code`,
    valued: DIFF.valued,
    optional: `${DIFF.optional} --color --abbrev`,
  },
  show: HISTORY,
  log: {
    ...HISTORY,
    switches: `${HISTORY.switches} --all --branches --tags --remotes --graph --reverse --merges --no-merges --follow
      --topo-order --date-order --left-right --cherry-pick --all-match --invert-grep --full-history`,
  },
  "rev-parse": {
    switches: `-q --quiet --verify --symbolic-full-name --show-toplevel --show-prefix --show-cdup --git-dir
      --is-inside-work-tree --is-bare-repository --is-shallow-repository`,
    optional: "--short --abbrev-ref",
  },
};

const REVISION = /^(?:[^:{}]|\{[^:{}]*\})*$/;
const EXCLUSION = /^:(?:[!^]|\(exclude\))/;
/** Pathspec magic, an absolute path or `..`: the private pathspecs cover only the current folder. */
const LEAVES_FOLDER = /^[:/\\]|^[a-z]:|(?:^|[/\\])\.\.(?:[/\\]|$)/i;
/** Git first tries all of `REV:path` as a range or as `git describe` output, and either can end in any object's id. */
const READS_AS_REVISION = /[:^~{}\\]|\.\.|-g[0-9a-f]{4,}$/i;

interface Request extends Parsed {
  command: string;
  revisions: string[];
  /** Operands of the form `REV:path`. */
  files: { revision: string; path: string }[];
  paths: string[];
  exclusions: string[];
}

const UNSAFE: ((request: Request, surroundings: Surroundings) => boolean)[] = [
  // It checks signatures with another program.
  ({ flags }) => flags.some(({ name, value = "" }) => lists("--format --pretty", name) && /%[-+ ]?G/.test(value)),
  // It can follow a rename into a private file.
  ({ flags }) => hasFlag(flags, "--follow") && hasFlag(flags, DIFF_FLAGS),
  ({ paths }) => paths.some((path) => LEAVES_FOLDER.test(path)),
  // It names an object that may be a private file.
  ({ command, revisions, files }) =>
    !revisions.every(isRevisionOrRange) ||
    files.some(
      ({ revision, path }) =>
        command !== "show" || !isRevision(revision) || LEAVES_FOLDER.test(path) || READS_AS_REVISION.test(path),
    ),
  // REV:path counts from the repository's top, which may be outside the project. REV:./path does not.
  ({ files }, { atRepositoryTop }) => !atRepositoryTop && files.some(({ path }) => !path.startsWith("./")),
];

function isRevision(text: string): boolean {
  return REVISION.test(text) && !text.includes("..");
}

function isRevisionOrRange(text: string): boolean {
  const ends = text.split(/\.{2,3}/);
  return ends.length <= 2 && ends.every(isRevision);
}

/** Makes git itself reject a blob or a tree, whose content no pathspec would filter. */
function peel(revision: string): string {
  return revision
    .split(/(\.{2,3}|\^(?:!|@|-\d*)$)/)
    .map((part, index) => (index % 2 === 0 && part !== "" ? `${part}^{commit}` : part))
    .join("");
}

function sortOperands(command: string, parsed: Parsed, surroundings: Surroundings): Request {
  const request: Request = { ...parsed, command, revisions: [], files: [], paths: [], exclusions: [] };
  const addPathspec = (spec: string) => (EXCLUSION.test(spec) ? request.exclusions : request.paths).push(spec);
  const isPathspec = (operand: string) =>
    command !== "rev-parse" &&
    !parsed.afterDashes &&
    (/[*?[]/.test(operand) || surroundings.pathKind(operand) !== "missing");
  for (const operand of parsed.operands) {
    const colon = operand.indexOf(":");
    if (command === "status" || EXCLUSION.test(operand)) addPathspec(operand);
    else if (colon >= 0) request.files.push({ revision: operand.slice(0, colon), path: operand.slice(colon + 1) });
    else if (isPathspec(operand)) addPathspec(operand);
    else request.revisions.push(operand);
  }
  parsed.afterDashes?.forEach(addPathspec);
  return request;
}

function confine(request: Request, { privatePathspecs }: Surroundings): string[] {
  const { command, flags, revisions, files, paths, exclusions } = request;
  const given = [...paths, ...exclusions];
  const here = [...(paths.length > 0 ? [] : ["."]), ...given];
  if (command === "rev-parse") return revisions;
  if (command === "status") return ["--", ...here];
  if (command === "log" && !hasFlag(flags, DIFF_FLAGS)) return [...LOG_GUARDS, ...revisions, "--", ...given];
  return [
    ...(command === "diff" ? DIFF_GUARDS : [...LOG_GUARDS, ...(given.length > 0 ? [] : EVERY_COMMIT)]),
    ...revisions.map(peel),
    ...files.map(({ revision, path }) => `${peel(revision)}:${path}`),
    "--",
    ...here,
    ...privatePathspecs,
  ];
}

/** Undefined for a subcommand that is not on the safe list. */
export function judgeSafeGit(
  command: string,
  args: readonly string[],
  surroundings: Surroundings,
): Verdict | undefined {
  const grammar = Object.hasOwn(GRAMMARS, command) ? GRAMMARS[command] : undefined;
  if (!grammar) return undefined;

  const request = sortOperands(command, parse(args, grammar), surroundings);
  const named = [...request.paths, ...request.files.map(({ path }) => path || ".")];
  const objected = objection(named, request.unknown, surroundings);
  if (objected) return objected;
  if (UNSAFE.some((applies) => applies(request, surroundings))) return ORDINARY;

  // Values stay attached: git looks for `--` and `--no-index` before it knows which arguments are values.
  const flags = request.flags.flatMap((flag) => spell(flag));
  return {
    bucket: "safe",
    args: [...GLOBAL_GUARDS, command, ...flags, ...confine(request, surroundings)],
  };
}

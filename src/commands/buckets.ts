import { lists } from "./flags.js";
import { judgeSafeProgram } from "./safe.js";
import { judgeSafeGit } from "./safe-git.js";
import { ORDINARY, type Surroundings, type Verdict } from "./verdict.js";
import { type Invocation, invocations } from "./wrappers.js";

const GRAVEST_FIRST = ["refused", "dangerous"];

const REFUSED: [programs: string, reason: string][] = [
  ["trestle trestle-mcp", "Trestle's own commands are for its owner. Use the tools, or ask the user."],
  ["codex", "Codex does not run as a command. Use the Codex tools."],
];
const REFUSED_GIT: [subcommands: string, reason: string][] = [
  ["push pull", "Trestle does not push or pull. Ask the user to do it."],
  ["reset checkout", "git reset and checkout can lose work. Use rollback to undo changes, or ask the user."],
  ["rebase", "Trestle does not rewrite history. Ask the user to rebase."],
];

const GIT_VALUED_OPTIONS = "-c -C --git-dir --work-tree --namespace --config-env --attr-source";
const GIT_HARMLESS_OPTIONS = "-P --no-pager --no-optional-locks --version";
/** These change nothing when every argument matches. */
const GIT_LISTINGS: [subcommands: string, args: RegExp][] = [
  ["branch", /^(-[arv]+|--(all|remotes|verbose|list|show-current|merged|no-merged|no-color|(sort|format)=.*))$/],
  ["tag", /^(-l|-n\d*|--list|--sort=.*)$/],
];
const GIT_LISTING_LINES = ["stash list", "stash show", "worktree list"];
const GIT_CHANGES = "add commit stash switch merge cherry-pick revert am fetch branch tag worktree";

const DELETES: Verdict = { bucket: "dangerous", reason: "it deletes files" };
/** Programs whose purpose is to delete, with the argument that makes them do so if they need one. */
const DELETING: [programs: string, argument?: RegExp][] = [
  ["rm rmdir unlink shred rimraf del trash"],
  ["find", /^-delete$/],
  ["rsync", /^--(del|remove-source-files)/],
];
const GIT_DELETING = "clean rm";

function refusal(table: [string, string][], word: string): Verdict | undefined {
  const [, reason] = table.find(([words]) => lists(words, word)) ?? [];
  return reason === undefined ? undefined : { bucket: "refused", code: "refused", reason };
}

function gravest(verdicts: Verdict[]): Verdict | undefined {
  return GRAVEST_FIRST.flatMap((bucket) => verdicts.filter((verdict) => verdict.bucket === bucket))[0];
}

function subcommandAt(args: readonly string[]): number {
  let at = 0;
  while (args[at]?.startsWith("-")) at += lists(GIT_VALUED_OPTIONS, args[at] ?? "") ? 2 : 1;
  return at;
}

/** Whether it is a git command whose whole purpose is a change to the repository. */
export function changesRepository(argv: readonly string[]): boolean {
  return invocations(argv).some(({ name, args }) => {
    const [command = "", ...rest] = args.slice(subcommandAt(args));
    const onlyLists =
      GIT_LISTING_LINES.includes(`${command} ${rest[0]}`) ||
      GIT_LISTINGS.some(([commands, pattern]) => lists(commands, command) && rest.every((arg) => pattern.test(arg)));
    return name === "git" && lists(GIT_CHANGES, command) && !onlyLists;
  });
}

function judgeGit(args: readonly string[], surroundings: Surroundings): Verdict {
  const at = subcommandAt(args);
  const [command = "", ...rest] = args.slice(at);
  if (lists(GIT_DELETING, command)) return DELETES;
  const verdict = refusal(REFUSED_GIT, command) ?? judgeSafeGit(command, rest, surroundings) ?? ORDINARY;
  // Any other option changes what git reads or runs.
  const isPlain = args.slice(0, at).every((arg) => lists(GIT_HARMLESS_OPTIONS, arg));
  return verdict.bucket === "safe" && !isPlain ? ORDINARY : verdict;
}

function judgeProgram({ name, args }: Invocation, surroundings: Surroundings): Verdict {
  if (name === "git") return judgeGit(args, surroundings);
  const deletes = DELETING.some(
    ([programs, argument]) => lists(programs, name) && (!argument || args.some((arg) => argument.test(arg))),
  );
  return refusal(REFUSED, name) ?? judgeSafeProgram(name, args, surroundings) ?? (deletes ? DELETES : ORDINARY);
}

/** Buckets only decide when to ask; the sandbox is the boundary. So only the safe list has to be airtight. */
export function judge(argv: readonly string[], surroundings: Surroundings): Verdict {
  if (!argv[0]) return { bucket: "refused", code: "refused", reason: "The command is empty. Give a program." };
  const all = invocations(argv);
  const direct = all.length === 1 && all[0]?.name === argv[0];
  const verdicts = all.map((invocation) => judgeProgram(invocation, surroundings));
  return gravest(verdicts) ?? (direct ? verdicts[0] : undefined) ?? ORDINARY;
}

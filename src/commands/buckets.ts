import { lists } from "./flags.js";
import { gitAdvice } from "./git-advice.js";
import { judgeSafeProgram } from "./safe.js";
import { judgeSafeGit } from "./safe-git.js";
import { ORDINARY, type Surroundings, type Verdict } from "./verdict.js";
import { type Invocation, invocations } from "./wrappers.js";

const GRAVEST_FIRST = ["refused", "dangerous"];

const REFUSED: [programs: string, reason: string][] = [
  ["trestle trestle-mcp", "Trestle's own commands are for its owner. Use the tools, or ask the user."],
  ["codex", "Codex does not run as a command. Use the Codex tools."],
];
const REFUSED_GIT = "push pull reset checkout rebase";

const GIT_VALUED_OPTIONS = "-c -C --git-dir --work-tree --namespace --config-env --attr-source";
const GIT_HARMLESS_OPTIONS = "-P --no-pager --no-optional-locks --version";
/** These change nothing when every argument matches. */
const GIT_LISTINGS: [subcommands: string, args: RegExp][] = [
  ["branch", /^(-[arv]+|--(all|remotes|verbose|list|show-current|merged|no-merged|no-color|(sort|format)=.*))$/],
  ["tag", /^(-l|-n\d*|--list|--sort=.*)$/],
];
const GIT_LISTING_LINES = ["stash list", "stash show", "worktree list"];
const GIT_CHANGES = "add commit restore stash switch merge cherry-pick revert am fetch branch tag worktree";

const DELETES: Verdict = { bucket: "dangerous", reason: "it deletes files", deletes: true };
/** Programs whose purpose is to delete, with the argument that makes them do so if they need one. */
const DELETING: [programs: string, argument?: RegExp][] = [
  ["rm rmdir unlink shred rimraf del trash"],
  ["find", /^-delete$/],
  ["rsync", /^--(del|remove-source-files)/],
];
const GIT_DELETING = "clean rm";

function gravest(verdicts: Verdict[]): Verdict | undefined {
  return GRAVEST_FIRST.flatMap((bucket) => verdicts.filter((verdict) => verdict.bucket === bucket))[0];
}

function subcommandAt(args: readonly string[]): number {
  let at = 0;
  while (args[at]?.startsWith("-")) at += lists(GIT_VALUED_OPTIONS, args[at] ?? "") ? 2 : 1;
  return at;
}

/** For a git command whose whole purpose is a change to the repository, the call to make instead. */
export function repositoryChange(argv: readonly string[]): string | undefined {
  return invocations(argv).flatMap(({ name, args }) => {
    const [command = "", ...rest] = args.slice(subcommandAt(args));
    const onlyLists =
      GIT_LISTING_LINES.includes(`${command} ${rest[0]}`) ||
      GIT_LISTINGS.some(([commands, pattern]) => lists(commands, command) && rest.every((arg) => pattern.test(arg)));
    return name === "git" && lists(GIT_CHANGES, command) && !onlyLists ? gitAdvice(command, rest) : [];
  })[0];
}

function judgeGit(args: readonly string[], surroundings: Surroundings): Verdict {
  const at = subcommandAt(args);
  const [command = "", ...rest] = args.slice(at);
  if (lists(GIT_DELETING, command)) return DELETES;
  if (lists(REFUSED_GIT, command)) return { bucket: "refused", code: "refused", reason: gitAdvice(command, rest) };
  const verdict = judgeSafeGit(command, rest, surroundings) ?? ORDINARY;
  // Any other option changes what git reads or runs.
  const isPlain = args.slice(0, at).every((arg) => lists(GIT_HARMLESS_OPTIONS, arg));
  return verdict.bucket === "safe" && !isPlain ? ORDINARY : verdict;
}

function judgeProgram({ name, args }: Invocation, surroundings: Surroundings): Verdict {
  if (name === "git") return judgeGit(args, surroundings);
  const deletes = DELETING.some(
    ([programs, argument]) => lists(programs, name) && (!argument || args.some((arg) => argument.test(arg))),
  );
  const [, reason] = REFUSED.find(([programs]) => lists(programs, name)) ?? [];
  if (reason) return { bucket: "refused", code: "refused", reason };
  return judgeSafeProgram(name, args, surroundings) ?? (deletes ? DELETES : ORDINARY);
}

/** Buckets only decide when to ask; the sandbox is the boundary. So only the safe list has to be airtight. */
export function judge(argv: readonly string[], surroundings: Surroundings): Verdict {
  if (!argv[0]) return { bucket: "refused", code: "refused", reason: "The command is empty. Give a program." };
  const all = invocations(argv);
  const direct = all.length === 1 && all[0]?.name === argv[0];
  const verdicts = all.map((invocation) => judgeProgram(invocation, surroundings));
  return gravest(verdicts) ?? (direct ? verdicts[0] : undefined) ?? ORDINARY;
}

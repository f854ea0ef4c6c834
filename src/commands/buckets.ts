import { lists } from "./flags.js";
import { judgeSafeProgram } from "./safe.js";
import { judgeSafeGit } from "./safe-git.js";
import type { Surroundings, Verdict } from "./verdict.js";
import { type Invocation, invocations, isShell } from "./wrappers.js";

const ORDINARY: Verdict = { bucket: "ordinary" };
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
/** Ordinary when every argument matches. */
const GIT_LISTINGS: [subcommands: string, args: RegExp][] = [
  ["ls-files ls-tree describe merge-base name-rev show-ref for-each-ref check-ignore version", /^/],
  ["rev-list shortlog", /^([^-]|-[sne\d]+$|--(count|all|left-right|no-merges|max-count=\d+)?$)/],
  ["branch", /^(-[arv]+|--(all|remotes|verbose|list|show-current|merged|no-merged|no-color|(sort|format)=.*))$/],
  ["tag", /^(-l|-n\d*|--list|--sort=.*)$/],
  ["remote", /^(-v|--verbose)$/],
  ["reflog", /^(show|-\d+)$/],
];
const GIT_LISTING_LINES = ["stash list", "worktree list", "submodule status"];
const GIT_PRINTS_CONTENT = "diff show log cat-file grep blame annotate archive format-patch diff-tree diff-index";
const GIT_CHANGES = "add commit stash switch merge cherry-pick revert am fetch branch tag worktree";
const PRINTS_PRIVATE = "it can print private files from git's history";

const DELETES = "it deletes files";
const OVERWRITES = "it can overwrite files";
const INSTALLS = "it installs, removes or publishes packages";
const RUNS_STRING = "it runs code given in its arguments";

type Test = (args: readonly string[]) => boolean;

const always: Test = () => true;
const bare: Test = (args) => args.length === 0;
const anywhere =
  (pattern: RegExp): Test =>
  (args) =>
    args.some((arg) => pattern.test(arg));

/** Looks only as far as the script, module or subcommand: what follows belongs to that. */
const early =
  (pattern: RegExp): Test =>
  (args) => {
    const end = args.findIndex((arg, at) => arg === "-m" || !(arg.startsWith("-") || args[at - 1]?.startsWith("-")));
    return anywhere(pattern)(end < 0 ? args : args.slice(0, end + 1));
  };

const DANGEROUS: [programs: string, when: Test, reason: string][] = [
  ["rm rmdir unlink shred rimraf del trash", always, DELETES],
  ["find", anywhere(/^-delete$/), DELETES],
  ["find", anywhere(/^-f(print|ls)/), OVERWRITES],
  ["mv cp dd ln tee truncate install rsync patch tar unzip gzip gunzip", always, OVERWRITES],
  ["sed", anywhere(/^(-[a-zA-Z]*[iI]|--in)/), OVERWRITES],
  ["chmod chown chgrp", always, "it changes permissions"],
  ["sudo doas pkexec", always, "it runs as another user"],
  ["kill pkill killall shutdown reboot systemctl launchctl crontab mount", always, "it acts on the machine"],
  ["ssh scp sftp nc gh docker podman kubectl", always, "it reaches beyond the project"],
  ["apt apt-get dpkg dnf yum pacman apk brew winget choco pipx uvx pnpx corepack", always, INSTALLS],
  [
    "npm pnpm yarn bun deno pip uv poetry pipenv conda cargo go gem bundle composer dotnet",
    early(/^(i|ci|add|get|(un)?install|remove|rm|un|up|update|upgrade|sync|link|prune|restore|require|(un)?publish)$/),
    INSTALLS,
  ],
  ["npm pnpm yarn bun", early(/^(create|init|dlx|it|install-test|clean-install|rebuild|dedupe)$/), INSTALLS],
  ["uv", early(/^(pip|tool)$/), INSTALLS],
  ["uv", anywhere(/^--with/), INSTALLS],
  ["go", anywhere(/^(download|tidy)$|@(latest|v\d)/), INSTALLS],
  ["yarn bundle", bare, INSTALLS],
  ["npx bunx", early(/^(-[yp]|--yes|--package)(=|$)|^[^-].*@/), INSTALLS],
  [
    "npm bun",
    (args) => early(/^(exec|x)$/)(args) && early(/^(-[yp]|--yes|--package)(=|$)|.@/)(args.slice(1)),
    INSTALLS,
  ],
  ["node nodejs bun tsx ts-node", early(/^(-[ep]+|--eval|--print)(=|$)|(^|=)data:/), RUNS_STRING],
  ["python py pypy", early(/^-[bBdEiIOqsSuv]*c/), RUNS_STRING],
  ["perl ruby lua luajit rscript julia osascript", early(/^(-[acilnpsw\d]*[eE]|--eval)/), RUNS_STRING],
  ["perl ruby", early(/^-[alnpw\d]*i/), OVERWRITES],
  ["php", early(/^-[rBRE]/), RUNS_STRING],
  ["deno", early(/^eval$/), RUNS_STRING],
  ["awk gawk mawk", always, RUNS_STRING],
  ["node python perl ruby php", (args) => bare(args) || early(/^-$/)(args), "it runs code from its input"],
];

function dangerous(reason: string): Verdict {
  return { bucket: "dangerous", reason };
}

function refusal(table: [string, string][], word: string): Verdict | undefined {
  const [, reason] = table.find(([words]) => lists(words, word)) ?? [];
  return reason === undefined ? undefined : { bucket: "refused", code: "refused", reason };
}

function gravest(verdicts: (Verdict | undefined)[]): Verdict | undefined {
  return GRAVEST_FIRST.flatMap((bucket) => verdicts.filter((verdict) => verdict?.bucket === bucket))[0];
}

function judgeGitSubcommand(command: string, args: readonly string[], surroundings: Surroundings): Verdict {
  const known = refusal(REFUSED_GIT, command) ?? judgeSafeGit(command, args, surroundings);
  if (known) return known;
  const onlyLists =
    GIT_LISTING_LINES.includes([command, ...args].join(" ")) ||
    GIT_LISTINGS.some(([commands, pattern]) => lists(commands, command) && args.every((arg) => pattern.test(arg)));
  if (onlyLists) return ORDINARY;
  return dangerous(lists(GIT_PRINTS_CONTENT, command) ? PRINTS_PRIVATE : "it can change the repository");
}

function subcommandAt(args: readonly string[]): number {
  let at = 0;
  while (args[at]?.startsWith("-")) at += lists(GIT_VALUED_OPTIONS, args[at] ?? "") ? 2 : 1;
  return at;
}

/** Whether it is a git command whose whole purpose is a change to the repository. */
export function changesRepository(argv: readonly string[], surroundings: Surroundings): boolean {
  return invocations(argv).some(({ name, args }) => {
    const [command = "", ...rest] = args.slice(subcommandAt(args));
    return (
      name === "git" &&
      lists(GIT_CHANGES, command) &&
      judgeGitSubcommand(command, rest, surroundings).bucket === "dangerous"
    );
  });
}

function judgeGit(args: readonly string[], surroundings: Surroundings, direct: boolean): Verdict {
  const at = subcommandAt(args);
  const [command, ...rest] = args.slice(at);
  const verdict = command === undefined ? ORDINARY : judgeGitSubcommand(command, rest, surroundings);
  const option = args.slice(0, at).find((arg) => !lists(GIT_HARMLESS_OPTIONS, arg));
  // Only a direct call is run with the arguments that leave private files out.
  const unconfined = !direct && lists(GIT_PRINTS_CONTENT, command ?? "");
  const doubts = [
    option === undefined ? undefined : dangerous(`its option ${option} changes what git reads or runs`),
    unconfined ? dangerous(PRINTS_PRIVATE) : undefined,
  ];
  return gravest([verdict, ...doubts]) ?? verdict;
}

function judgeProgram({ name, args }: Invocation, surroundings: Surroundings, direct: boolean): Verdict {
  if (name === "git") return judgeGit(args, surroundings, direct);
  const [, , reason] = DANGEROUS.find(([programs, when]) => lists(programs, name) && when(args)) ?? [];
  return (
    refusal(REFUSED, name) ?? judgeSafeProgram(name, args, surroundings) ?? (reason ? dangerous(reason) : ORDINARY)
  );
}

/** Buckets only decide when to ask; the sandbox is the boundary. So only the safe list has to be airtight. */
export function judge(argv: readonly string[], surroundings: Surroundings): Verdict {
  if (!argv[0]) return { bucket: "refused", code: "refused", reason: "The command is empty. Give a program." };
  const all = invocations(argv);
  const direct = all.length === 1 && all[0]?.name === argv[0];
  const verdicts = all.map((invocation) => judgeProgram(invocation, surroundings, direct));
  const shell = isShell(argv) ? dangerous("it runs a shell") : undefined;
  return gravest([shell, ...verdicts]) ?? (direct ? verdicts[0] : undefined) ?? ORDINARY;
}

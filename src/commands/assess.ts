import { dirname, join, resolve } from "node:path";
import { askUser, asTrestleError, TrestleError } from "../base/errors.js";
import { attach, entryAt, pathFrom } from "../base/paths.js";
import { isExecutable } from "../base/programs.js";
import type { Settings } from "../base/settings-schema.js";
import { commandLine } from "../base/wording.js";
import { isRepositoryTop } from "../git/repositories.js";
import { isIgnoreFile, SECRET_GLOBS } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { MASK } from "../policy/secret-shapes.js";
import { judge, repositoryChange } from "./buckets.js";
import { lists } from "./flags.js";
import { isUsualCheck } from "./usual.js";
import type { PathKind, Verdict } from "./verdict.js";
import { invocations, isShell } from "./wrappers.js";

/** An approval shows a command whole, so it must be short enough to read. */
const MAX_COMMAND_LENGTH = 16_000;

const SHELL_OPERATOR = /^(?:&&|\|\|?|[12&]?>>?|<|2>&1|2?>\/dev\/null)$/;
/** For these, an argument that looks like an operator may well be a pattern or a separator. */
const TAKES_SYMBOLS = "grep rg sed awk tr cut sort paste column expr test [";

export interface CommandRequest {
  argv: string[];
  /** A real path inside the project. */
  cwd: string;
  network?: boolean;
  /** Hosts besides the package registries. */
  hosts?: string[];
  /** Folders outside the project and private files, as the caller wrote them. */
  readable?: string[];
  unsandboxed?: boolean;
}

export type Allowed = Exclude<Verdict, { bucket: "refused" }>;

/** The command's bucket. It throws for one that no approval could let run. */
export function assess(project: Project, request: CommandRequest, settings: Settings["commands"]): Allowed {
  const { argv, cwd } = request;
  if (argv.join(" ").length > MAX_COMMAND_LENGTH) {
    const cause = `A command may be ${MAX_COMMAND_LENGTH} characters long.`;
    throw new TrestleError("over_limit", cause, "Write the script to a file, and run that.");
  }
  if (argv.some((word) => word.includes("\0"))) {
    throw new TrestleError("invalid_arguments", "An argument cannot hold a NUL character.", "Remove it.");
  }
  refuseShellText(request);

  const surroundings = {
    pathKind: (path: string) => pathKind(project, attach(cwd, path)),
    privatePathspecs: privatePathspecs(project, cwd),
    atRepositoryTop: isRepositoryTop(cwd),
  };
  const verdict = judge(argv, surroundings);
  if (verdict.bucket === "refused") {
    throw new TrestleError(verdict.code, `${commandLine(argv)} is refused.`, verdict.reason);
  }
  if (verdict.bucket !== "safe") refuseMask(argv.join(" "));
  const isListed = settings.allow.some((entry) =>
    entry
      .trim()
      .split(/\s+/)
      .every((word, index) => argv[index] === word),
  );
  const forReview = verdict.bucket === "safe" || (!isShell(argv) && (isListed || isUsualCheck(argv)));
  if (settings.access === "review" && !forReview) {
    throw new TrestleError(
      "disabled",
      `commands.access is "review", which runs only safe commands, usual tests and builds, and commands.allow.`,
      askUser("add this one to commands.allow.", "Use one of those"),
    );
  }
  if (request.unsandboxed) return { bucket: "dangerous", reason: "it runs outside the sandbox, with all your rights" };
  const advice = repositoryChange(argv);
  if (advice) {
    const cause = `${commandLine(argv)} would change only the sandbox's copy of .git, which is not kept.`;
    throw new TrestleError("refused", cause, advice);
  }
  const reasons = [
    verdict.bucket === "dangerous" && verdict.reason,
    request.network && "it can send what it reads to the hosts listed",
    request.readable?.length && "it can read and print what is otherwise hidden from it",
  ].filter(Boolean);
  const deletes = verdict.bucket === "dangerous" && verdict.deletes;
  return reasons.length > 0 ? { bucket: "dangerous", reason: reasons.join(", and "), deletes } : verdict;
}

/** A model sees secrets only as masks, so a file that it rewrites from what it saw would lose them. */
export function refuseMask(command: string): void {
  if (!command.includes(MASK)) return;
  const cause = `The command contains ${MASK}, which it could write over a secret.`;
  throw new TrestleError("refused", cause, "Change only the lines that have no masked value.");
}

/** Run as typed, `echo x > f` would seem to have written a file, and `rm a && ls b` would delete b. */
function refuseShellText({ argv, cwd }: CommandRequest): void {
  const [program = ""] = argv;
  const refuse = (cause: string, next: string) => {
    throw new TrestleError("invalid_arguments", `${cause}, and there is no shell.`, next);
  };
  if (/[\s|&;<>]/.test(program) && !isExecutable(resolve(cwd, program))) {
    const next =
      'Give the executable alone and its arguments apart, as in command: "npm", args: ["test"], or verify: [["npm","test"]].';
    refuse(`${JSON.stringify(program)} looks like a shell line`, next);
  }
  if (/^\w+=/.test(program) || lists("export source .", program)) {
    refuse(`${program} is shell syntax`, 'To set a variable, give env: {"NAME": "value"}.');
  }
  if (program === "cd") refuse("cd is shell syntax", "Give the folder as cwd.");
  const operator = argv.find((word) => SHELL_OPERATOR.test(word));
  if (operator && !invocations(argv).some(({ name }) => lists(TAKES_SYMBOLS, name)) && !isShell(argv)) {
    refuse(`${operator} is shell syntax`, "Send one command at a time; both its streams come back. Or use sh -c.");
  }
}

function pathKind(project: Project, path: string): PathKind {
  try {
    const stats = entryAt(project.files.resolve(path).absolute);
    return stats?.isDirectory() ? "folder" : stats ? "file" : "missing";
  } catch (error) {
    const { code } = asTrestleError(error);
    return code === "private_file" ? "private" : code === "system_error" ? "missing" : "outside";
  }
}

/** History can hold private files that the work tree no longer has, so these go by pattern as well as by path. */
function privatePathspecs({ root, files, sensitive }: Project, cwd: string): string[] {
  const folders = sensitive.protected.filter(isIgnoreFile).map((path) => dirname(path));
  const owners = [".", ...folders]
    .flatMap((folder) => files.patternsIn(folder))
    .map((pattern) => pattern.trim().replace(/^\.?\/|\/$/g, ""))
    .filter((pattern) => /^[^#!]/.test(pattern));
  const globs = [...new Set([...SECRET_GLOBS, ...owners])].flatMap((glob) => [`**/${glob}`, `**/${glob}/**`]);
  return [
    ...globs.map((glob) => `:(top,exclude,glob,icase)${glob}`),
    ...sensitive.aliases.private.map((path) => `:(exclude,literal)${pathFrom(cwd, join(root, path))}`),
  ];
}

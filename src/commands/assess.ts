import { delimiter, dirname, join, resolve } from "node:path";
import { asTrestleError, TrestleError } from "../base/errors.js";
import { attach, entryAt, pathFrom } from "../base/paths.js";
import { findProgram, isExecutable } from "../base/programs.js";
import type { Settings } from "../base/settings-schema.js";
import { commandLine } from "../base/wording.js";
import { isRepositoryTop } from "../git/repositories.js";
import { SECRET_GLOBS } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { ripgrepPath } from "../workspace/ripgrep.js";
import { judge, type PathKind, type Verdict } from "./buckets.js";
import { isShell, isUsualCheck } from "./usual.js";

/** An approval shows a command whole, so it must be short enough to read. */
const MAX_COMMAND_LENGTH = 16_000;

export interface CommandRequest {
  argv: string[];
  /** A real path inside the project. */
  cwd: string;
  network?: boolean;
  unsandboxed?: boolean;
}

export type Allowed = Exclude<Verdict, { reason: string }> | { bucket: "dangerous"; reason: string };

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
  const [program = ""] = argv;
  if (/[\s|&;<>]/.test(program) && !isExecutable(resolve(cwd, program))) {
    throw new TrestleError(
      "invalid_arguments",
      `${JSON.stringify(program)} looks like a shell line, and there is no shell.`,
      'Give the executable alone and its arguments apart, as in command: "npm", args: ["test"].',
    );
  }

  const verdict = judge(argv, {
    pathKind: (path) => pathKind(project, attach(cwd, path)),
    privatePathspecs: privatePathspecs(project, cwd),
    atRepositoryTop: isRepositoryTop(cwd),
  });
  if (verdict.bucket === "refused") {
    const code = /private/.test(verdict.reason) ? "private_file" : "refused";
    throw new TrestleError(code, `${commandLine(argv)} is refused.`, verdict.reason);
  }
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
      "Use one of those, or ask the user to add this one to commands.allow.",
    );
  }
  if (request.unsandboxed) return { bucket: "dangerous", reason: "it runs outside the sandbox, with all your rights" };
  if (request.network) return { bucket: "dangerous", reason: "it gets this machine's network" };
  return "reason" in verdict ? { bucket: "dangerous", reason: verdict.reason } : verdict;
}

/** A safe command is looked for outside the projects; any other also among the project's own tools. */
export function locate(project: Project, { argv, cwd }: CommandRequest, searchPath: string[], safe: boolean): string {
  const [program = ""] = argv;
  const own = safe ? [] : [cwd, project.root].map((folder) => join(folder, "node_modules", ".bin"));
  const found = /[\\/]/.test(program)
    ? [resolve(cwd, program)].find(isExecutable)
    : findProgram(program, [...searchPath, ...own, dirname(ripgrepPath())]);
  if (found) return found;
  const cause = entryAt(resolve(cwd, program))?.isFile()
    ? `${program} is not on PATH, or is not marked executable.`
    : `There is no executable ${program}${/[\\/]/.test(program) ? "" : " on PATH"}.`;
  throw new TrestleError("not_found", cause, "Check the name, or run it through its interpreter. There is no shell.");
}

export function splitPath(searchPath = ""): string[] {
  return searchPath.split(delimiter).filter((folder) => folder === resolve(folder) || folder.startsWith("/"));
}

function pathKind(project: Project, path: string): PathKind {
  try {
    const stats = entryAt(project.files.resolve(path).absolute);
    return stats?.isDirectory() ? "folder" : stats ? "file" : "missing";
  } catch (error) {
    const { code } = asTrestleError(error);
    return code === "private_file" ? "private" : code === "outside_project" ? "outside" : "missing";
  }
}

/** History can hold private files that the work tree no longer has, so these go by pattern as well as by path. */
function privatePathspecs({ root, files, findings }: Project, cwd: string): string[] {
  const folders = findings.protected.filter((path) => path.endsWith(".trestleignore")).map((path) => dirname(path));
  const owners = [".", ...folders]
    .flatMap((folder) => files.patternsIn(folder))
    .map((pattern) => pattern.trim().replace(/^\.?\/|\/$/g, ""))
    .filter((pattern) => /^[^#!]/.test(pattern));
  const globs = [...new Set([...SECRET_GLOBS, ...owners])].flatMap((glob) => [`**/${glob}`, `**/${glob}/**`]);
  return [
    ...globs.map((glob) => `:(top,exclude,glob,icase)${glob}`),
    ...findings.aliases.private.map((path) => `:(exclude,literal)${pathFrom(cwd, join(root, path))}`),
  ];
}

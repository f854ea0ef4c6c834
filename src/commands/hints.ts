import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { entryAt, isInside, pathFrom, realPath } from "../base/paths.js";
import { platform } from "../base/platform/index.js";
import { isExecutable } from "../base/programs.js";
import { listSome } from "../base/wording.js";
import { isEnvFile } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { standIn } from "../policy/stand-in.js";
import { coveredPaths } from "../sandbox/guards.js";
import type { CommandRequest } from "./assess.js";

/** A command that has failed. */
export interface Failure {
  request: CommandRequest;
  project: Project;
  /** The end of what it printed. */
  output: string;
  safe: boolean;
  sandboxed: boolean;
  /** The hosts that the proxy refused. */
  refused: readonly string[];
  /** What was kept read-only because the history could not save it. */
  readOnly: readonly string[];
  /** What the call had opened. */
  readable: readonly string[];
  /** Whether `network` alone would open this host. */
  isRegistry(host: string): boolean;
}

type Hint = (failure: Failure) => string | false | undefined;

/** macOS refuses reads and writes alike with EPERM, so there the path decides which hint applies. */
const READ_ONLY =
  /Read-only file system|\bEROFS\b|Device or resource busy|\bEBUSY\b|Operation not permitted|\bEPERM\b/i;
const MISSING =
  /No such file|\bENOENT\b|not found|not exist|(?:not|n't) (?:find|open|read)|Permission denied|\bEACCES\b|not permitted/i;
const NOT_PERMITTED = /Operation not permitted|\bEPERM\b/i;
/** The programs and system calls that write, as a complaint names them. */
const WRITING =
  /(?<![\w/.-])(?:(?:rm|mv|touch|tee|chmod|ln|install):|mkdir|mkdtemp|rmdir|unlink|rename|symlink|copyfile|creat|remov|writ)/i;
const ON_SOCKET = /(?:listen|connect|bind|dial)\b.*(?:EPERM|not permitted)/;
/** How programs report the refusal of Codex's proxy, which tells Trestle nothing. */
const PROXY_REFUSAL = /blocked-by-allowlist|(?:not in|not on the) allowlist|\bE403\b|(?:tunnel|proxy).*\b403\b/i;
const NO_LOOKUP =
  /\b(?:ENOTFOUND|EAI_AGAIN|ENETUNREACH|UnknownHostException)\b|Could not resolve host|name resolution|Network is unreachable/;
const REMOTE = /(?:EPERM|dial tcp) (?!127\.|0\.0\.0\.0)\d+\.\d+\.\d+\.\d+/;
const REFUSED = /\bECONNREFUSED\b|Connection refused|(?:Failed to|Couldn't) connect to/;

/** The paths, made absolute, in the lines of the output that match `complaint`. */
function pathsIn({ output, request }: Failure, complaint: RegExp, also = /^/): string[] {
  const complaints = output
    .split("\n")
    .filter((line) => complaint.test(line) && also.test(line))
    .slice(-50);
  const words = complaints.flatMap((line) => [
    ...[...line.matchAll(/['"‘`]([^'"’`]+)['"’`]/g)].map(([, quoted = ""]) => quoted),
    ...line.split(/[\s'"‘’`:,()]+/),
    ...line.split(": ").filter((part) => part.startsWith("/")),
  ]);
  const paths = words.filter((word) => word && word.length < 250 && !word.includes("\0"));
  return [...new Set(paths.map((word) => resolve(request.cwd, word.replace(/^~(?=\/)/, homedir()))))];
}

const again = (argument: object) =>
  `send it again with ${JSON.stringify(argument).slice(1, -1)}, which asks the owner.`;

const notStarted: Hint = ({ output }) =>
  /^(?:bwrap|nsenter|unshare|sandbox-exec): /m.test(output) &&
  "The sandbox itself failed to start. Tell the user what it printed.";

const writesUnsaved: Hint = (failure) => {
  const named = pathsIn(failure, READ_ONLY);
  const hit = failure.readOnly.filter((kept) => named.some((path) => isInside(path, kept)));
  const shown = listSome(
    hit.map((path) => pathFrom(failure.project.root, path)),
    5,
  );
  return (
    hit.length > 0 &&
    `Too large to save for undo, and so read-only: ${shown}. The owner can list it in commands.writable.`
  );
};

const writesGuarded: Hint = (failure) => {
  const { root, files } = failure.project;
  const covered = coveredPaths(failure.project);
  const written = [...pathsIn(failure, /Read-only|EROFS|busy/i), ...pathsIn(failure, NOT_PERMITTED, WRITING)];
  for (const path of pathsIn(failure, READ_ONLY).filter((each) => isInside(each, root) && each !== root)) {
    const relative = pathFrom(root, path);
    if (files.isProtected(relative)) return `${relative} is protected. Write it with an edit, which asks the owner.`;
    const secret = covered.find((each) => isInside(each, relative));
    if (secret && written.includes(path) && !files.isPrivate(secret))
      return `${secret} has a secret in it, so commands get a read-only copy. Change it with an edit.`;
    if (secret && written.includes(path))
      return `${secret} is private, so no command can change, move or delete it or its folder. Ask the user to.`;
    if (existsSync(path) && entryAt(path)?.isFile() && (entryAt(path)?.nlink ?? 0) > 1)
      return `${relative} is a hard link to a file outside the project, so it is read-only. Change it with an edit.`;
  }
  return false;
};

/** It was a write if the complaint says so, or if the file is missing: reading a missing file fails in another way. */
function wasRefusedWrite(failure: Failure): boolean {
  // The shell and the program name themselves in a complaint.
  const isOutside = (path: string) => !isInside(path, failure.project.root) && !isExecutable(path);
  const refused = ON_SOCKET.test(failure.output) ? [] : pathsIn(failure, NOT_PERMITTED).filter(isOutside);
  const written = pathsIn(failure, NOT_PERMITTED, WRITING);
  return refused.length > 0 && (written.some(isOutside) || !refused.some(existsSync));
}

const writesOutside: Hint = (failure) =>
  (/Read-only file system|\bEROFS\b/.test(failure.output) ||
    (platform.sandbox !== "bubblewrap" && wasRefusedWrite(failure))) &&
  "The sandbox lets a command write only $TMPDIR and the project. The owner can open more with commands.writable; unsandboxed: true is the last resort.";

const readsOutside: Hint = (failure) => {
  const { project, readable, safe } = failure;
  const isHidden = (path: string) =>
    !/^\/(?:usr|etc|bin|sbin|lib\w*|proc|sys|dev|run|System)(?:\/|$)/.test(path) &&
    existsSync(path) &&
    ![project.root, ...readable].some((open) => isInside(realPath(path), open)) &&
    ![project.root, homedir()].some((inner) => isInside(inner, path));
  const paths = safe ? [] : pathsIn(failure, MISSING).filter(isHidden).slice(0, 3);
  return (
    paths.length > 0 &&
    `The sandbox shows only the project and toolchains. If the command needs more, ${again({ readable: paths })}`
  );
};

/** A stand-in fails in the program's own words, so the output is searched for the file's name and for its keys. */
const readsPrivate: Hint = ({ output, project, readable, safe }) => {
  const words = new Set([...output.split(/[\s'"‘’`:,()/\\]+/), ...output.split(/\W+/)]);
  const hasKeyNamed = (path: string) =>
    standIn(path)
      .match(/^[A-Z]\w{3,}(?==)/gm)
      ?.some((key) => words.has(key));
  const named = coveredPaths(project).filter((path, index) => {
    const absolute = join(project.root, path);
    return (
      !readable.includes(absolute) &&
      (words.has(basename(path)) || (index < 50 && isEnvFile(path) && hasKeyNamed(absolute)))
    );
  });
  const cause =
    platform.sandbox === "bubblewrap"
      ? `Commands see ${listSome(named, 5)} without the secret values.`
      : `Commands cannot read the secrets in ${listSome(named, 5)}.`;
  return !safe && named.length > 0 && `${cause} If this one needs them, ${again({ readable: named.slice(0, 5) })}`;
};

const needsHost: Hint = ({ refused, isRegistry }) => {
  const hosts = refused.filter((host) => !isRegistry(host));
  const argument = hosts.length > 0 ? { hosts: hosts.slice(0, 5) } : { network: true };
  return (
    refused.length > 0 && `The sandbox blocked ${listSome(refused, 5)}. If the command needs that, ${again(argument)}`
  );
};

const refusedByCodex: Hint = ({ output, request }) =>
  platform.sandbox !== "bubblewrap" &&
  PROXY_REFUSAL.test(output) &&
  `The sandbox may have blocked a host. If the command needs one, ${again(request.network ? { hosts: ["HOST"] } : { network: true })}`;

const needsSocket: Hint = ({ output }) =>
  platform.sandbox === "seatbelt" &&
  output.split("\n").some((line) => ON_SOCKET.test(line) && /(?:\s|:\/\/)\/[\w.]/.test(line)) &&
  "On macOS a command cannot use Unix sockets. Have it use localhost, with network: true; unsandboxed: true is the last resort.";

const ignoresProxy: Hint = ({ output }) =>
  (NO_LOOKUP.test(output) || (ON_SOCKET.test(output) && REMOTE.test(output))) &&
  "The sandbox reaches hosts only through the proxy in $HTTPS_PROXY, and only with network: true or hosts. For a program that ignores the proxy, unsandboxed: true is the last resort.";

const needsServer: Hint = ({ output }) => {
  const port = /(?:localhost|127\.0\.0\.1|::1\]?)"?(?::|,? port )(\d+)/.exec(output)?.[1] ?? "PORT";
  return (
    platform.sandbox === "bubblewrap" &&
    REFUSED.test(output) &&
    `On localhost a command finds only this project's commands. Start the server with run_command and wait_sec: 0. For a service of the owner's, ${again({ hosts: [`localhost:${port}`] })}`
  );
};

const needsLoopback: Hint = ({ output, request }) =>
  platform.sandbox === "seatbelt" &&
  !request.network &&
  (ON_SOCKET.test(output) || REFUSED.test(output)) &&
  !REMOTE.test(output) &&
  `On macOS a command cannot use localhost without reaching every service there. To allow that, ${again({ network: true })}`;

const needsInput: Hint = ({ output }) =>
  /EOF when reading|not a (?:tty|terminal)|Inappropriate ioctl|\/dev\/tty|terminal prompts disabled/i.test(output) &&
  "A command gets no input and no terminal. Pass what it asks for as arguments.";

const expectsShell: Hint = ({ request, output }) => {
  const missing = output.split("\n").filter((line) => /No such file|ENOENT|not find|not found/i.test(line));
  const typed = request.argv.find(
    (word) => /[*$|<>]|^~|^&&$/.test(word) && missing.some((line) => line.includes(word)),
  );
  return typed !== undefined && `There is no shell, so ${typed} was passed as typed.`;
};

/** Of each group only the first that applies is given: a later one would misread the same complaint. */
const OF_SANDBOX = [
  [notStarted, writesUnsaved, writesGuarded, writesOutside, readsOutside, readsPrivate],
  [needsSocket, needsLoopback, needsHost, refusedByCodex, ignoresProxy, needsServer],
];
const OF_ANY = [[needsInput], [expectsShell]];

/** What about Trestle may have made a command fail, judged by its output, and the way forward. */
export function hints(failure: Failure): string[] {
  return [...(failure.sandboxed ? OF_SANDBOX : []), ...OF_ANY].flatMap(
    (group) => group.map((hint) => hint(failure)).find(Boolean) || [],
  );
}

import { basename, join } from "node:path";
import { listSome } from "../base/wording.js";
import type { Project } from "../policy/project.js";
import type { CommandRequest } from "./assess.js";

/** A command that has failed. */
export interface Failure extends CommandRequest {
  project: Project;
  /** The end of what it printed. */
  output: string;
  safe: boolean;
  sandboxed: boolean;
}

type Hint = (failure: Failure) => string | false;

const READ_ONLY = /Read-only file system|EROFS|Device or resource busy|EBUSY/;
const DENIED = /Permission denied|EACCES|Operation not permitted|EPERM/i;
const SOCKET = /(?:listen|connect) EPERM|socket.*not permitted|Operation not permitted.*socket/i;
const PYTHON_SOCKET = /socket\.py.*\n.*\n(?:.*\^\n)?PermissionError: \[Errno 1\]/;
const OFFLINE =
  /ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH|Could(?: not|n't) (?:resolve|connect)|name resolution|Network is unreachable|Connection refused|not in allowlist|Sandbox policy blocks|403 Forbidden|tunnel (?:connection )?failed|ProxyError|fetch failed/i;

const notStarted: Hint = ({ output }) =>
  /^bwrap: |linux-sandbox\/src/m.test(output) && "The sandbox itself failed to start. Tell the user what it printed.";

const changesGit: Hint = ({ argv, output, safe }) =>
  // git stash fails without a word.
  (/\.git\b.*(?:Read-only file system|EROFS)/.test(output) || (!safe && argv[0] === "git" && argv[1] === "stash")) &&
  "The sandbox keeps .git read-only. To commit, use git_commit. Any other change needs unsandboxed: true, which asks the owner.";

const writesOutside: Hint = ({ output }) =>
  READ_ONLY.test(output) &&
  "The sandbox lets a command write only $TMPDIR and the project, apart from protected files. The owner can open more with commands.writable; unsandboxed: true is the last resort.";

const writesPlaceholder: Hint = ({ output }) =>
  /(?:\.mcp\.json|\.envrc).*Is a directory|EISDIR.*(?:\.mcp\.json|\.envrc)/.test(output) &&
  "The sandbox holds the names of protected files with empty folders. Write such a file with an edit, which asks the owner.";

const needsSocket: Hint = ({ output, network }) =>
  !network &&
  (SOCKET.test(output) || PYTHON_SOCKET.test(output)) &&
  "The sandbox allows no Unix socket. If the command needs one, send it again with network: true, which asks the owner.";

const readsPrivate: Hint = ({ output, project, safe }) => {
  const complaints = output.split("\n").filter((line) => DENIED.test(line));
  const words = new Set(complaints.flatMap((line) => line.split(/[\s'"`:,()/\\]+/)));
  const named = project.findings.private.filter((path) => words.has(basename(path)));
  if (named.length === 0) return false;
  const cause = `The sandbox hides private files: ${listSome(named, 5)}.`;
  if (safe) return `${cause} Apart from those, the output is complete.`;
  const settings = JSON.stringify(named.slice(0, 5).map((path) => join(project.root, path)));
  return `${cause} If the command needs them, ask the user to add ${settings} to commands.readable and restart Trestle.`;
};

const readsOutside: Hint = ({ output }) =>
  DENIED.test(output) &&
  "The sandbox hides private files, other projects and the home's folders. If the command needs one, the owner can open it with commands.readable.";

const needsNetwork: Hint = ({ output, network }) =>
  !network &&
  OFFLINE.test(output) &&
  "The sandbox has no network, and a loopback of its own. If the command needs the machine's, send it again with network: true, which asks the owner.";

const needsInput: Hint = ({ output }) =>
  /EOF when reading|not a (?:tty|terminal)|Inappropriate ioctl|\/dev\/tty|terminal prompts disabled/i.test(output) &&
  "A command gets no input and no terminal. Pass what it asks for as arguments.";

const expectsShell: Hint = ({ argv, output }) => {
  const missing = output.split("\n").filter((line) => /No such file|ENOENT|not find|not found/i.test(line));
  const typed = argv.find((word) => /[*$|<>]|^~|^&&$/.test(word) && missing.some((line) => line.includes(word)));
  return typed !== undefined && `There is no shell, so ${typed} was passed as typed.`;
};

/** Of each group only the first that applies is given: a later one would misread the same complaint. */
const OF_SANDBOX = [
  [notStarted, changesGit, writesOutside, writesPlaceholder],
  [needsSocket, readsPrivate, readsOutside],
  [needsNetwork],
];
const OF_ANY = [[needsInput], [expectsShell]];

/** What about Trestle may have made a command fail, judged by its output, and the way forward. */
export function hints(failure: Failure): string[] {
  return [...(failure.sandboxed ? OF_SANDBOX : []), ...OF_ANY].flatMap(
    (group) => group.map((hint) => hint(failure)).find(Boolean) || [],
  );
}

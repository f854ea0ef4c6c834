import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { platform } from "../base/platform/index.js";
import { launch, launchAndWait } from "../base/programs.js";
import { entriesOf } from "./toolchains.js";

/**
 * Trestle holds the other end of descriptor 3. If it dies, even by SIGKILL, the watcher ends the group; if the command
 * ends, its exit code goes there. `cat` gives the command a real pipe, since Node's are sockets, on which a script cannot
 * open /dev/stderr. The command's words are positional parameters, so the shell never interprets them.
 */
const WATCHED = `trap : TERM
( (trap '' TERM; read -r _ <&3; kill -KILL 0) >/dev/null & )
{ trap : TERM; (exec "$@" 2>&1 3<&-); echo $? >&3; } | (trap '' TERM; command -p cat)`;

/** How long processes have, after SIGTERM, to remove their lock files and the like. */
const GRACE_MS = 2000;

export interface TreeOptions {
  cwd: string;
  env: Record<string, string>;
  signal: AbortSignal;
  onOutput(text: string): void;
  onStart?(child: ChildProcess): void;
}

export type Watch = Pick<TreeOptions, "signal" | "onOutput" | "onStart">;

/** Runs a command with no input, and leaves none of its processes behind. Null means that it was stopped. */
export async function runTree(argv: readonly string[], options: TreeOptions): Promise<number | null> {
  if (options.signal.aborted) return null;
  return platform.hasProcessGroups ? follow(startTree(argv, options, "ignore"), options) : runUngrouped(argv, options);
}

/** The two halves of `runTree`, for a command that is started before it is needed. */
export function startTree(
  argv: readonly string[],
  { cwd, env }: Pick<TreeOptions, "cwd" | "env">,
  input: "ignore" | "pipe",
) {
  return launch("/bin/sh", ["-c", WATCHED, "sh", ...argv], {
    cwd,
    env,
    detached: true,
    stdio: [input, "pipe", "ignore", "pipe"],
  });
}

export async function follow(child: ChildProcess, { signal, onOutput, onStart }: Watch) {
  onStart?.(child);
  const group = child.pid ? [-child.pid] : [];
  let exitCode: number | null = null;
  let strays: number[] = [];
  let grace: NodeJS.Timeout | undefined;
  const killAll = () => signalAll("SIGKILL", [...group, ...strays]);
  const windDown = () => {
    signalAll("SIGTERM", [...group, ...strays]);
    grace ??= setTimeout(killAll, GRACE_MS);
  };
  const stop = () => {
    if (child.pid) strays = outsideGroup(child.pid);
    windDown();
  };
  signal.addEventListener("abort", stop);
  child.stdout?.setEncoding("utf8").on("data", onOutput);
  child.stdio[3]?.once("data", (code) => {
    if (signal.aborted) return;
    exitCode = Number(String(code));
    windDown();
  });
  child.on("exit", killAll);
  try {
    await once(child, "close");
    return exitCode;
  } finally {
    clearTimeout(grace);
    signal.removeEventListener("abort", stop);
  }
}

/** The descendants that made a group of their own. Only their parents lead to them, so ask before any parent dies. */
function outsideGroup(leader: number): number[] {
  const all = [...processTable().matchAll(/(\d+) +(\d+) +(\d+)/g)].map(([, id, parent, group]) => ({
    id: Number(id),
    parent: Number(parent),
    group: Number(group),
  }));
  const tree = all.filter(({ id }) => id === leader);
  for (const member of tree) tree.push(...all.filter(({ parent }) => parent === member.id));
  return tree.filter(({ group }) => group !== leader).map(({ id }) => id);
}

/** A line for each process, with its id, its parent's and its group's. A slim Linux image has no `ps`. */
function processTable(): string {
  if (!platform.hasProc) return String(launchAndWait("/bin/ps", ["-A", "-o", "pid=,ppid=,pgid="]).stdout ?? "");
  const row = (folder: string) =>
    /^(\d+) .*\) . (\d+ \d+)/s.exec(readProcessFile(folder, "stat") ?? "")?.slice(1) ?? [];
  return processFolders("/proc")
    .map((folder) => row(folder).join(" "))
    .join("\n");
}

/** The folders of the processes in a /proc, or of the threads in a process's `task` folder. */
export function processFolders(parent: string): string[] {
  return entriesOf(parent).flatMap(({ name }) => (/^\d+$/.test(name) ? join(parent, name) : []));
}

/** Undefined if the process has ended, or hides the file. */
export function readProcessFile(folder: string, name: string): string | undefined {
  try {
    return readFileSync(join(folder, name), "utf8");
  } catch {
    return undefined;
  }
}

export function signalAll(signal: NodeJS.Signals, ids: number[]): void {
  for (const id of ids) {
    try {
      process.kill(id, signal);
    } catch {
      // It has ended already.
    }
  }
}

async function runUngrouped([file = "", ...args]: readonly string[], { cwd, env, signal, onOutput }: TreeOptions) {
  const child = launch(file, args, { cwd, env });
  child.stdin.on("error", () => {}).end();
  const stop = () => child.pid && platform.endTree?.(child.pid);
  const streams = [child.stdout, child.stderr];
  for (const stream of streams) stream.setEncoding("utf8").on("data", onOutput);
  signal.addEventListener("abort", stop);
  child.on("exit", () => {
    signal.removeEventListener("abort", stop);
    // A process that it left behind may hold the pipes for ever.
    setTimeout(() => streams.map((stream) => stream.destroy()), GRACE_MS).unref();
  });
  await once(child, "close");
  return signal.aborted ? null : child.exitCode;
}

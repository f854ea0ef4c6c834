import { spawn, spawnSync } from "node:child_process";

/**
 * Keeps a watcher on descriptor 3, whose other end Trestle holds, and then becomes the command with its two output
 * streams joined. If Trestle dies, even by SIGKILL, the watcher ends the group. The command's words are positional
 * parameters, so the shell never interprets them.
 */
const WATCHED = '( (read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & ); exec "$@" 2>&1 3<&-';

export interface TreeOptions {
  cwd: string;
  env: Record<string, string>;
  signal: AbortSignal;
  onOutput(text: string): void;
}

/** Runs a command with no input, and leaves none of its processes behind. Null means that a signal ended it. */
export function runTree([file = "", ...args]: readonly string[], options: TreeOptions): Promise<number | null> {
  const { cwd, env, signal, onOutput } = options;
  const child =
    process.platform === "win32"
      ? spawn(file, args, { cwd, env, stdio: ["ignore", "pipe", "pipe"], windowsHide: true })
      : spawn("/bin/sh", ["-c", WATCHED, "sh", file, ...args], {
          cwd,
          env,
          detached: true,
          stdio: ["ignore", "pipe", "pipe", "pipe"],
        });
  const stop = () => child.pid && endTree(child.pid);
  if (signal.aborted) stop();
  signal.addEventListener("abort", stop);
  for (const stream of [child.stdout, child.stderr]) stream?.setEncoding("utf8").on("data", onOutput);

  return new Promise((resolve, reject) => {
    child.on("error", reject);
    child.on("exit", () => {
      signal.removeEventListener("abort", stop);
      if (child.pid && process.platform !== "win32") kill(-child.pid);
      // A daemon that has left the group may hold the pipes for ever.
      const patience = setTimeout(() => child.stdio.map((stream) => stream?.destroy()), 1000);
      child.on("close", (exitCode) => {
        clearTimeout(patience);
        resolve(exitCode);
      });
    });
  });
}

function endTree(pid: number): void {
  if (process.platform === "win32") {
    spawnSync("taskkill", ["/pid", String(pid), "/t", "/f"], { windowsHide: true });
    return;
  }
  // Those that made a group of their own are found by their parents, so they are listed before any parent dies.
  const table = spawnSync("/bin/ps", ["-A", "-o", "pid=,ppid="], { encoding: "utf8" }).stdout ?? "";
  const pairs = [...table.matchAll(/(\d+) +(\d+)/g)].map(([, id, parent]) => ({
    id: Number(id),
    parent: Number(parent),
  }));
  const tree = [pid];
  for (const member of tree) tree.push(...pairs.filter(({ parent }) => parent === member).map(({ id }) => id));
  for (const member of [-pid, ...tree]) kill(member);
}

function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has ended already.
  }
}

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

/**
 * Every live process, as `{ pid, ppid, command }`. With `environment`, its variables follow the command.
 * On Linux this reads /proc, since a slim image has no `ps`.
 */
export function processTable({ environment = false } = {}) {
  if (process.platform === "win32") return [];
  const all = process.platform === "linux" ? fromProc(environment) : fromPs(environment);
  return all.filter(({ state }) => !state.startsWith("Z"));
}

/** Kills the processes whose home or temp folder is in `folder`. Only what a test started has it there. */
export async function endProcessesOf(folder) {
  const marks = [` HOME=${folder}`, ` TMPDIR=${folder}`];
  // A process may start another before it is killed, so this looks again until none is left.
  for (let round = 0; round < 50; round++) {
    const found = processTable({ environment: true }).filter(({ command }) =>
      marks.some((mark) => command.includes(mark)),
    );
    if (found.length === 0) return;
    for (const { pid } of found) {
      try {
        process.kill(pid, "SIGKILL");
      } catch {
        // It has ended by itself.
      }
    }
    await setTimeout(20);
  }
}

function fromProc(environment) {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      const read = (file) => readFileSync(`/proc/${pid}/${file}`, "utf8").replaceAll("\0", " ");
      try {
        const [state, ppid] = read("stat").split(") ").at(-1).split(" ");
        const command = read("cmdline") + (environment ? read("environ") : "");
        return { pid: Number(pid), ppid: Number(ppid), state, command };
      } catch {
        // It has ended, or is another user's.
        return [];
      }
    });
}

function fromPs(environment) {
  const args = [environment ? "-AE" : "-A", "-ww", "-o", "pid=,ppid=,stat=,args="];
  const table = execFileSync("ps", args, { encoding: "utf8", maxBuffer: 2 ** 26 });
  return Array.from(table.matchAll(/^ *(\d+) +(\d+) +(\S+) +(.*)$/gm), ([, pid, ppid, state, command]) => ({
    pid: Number(pid),
    ppid: Number(ppid),
    state,
    command,
  }));
}

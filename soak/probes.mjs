// Looks at Trestle's processes and files from outside.

import { readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "libsql";

/** A host whose owner says yes to everything. */
export const APPROVING = { onElicit: () => ({ action: "accept", content: { approve: true } }) };

export const storeOf = (world) => join(world.env.TRESTLE_HOME, "store", "trestle.db");

/** The first column of each row. */
export function query(world, sql) {
  const store = new Database(storeOf(world));
  try {
    store.exec("PRAGMA busy_timeout = 15000");
    return store.prepare(sql).pluck().all();
  } finally {
    store.close();
  }
}

export function megabytesIn(folder) {
  const sizeOf = (name) => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
  return readdirSync(folder, { recursive: true }).reduce((sum, name) => sum + sizeOf(name), 0) / 2 ** 20;
}

export const TICK_MS = 10;

/** The processor time of a process and of its children that have ended. Other load barely changes it. */
export function processorMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return fields.slice(11, 15).reduce((sum, ticks) => sum + ticks * TICK_MS, 0);
}

/** The live processes whose working folder lies in the world. All that Trestle starts has one there. */
export function processesIn(world) {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        if (!`${readlinkSync(`/proc/${pid}/cwd`)}/`.startsWith(`${world.folder}/`)) return [];
        return { pid: Number(pid), command: readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ") };
      } catch {
        // It has ended, or is another user's.
        return [];
      }
    });
}

/** Whether `condition` comes true within the time. */
export async function within(seconds, condition) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(10)) {
    if (await condition()) return true;
  }
  return false;
}

/** The result of a call, where a lost connection is one more kind of error. */
export function settled(call) {
  return call.catch((error) => ({ isError: true, error: "no_reply", fields: {}, body: "", text: String(error) }));
}

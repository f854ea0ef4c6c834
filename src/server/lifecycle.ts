import { existsSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { pruneHistory } from "../history/pruning.js";
import type { Services } from "../tools/services.js";

const FIRST_TIDY_MS = 60_000;
const TIDY_MS = 3_600_000;

/** Undoes what a killed process left half done. A server runs this before its first call. */
export async function recover({ journal, stays, home, log }: Services): Promise<void> {
  await journal.recover();
  try {
    // Until some project has had a sandbox there is nothing to look for, and the store need not be opened.
    if (existsSync(home.path("sandbox", "tmp"))) stays.recover();
  } catch (error) {
    // A host shows little of a server that fails to start. Each call will say what is wrong with the store.
    log.write("a sandbox's folders could not be removed", error);
  }
}

/** Keeps a server alive through a stray fault, and its memory, store and home bounded. */
export function keepServing(services: Services): void {
  // Left to itself, V8 lets garbage grow to four times what is in use, and keeps the memory.
  setFlagsFromString("--heap-growing-percent=50");
  process.on("unhandledRejection", (error) => services.log.write("unhandled rejection", error));
  const run = () => tidy(services).catch((error) => services.log.write("tidying failed", error));
  setTimeout(run, FIRST_TIDY_MS).unref();
  setInterval(run, TIDY_MS).unref();
}

async function tidy(services: Services): Promise<void> {
  const { sessions, approvals, previews, audit, jobs, threads, usage, locks } = services;
  const { consultations, cycles } = services;
  for (const part of [sessions, approvals, previews, audit, jobs, threads, usage, locks, consultations, cycles])
    part.prune();
  await pruneHistory(services);
}

/** Ends this process's jobs with all their processes, then Codex. */
export async function shutDown({ jobs, codex, locks }: Services): Promise<void> {
  await jobs.shutDown();
  await codex.close();
  locks.close();
}

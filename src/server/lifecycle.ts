import { setFlagsFromString } from "node:v8";
import { pruneHistory } from "../history/pruning.js";
import type { Services } from "../tools/services.js";

const FIRST_CLEAN_UP_MS = 60_000;
const CLEAN_UP_MS = 3_600_000;

/** Undoes what a killed process left half done. A server runs this before its first call. */
export async function recover({ journal, sandbox, log }: Services): Promise<void> {
  await journal.recover();
  // A host shows little of a server that fails to start. Each call will say what is wrong with the store.
  await sandbox.recover().catch((error) => log.write("setting files aside failed", error));
}

/** Keeps a server alive through a stray error, and its memory, store and home bounded. */
export function keepServing(services: Services): void {
  // Left to itself, V8 lets garbage grow to four times what is in use, and keeps the memory.
  setFlagsFromString("--heap-growing-percent=50");
  process.on("unhandledRejection", (error) => services.log.write("unhandled rejection", error));
  const run = () => cleanUp(services).catch((error) => services.log.write("cleaning up failed", error));
  setTimeout(run, FIRST_CLEAN_UP_MS).unref();
  setInterval(run, CLEAN_UP_MS).unref();
}

async function cleanUp(services: Services): Promise<void> {
  const { sessions, approvals, previews, audit, jobs, threads, usage, locks } = services;
  const { consultations, cycles, setAside } = services;
  for (const part of [sessions, approvals, previews, audit, jobs, threads, usage, locks, consultations, cycles])
    part.prune();
  setAside.prune();
  await pruneHistory(services);
}

/** Ends this process's jobs with all their processes, then Codex, the language servers and the sandboxes. */
export async function shutDown({ jobs, codex, languageServers, sandbox, locks }: Services): Promise<void> {
  await jobs.shutDown();
  await codex.close();
  await languageServers.close();
  await sandbox.close();
  locks.close();
}

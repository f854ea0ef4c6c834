import { createInterface, type Interface } from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { asTrestleError } from "../base/errors.js";
import { visibleLines } from "../base/visible.js";
import type { Approval } from "../policy/approvals.js";
import { describeApproval, wholeDetail } from "../policy/display.js";
import { type Answering, answerRequest } from "../tools/answering.js";

const DETAIL_LINES = 150;
/** A key pressed this soon after a question appears was meant for something else. */
const READING_MS = 400;
const DECISIONS = { y: "approved", a: "always", n: "denied" } as const;

/** Puts each waiting approval, from any Trestle process, to the owner at this terminal. Returns on Ctrl-C or Ctrl-D. */
export async function watchTerminal(services: Answering): Promise<void> {
  const { approvals } = services;
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const closed = new AbortController();
  terminal.on("close", () => closed.abort());
  approvals.watch();
  while (!closed.signal.aborted) {
    const [approval] = approvals.pending();
    if (approval) await ask(terminal, services, approvals.get(approval.id), closed.signal);
    else await sleep(150);
  }
}

async function ask(terminal: Interface, services: Answering, approval: Approval, closed: AbortSignal): Promise<void> {
  const { id, rememberAs } = approval;
  const settled = new AbortController();
  services.approvals.waitFor(id, Number.POSITIVE_INFINITY, closed).finally(() => settled.abort());
  console.log(`\x07\n${describeApproval(approval, DETAIL_LINES)}`);
  await sleep(READING_MS);
  const choices = `[y]es, [n]o or no: REASON${rememberAs ? ", [a]lways in this project" : ""}${wholeDetail(approval) ? ", [v]iew all" : ""}`;
  try {
    for (;;) {
      terminal.write(null, { ctrl: true, name: "u" });
      const typed = await terminal.question(`Approve? ${choices}: `, { signal: settled.signal });
      const reason = /^\s*no?\s*[:,](.*)/i.exec(typed)?.[1];
      const key = reason === undefined ? /^\s*(y|n|a|v)(?:es|o|lways|iew)?\s*$/i.exec(typed)?.[1]?.toLowerCase() : "n";
      if (key === "v") console.log(describeApproval(approval));
      if (key !== "y" && key !== "n" && !(key === "a" && rememberAs)) continue;
      const { message } = await answerRequest(services, id, DECISIONS[key], "terminal", { reason });
      console.log(visibleLines(message));
      return;
    }
  } catch (error) {
    if (!closed.aborted)
      console.log(
        settled.signal.aborted ? `${id} was answered elsewhere, or has expired.` : asTrestleError(error).ownerMessage,
      );
  }
}

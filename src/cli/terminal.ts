import { createInterface, type Interface } from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { asTrestleError } from "../base/errors.js";
import type { Approval, Approvals } from "../policy/approvals.js";
import { describeApproval, wholeDetail } from "../policy/display.js";

const DETAIL_LINES = 150;
/** A key pressed this soon after a question appears was meant for something else. */
const READING_MS = 400;
const DECISIONS = { y: "approved", a: "always", n: "denied" } as const;

/** Puts each waiting approval, from any Trestle process, to the owner at this terminal. Returns on Ctrl-C or Ctrl-D. */
export async function watchTerminal(approvals: Approvals): Promise<void> {
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const closed = new AbortController();
  terminal.on("close", () => closed.abort());
  approvals.watch();
  while (!closed.signal.aborted) {
    const [approval] = approvals.pending();
    if (approval) await ask(terminal, approvals, approvals.get(approval.id), closed.signal);
    else await sleep(150);
  }
}

async function ask(terminal: Interface, approvals: Approvals, approval: Approval, closed: AbortSignal): Promise<void> {
  const { id, rememberAs } = approval;
  const settled = new AbortController();
  approvals.waitFor(id, Number.POSITIVE_INFINITY, closed).finally(() => settled.abort());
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
      approvals.answer(id, DECISIONS[key], "terminal", { reason });
      console.log(key === "n" ? "Denied." : "Approved.");
      return;
    }
  } catch (error) {
    if (!closed.aborted)
      console.log(
        settled.signal.aborted ? `${id} was answered elsewhere, or has expired.` : asTrestleError(error).ownerMessage,
      );
  }
}

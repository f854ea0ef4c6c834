// Any command can unset these variables, so this stops an agent's accident or shortcut, not one that means to cheat.

import type { Command } from "commander";
import { agentHost } from "../base/agent-host.js";
import { TrestleError } from "../base/errors.js";

/** For each command by which an agent could answer or widen its own request: whether this use of it would. */
const OWNER_ONLY: Record<string, (command: Command) => boolean> = {
  approve: () => true,
  authorize: () => true,
  answer: (command) => Boolean(command.opts().replace),
  set: (command) => Boolean(command.opts().replace),
  mode: ({ args }) => args[0] === "auto",
  // Whoever has the console's link can approve.
  console: (command) => !command.opts().signOut,
  phone: ({ args }) => args[0] === "pair" || args[0] === "confirm",
  setup: (command) => command.opts().mode === "auto" || ["card", "chat"].includes(command.opts().approvals),
};

/** Whether typed answers come from the owner. An agent can give its commands a terminal too. */
export function isOwnersTerminal(): boolean {
  return Boolean(process.stdin.isTTY) && !agentHost();
}

export function refuseInAgentShell(command: Command): void {
  const host = agentHost();
  if (!host || !OWNER_ONLY[command.name()]?.(command)) return;
  throw new TrestleError(
    "refused",
    `Only the owner can decide this, and this shell belongs to ${host}.`,
    "Ask the owner to do it in Trestle's console, or in a terminal of their own.",
  );
}

import type { Call } from "./tool.js";

/** What a model is to do about an approval that waits. One with a shell of its own is never told which command approves. */
export function howToAnswer(id: string, { settings, profile, door, showsCard, approvals }: Call): string {
  const resume = `resume_call {"approval_id":"${id}"}`;
  if (settings.approvals.fromChat) return `Ask the user. Only after they have said yes, call ${resume}.`;
  const origin = approvals.consoleOrigin;
  const link = origin && `${origin}/#approvals/${id}`;
  if (showsCard) return `Call ${resume}, which shows the user a card to answer on. They can also answer at ${link}`;
  if (profile !== "chat" || door === "cli")
    return `Only the owner can answer: ask them to, ${link ? `at ${link} or ` : ""}in Trestle. Then call ${resume}.`;
  const where = link ? `at ${link} or in Trestle's terminal` : "in Trestle's terminal";
  return `Tell the user to answer ${where}, or to run: trestle approve ${id}. Then call ${resume}.`;
}

import type { Call } from "./tool.js";

/** What a model is to do about an approval that waits. One with a shell of its own is never told which command approves. */
export function howToAnswer(
  id: string,
  { settings, profile, door }: Pick<Call, "settings" | "profile" | "door">,
): string {
  const resume = `resume_call {"approval_id":"${id}"}`;
  if (settings.approvals.fromChat) return `Ask the user. Only after they have said yes, call ${resume}.`;
  if (profile !== "chat" || door === "cli")
    return `Only the owner can answer: ask them to, in Trestle. Then call ${resume}.`;
  return `Tell the user to answer in Trestle's terminal, or to run: trestle approve ${id}. Then call ${resume}.`;
}

import { TrestleError } from "../base/errors.js";
import { firstLine } from "../base/wording.js";

/** The id in an address such as https://chatgpt.com/g/PROJECT/c/ID?model=pro, or the bare id. */
function idIn(conversation: string): string {
  return /\/c\/([^/?#\s]+)/.exec(conversation)?.[1] ?? conversation.trim();
}

/** A new chat has no id in its address, and then for a moment a temporary one, which cannot be opened again. */
function isPermanent(conversation: string): boolean {
  return !/^$|^WEB(?::|%3A)|^https?:\/\/(?:www\.)?chatgpt\.com(?:$|[/?#])/i.test(idIn(conversation));
}

/** The conversation to remember, given the one that is known and the one that an adapter now sees. */
export function sameConversation(known: string | undefined, seen: string | undefined): string | undefined {
  if (known === undefined) return seen !== undefined && isPermanent(seen) ? seen.trim() : undefined;
  if (seen === undefined || idIn(seen) === idIn(known)) return known;
  throw new TrestleError(
    "conflict",
    "The page shows another conversation than the one that the prompt went to.",
    "Open that one again, and send nothing here.",
  );
}

/** Only the adapter `browser` is told, since the agent that drives it may have lost its own notes. */
export function whereToReturn(adapter: { name: string }, conversation: string | undefined): string | undefined {
  return adapter.name === "browser" && conversation ? `The conversation: ${firstLine(conversation, 300)}` : undefined;
}

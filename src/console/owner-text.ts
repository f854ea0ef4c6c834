import { PROFILE_BY_NAME } from "../server/profiles.js";

const TOOLS = Object.values(PROFILE_BY_NAME).flatMap(({ tools }) => [...tools.keys()]);
/** A name with no underscore, such as `rollback`, is also a plain word. */
const SPEAKS_TO_MODEL = new RegExp(`\\b(?:the user|${TOOLS.filter((name) => name.includes("_")).join("|")})\\b`);

/**
 * For advice that was written once for both readers: an error's next step, or a report that an earlier release stored.
 * A line that names a tool or speaks of "the user" is for a model, and the owner cannot act on it.
 */
export function withoutAdviceForModels(advice: string): string {
  return advice
    .split("\n")
    .filter((line) => !SPEAKS_TO_MODEL.test(line))
    .join("\n");
}

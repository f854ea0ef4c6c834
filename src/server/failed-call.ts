import type { ErrorCode } from "../base/errors.js";

/** For a call that fails before it reaches the pipeline, or after it has left it. */
export function failedCall(error: ErrorCode, body: string) {
  return { content: [{ type: "text" as const, text: `error: ${error}\n\n${body}` }], isError: true };
}

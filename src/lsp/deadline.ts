import { TrestleError } from "../base/errors.js";

/** Aborts at the time `until`, with the error for a server that needs longer. */
export function deadline(until: number, language: string): AbortSignal {
  const controller = new AbortController();
  const cause = `The ${language} server has not finished reading the project.`;
  const busy = () => controller.abort(new TrestleError("busy", cause, "Send the call again in a moment."));
  setTimeout(busy, until - Date.now()).unref();
  return controller.signal;
}

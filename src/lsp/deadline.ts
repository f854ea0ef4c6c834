import { setMaxListeners } from "node:events";
import { TrestleError } from "../base/errors.js";

/** Rejects with the reason of the first signal that aborts. The work behind `promise` goes on. */
export function unlessAborted<T>(promise: Promise<T>, ...signals: AbortSignal[]): Promise<T> {
  let abort = () => {};
  return new Promise<T>((resolve, reject) => {
    abort = () => reject(signals.find(({ aborted }) => aborted)?.reason);
    setMaxListeners(0, ...signals);
    for (const signal of signals) signal.addEventListener("abort", abort);
    if (signals.some(({ aborted }) => aborted)) abort();
    promise.then(resolve, reject);
  }).finally(() => {
    for (const signal of signals) signal.removeEventListener("abort", abort);
  });
}

/** Aborts at the time `until`, with the error for a server that needs longer. */
export function deadline(until: number, language: string): AbortSignal {
  const controller = new AbortController();
  const cause = `The ${language} server has not finished reading the project.`;
  const busy = () => controller.abort(new TrestleError("busy", cause, "Send the call again in a moment."));
  setTimeout(busy, until - Date.now()).unref();
  return controller.signal;
}

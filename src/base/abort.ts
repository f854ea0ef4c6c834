import { setMaxListeners } from "node:events";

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

// The entry of the process that `ChildRunner` starts. It runs one task.

import { Worker } from "node:worker_threads";
import { asTrestleError, type ErrorCode, type NextStep } from "../base/errors.js";

const TASKS = {
  query: async () => (await import("./sqlite/query.js")).query,
  tables: async () => (await import("./sqlite/tables.js")).tables,
  change: async () => (await import("./sqlite/change.js")).change,
  jsonPage: async () => (await import("./json.js")).jsonPage,
  jsonShape: async () => (await import("./json.js")).jsonShape,
  pageText: async () => (await import("./web/page-text.js")).pageText,
  screenshot: async () => (await import("./screen/capture.js")).screenshot,
};

export type Tasks = { [Name in keyof typeof TASKS]: Awaited<ReturnType<(typeof TASKS)[Name]>> };
export type Message<Value> = "started" | { value: Value } | { code: ErrorCode; reason: string; next: NextStep };

const send = (message: Message<unknown>) => new Promise((resolve) => process.send?.(message, resolve));

process.once("message", async ({ task, input, timeoutMs }: { task: keyof Tasks; input: never; timeoutMs: number }) => {
  // If Trestle itself is killed, only another thread can end a task that never returns.
  const watchdog = `setTimeout(() => process.kill(process.pid, "SIGKILL"), ${timeoutMs + 3000})`;
  try {
    const run = await TASKS[task]();
    new Worker(watchdog, { eval: true }).unref();
    await send("started");
    await send({ value: await run(input) });
  } catch (thrown) {
    const { code, reason, advice, ownerNext } = asTrestleError(thrown);
    await send({ code, reason, next: { model: advice, owner: ownerNext } });
  }
});

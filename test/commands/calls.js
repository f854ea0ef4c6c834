import { randomUUID } from "node:crypto";
import { chmodSync } from "node:fs";

/** For `expect.poll`, on a machine that may be busy. */
export const PATIENTLY = { timeout: 30_000, interval: 100 };

/** The arguments of `run_command` for a line whose words hold no spaces. */
export function words(line, more) {
  const [command, ...args] = line.split(" ");
  return { command, args, ...more };
}

/** Saves a shell script in the project, and returns the arguments that run it as an ordinary command. */
export function script(project, source, more) {
  const name = `script-${randomUUID()}`;
  project.write({ [name]: `#!/bin/sh\n${source}\n` });
  chmodSync(project.path(name), 0o755);
  return { command: `./${name}`, ...more };
}

/** Starts a background command, and returns its job's id once it has printed "ready". */
export async function startUntilReady(chat, args) {
  const { job_id } = (await chat.ok("run_command", { ...args, wait_sec: 0 })).fields;
  for (;;) {
    const { text, fields } = await chat.ok("job_status", { job_id, wait_sec: 0.1 });
    if (/^ready$/m.test(text)) return job_id;
    if (fields.status !== "running") throw new Error(text);
  }
}

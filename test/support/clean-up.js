// node clean-up.js FOLDER: when its input closes, which it does however the test run ends, this ends the run's
// processes and removes its folder.
import { once } from "node:events";
import { rmSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { processTable } from "./processes.js";

const [folder] = process.argv.slice(2);
await once(process.stdin.resume(), "close");

// Only what the run started has its home or its temp folder there. Trestle's detached servers do too.
const marks = [` HOME=${folder}`, ` TMPDIR=${folder}`];
const leftOver = () =>
  processTable({ environment: true }).filter(({ command }) => marks.some((mark) => command.includes(mark)));

// A process may start another before it is killed, so this looks again until none is left.
for (let round = 0, found = leftOver(); found.length > 0 && round < 50; round++, found = leftOver()) {
  for (const { pid } of found) {
    try {
      process.kill(pid, "SIGKILL");
    } catch {
      // It has ended by itself.
    }
  }
  await setTimeout(20);
}
rmSync(folder, { recursive: true, force: true, maxRetries: 3 });

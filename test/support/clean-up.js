// node clean-up.js FOLDER: when its input closes, which it does however the test run ends, this ends the run's
// processes and removes its folder.
import { once } from "node:events";
import { rmSync } from "node:fs";
import { endProcessesOf } from "./processes.js";

const [folder] = process.argv.slice(2);
await once(process.stdin.resume(), "close");
await endProcessesOf(folder);
rmSync(folder, { recursive: true, force: true, maxRetries: 3 });

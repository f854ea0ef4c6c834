// Puts the built Trestle under long or hostile load. `npm run soak -- NAME... --scale 0.1` picks trials and shortens them.

import { parseArgs } from "node:util";
import { tabulate } from "../bench/table.mjs";
import { calls } from "./calls.mjs";
import { faults } from "./faults.mjs";
import { growth } from "./growth.mjs";
import { kills } from "./kills.mjs";
import { sharing } from "./sharing.mjs";

const { values, positionals } = parseArgs({
  options: { scale: { type: "string", default: "1" } },
  allowPositionals: true,
});
const scale = Number(values.scale);
if (!(scale > 0 && scale <= 10)) throw new Error("--scale takes a number above 0 and up to 10, such as 0.1.");
if (process.platform !== "linux") throw new Error("The soak needs Linux: it reads /proc and mounts file systems.");

await tabulate({ calls, kills, sharing, faults, growth }, positionals, { scale });

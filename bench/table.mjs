import { cpus } from "node:os";
import { createWorld } from "../test/support/world.js";

/**
 * Runs the parts that are named, or all, each in a world of its own, and prints the rows that they yield. A row that
 * misses its target fails the process, and its `faults` say why.
 */
export async function tabulate(parts, names, options) {
  const unknown = names.find((name) => !(name in parts));
  if (unknown) throw new Error(`There is no part ${unknown}. Choose from: ${Object.keys(parts).join(", ")}`);

  console.log(`Node ${process.version}, ${process.platform}, ${cpus().length} cores of ${cpus()[0].model}\n`);
  console.log("| Measure | Trestle | Beside | Target | Met |\n| --- | --- | --- | --- | --- |");
  for (const name of names.length > 0 ? names : Object.keys(parts)) {
    const world = await createWorld();
    try {
      for await (const { measure, ours, beside = "", target, met, faults = [] } of parts[name](world, options)) {
        const verdict = met ? "yes" : "NO";
        console.log(`| ${measure} | ${ours} | ${beside} | ${target ?? ""} | ${target ? verdict : ""} |`);
        for (const fault of faults) console.error(fault.replace(/^/gm, "    "));
        if (target && !met) process.exitCode = 1;
      }
    } finally {
      await world.close();
    }
  }
}

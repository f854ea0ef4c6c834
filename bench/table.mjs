import { cpus } from "node:os";
import { createWorld } from "../test/support/world.js";

const printRow = (cells) => console.log(`| ${cells.join(" | ")} |`);

/** A row has `beside` and perhaps a target, or `peers`, with a figure under each one's name. */
function cellsOf({ measure, ours, beside = "", peers, target = "", met }) {
  const rest = peers ?? { Beside: beside, Target: target && !met ? `${target}, **missed**` : target };
  return { Measure: measure, Trestle: ours, ...rest };
}

/**
 * Runs the parts that are named, or all, each in a world of its own, and prints the rows that they yield as Markdown
 * tables. A row that misses its target fails the process, and its `faults` say why. All else goes to standard error.
 */
export async function tabulate(parts, names, options) {
  const unknown = names.find((name) => !(name in parts));
  if (unknown) throw new Error(`There is no part ${unknown}. Choose from: ${Object.keys(parts).join(", ")}`);

  console.log(
    `Measured on ${cpus().length} cores of ${cpus()[0].model}, ${process.platform}, Node.js ${process.versions.node}.`,
  );
  let heads = [];
  const took = [];
  for (const name of names.length > 0 ? names : Object.keys(parts)) {
    const [world, startedAt] = [await createWorld(), Date.now()];
    try {
      for await (const row of parts[name](world, options)) {
        const cells = cellsOf(row);
        if (String(heads) !== String(Object.keys(cells))) {
          heads = Object.keys(cells);
          console.log();
          for (const line of [heads, heads.map(() => "---")]) printRow(line);
        }
        printRow(Object.values(cells));
        for (const fault of row.faults ?? []) console.error(fault.replace(/^/gm, "    "));
        if (row.target && !row.met) process.exitCode = 1;
      }
    } catch (error) {
      // The other parts' figures are still worth having.
      console.error(`Part ${name} failed:`, error);
      process.exitCode = 1;
    } finally {
      await world.close();
    }
    took.push(`${name} ${Math.round((Date.now() - startedAt) / 1000)} s`);
  }
  console.error(`\nTook: ${took.join(", ")}`);
}

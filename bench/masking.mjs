import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { importSource } from "../scripts/import-source.mjs";
import { median, timed } from "./timing.mjs";

const RESULT_LENGTH = 28_000;
/** A line with a whole signed token, or with a sample token from secretlint's comments, is rightly masked. */
const REAL_SHAPE = /eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+|\bshp(?:ss|at|ca|pa)_\w{32}/;

/** The corpus is the source, data and documentation of every installed package, each file masked as a read would. */
export async function* masking() {
  const { Masker } = await importSource("src/policy/masker.ts");
  const envValues = Array.from({ length: 20 }, (_, index) => `made-up-value-${index}-Zq3xV9`);
  const paths = readdirSync("node_modules", { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && /\.(?:[cm]?[jt]sx?|json|md|ya?ml|toml|ini|xml|sh|py)$/.test(entry.name))
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((path) => !path.includes(".cache"));

  const times = [];
  const changed = [];
  let lineCount = 0;
  for (const path of paths) {
    const text = readFileSync(path, "utf8");
    const masked = new Masker().maskFile(path, text).text.split("\n");
    lineCount += masked.length;
    changed.push(...text.split("\n").filter((line, index) => line !== masked[index]));
    if (text.length < RESULT_LENGTH) continue;
    times.push(await timed(() => new Masker(envValues).mask(text.slice(0, RESULT_LENGTH))));
  }

  const ordinary = changed.filter((line) => !REAL_SHAPE.test(line));
  yield {
    measure: "Masking a full result",
    ours: `${median(times).toFixed(2)} ms`,
    target: "3 ms",
    met: median(times) <= 3,
  };
  yield {
    measure: `Lines wrongly masked, of ${lineCount.toLocaleString("en")} in \`node_modules\``,
    ours: String(ordinary.length),
    target: "0",
    met: ordinary.length === 0,
  };
}

// The licence notices of every package that has code in a bundle.
import { readdirSync, readFileSync } from "node:fs";

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;
/** The MCP SDK is itself a bundle, and opens the code of each package inside it with such a comment. */
const INLINED_PACKAGE = /^\/\/#region \S*(node_modules\/(?:@[^/]+\/)?[^/.][^/]*)\//gm;
const NOTICE_FILE = /^(?:licen[cs]e|copying|notice|third.party)/i;
/** These let a bundle be passed on under the MIT licence, with a notice. Another one needs a decision. */
const PERMISSIVE = ["0BSD", "MIT", "ISC", "BSD-2-Clause", "BSD-3-Clause", "Apache-2.0"];

export function notices(files) {
  const bundled = files.filter((path) => PACKAGE_FOLDER.test(path));
  const folders = bundled.flatMap((path) => [
    PACKAGE_FOLDER.exec(path)[0],
    ...Array.from(readFileSync(path, "utf8").matchAll(INLINED_PACKAGE), ([, folder]) => folder),
  ]);
  const sections = new Set([...new Set(folders)].map(notice).sort());
  const opening = "Trestle's server, console and card contain code from the packages below.";
  return `${[opening, ...sections].join(`\n\n${"=".repeat(80)}\n`)}\n`;
}

function notice(folder) {
  const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  if (!PERMISSIVE.includes(license)) throw new Error(`${name} would be bundled, but its licence is ${license}.`);
  const texts = readdirSync(folder)
    .filter((file) => NOTICE_FILE.test(file))
    .sort()
    .map((file) => readFileSync(`${folder}/${file}`, "utf8").replaceAll("\r\n", "\n").trim());
  const withoutText = `It names this licence and ships no notice. The terms: https://spdx.org/licenses/${license}.html`;
  return [`${name} (${license})`, ...(texts.length > 0 ? texts : [withoutText])].join("\n\n");
}

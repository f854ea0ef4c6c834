import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Other names under which a program is installed. */
const ALSO_CALLED = { chromium: ["chromium-browser", "google-chrome"] };

/** The full path of a program on PATH, if it is there. */
export function findProgram(name) {
  // Debian leaves the folder of sshd off an ordinary user's PATH.
  const folders = [...process.env.PATH.split(delimiter), ...(name === "sshd" ? ["/usr/sbin"] : [])];
  const files = [name, ...(ALSO_CALLED[name] ?? []), `${name}.exe`];
  return folders.flatMap((folder) => files.map((file) => join(folder, file))).find(existsSync);
}

/** For `test.skipIf(lacks("cargo"))`: whether any of these programs is missing. It prints the names of those that are. */
export function lacks(...programs) {
  const missing = programs.filter((name) => !findProgram(name));
  if (missing.length > 0) console.warn(`Some tests are skipped. Not on PATH: ${missing.join(", ")}.`);
  return missing.length > 0;
}

/** The `wrapper` of `world.stdio` under which file permissions bind root as they bind anyone else. */
export const UNPRIVILEGED =
  process.getuid?.() === 0 ? ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] : [];

import { statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { askUser, TrestleError } from "../base/errors.js";
import { realPath } from "../base/paths.js";
import { findProgram, isExecutable } from "../base/programs.js";
import { readTextIfPossible } from "../base/text.js";
import { entriesOf } from "../sandbox/toolchains.js";

const NAMES = [
  "chromium",
  "chromium-browser",
  "google-chrome",
  "google-chrome-stable",
  "microsoft-edge",
  "brave-browser",
];
const IN_PLAYWRIGHT = ["chrome-headless-shell", "headless_shell", "chrome"];

export interface Browser {
  executable: string;
  /** What the sandbox must show besides the programs on PATH. */
  readable: string[];
}

/** A Chromium on the owner's PATH, or else the newest that Playwright has downloaded. */
export function findBrowser(pathFolders: readonly string[], env: NodeJS.ProcessEnv): Browser {
  const installed = NAMES.flatMap((name) => findProgram(name, pathFolders) ?? []).find((path) => !isSnap(path));
  if (installed) return { executable: realPath(installed), readable: [] };
  const cache = env.PLAYWRIGHT_BROWSERS_PATH ?? join(env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "ms-playwright");
  const inside = (folder: string) => entriesOf(folder).map(({ name }) => join(folder, name));
  const revision = (folder: string) => Number(/^chromium\w*-(\d+)$/.exec(basename(folder))?.[1] ?? 0);
  const downloaded = inside(cache)
    .filter(revision)
    .sort((a, b) => revision(b) - revision(a))
    .flatMap(inside)
    .flatMap((folder) => IN_PLAYWRIGHT.map((name) => join(folder, name)))
    .find(isExecutable);
  if (downloaded) return { executable: realPath(downloaded), readable: [dirname(realPath(downloaded))] };
  throw new TrestleError(
    "not_found",
    "No Chromium, Chrome, Edge or Brave is on PATH or among Playwright's browsers. One from Snap cannot run in the sandbox.",
    askUser(
      "run `npx playwright install --with-deps chromium` in a terminal, or to install the system's chromium package.",
    ),
  );
}

/** Ubuntu's chromium-browser is a short script that starts the Snap. */
function isSnap(path: string): boolean {
  const isScript = statSync(path).size < 20_000;
  return basename(realPath(path)) === "snap" || (isScript && Boolean(readTextIfPossible(path)?.includes("/snap/bin/")));
}

import { join } from "node:path";
import { writeWhole } from "../base/files.js";
import type { Home } from "../base/home.js";
import { digest } from "../base/ids.js";
import { entryAt } from "../base/paths.js";
import { readGuardText } from "../base/text.js";

/** The files of a project that are private on account of each link or folder. */
type ByLink = Record<string, string[]>;

/** No mount can keep a command from deleting a symbolic link, so what one makes private stays so while it exists. */
export class PrivateLinks {
  constructor(private readonly home: Home) {}

  /** Records the links that the project has now, and returns the files of these and of all earlier ones. */
  update(root: string, present: ByLink): string[] {
    const file = this.home.path("store", `private-links-${digest(root).slice(0, 16)}.json`);
    const stored = readGuardText(file) ?? "{}";
    const all: ByLink = { ...JSON.parse(stored), ...present };
    const kept = Object.entries(all).filter(([, paths]) => paths.some((path) => entryAt(join(root, path))));
    const text = JSON.stringify(Object.fromEntries(kept));
    if (text !== stored) writeWhole(file, text);
    return kept.flatMap(([, paths]) => paths);
  }
}

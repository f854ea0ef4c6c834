import { join, sep } from "node:path";
import { TrestleError } from "../base/errors.js";
import { entryAt } from "../base/paths.js";
import { type Git, records } from "./git.js";

/** Content filters that take no code from the work tree. Any other might, so it is off while Trestle only reads. */
const KNOWN_FILTER = /^"?(?:\/[\w/.@-]*\/)?git-(?:lfs|crypt)"? [\w %-]+$/;
const SETTINGS = "^(filter\\..*\\.(clean|smudge|process)|include(if\\..*)?\\.path)$";
const REREAD_MS = 60_000;

/** Finds the content filters to switch off in a repository. Git has no one switch for all of them. */
export class Filters {
  private readonly known = new Map<string, { stamp: string; names: string[] }>();

  constructor(private readonly git: Git) {}

  async unsafeIn(top: string, gitFolder: string): Promise<string[]> {
    // The owner's global settings are read again each minute, the repository's own as soon as they change.
    const stamp = [gitFolder, entryAt(join(gitFolder, "config"))?.ctimeMs, Math.floor(Date.now() / REREAD_MS)].join();
    const known = this.known.get(top);
    if (known?.stamp === stamp) return known.names;

    const query = ["config", "-z", "--show-scope", "--get-regexp", SETTINGS];
    const fields = records(await this.git.run(top, query, { alsoFine: [1] }));
    const settings = fields.flatMap((field, index) => {
      const [key = "", ...value] = field.split("\n");
      return index % 2 === 1 ? { scope: fields[index - 1], key, value: value.join("\n") } : [];
    });
    // Such settings may come from a file that a model can write: they are never remembered, nor taken at their word.
    const exposed =
      !gitFolder.split(sep).includes(".git") ||
      settings.some(({ scope, key }) => key.startsWith("include") && scope !== "global" && scope !== "system");
    const unsafe = settings.filter(
      ({ key, value }) => key.startsWith("filter") && (exposed || !KNOWN_FILTER.test(value)),
    );
    const names = [...new Set(unsafe.map(({ key }) => key.slice("filter.".length, key.lastIndexOf("."))))];
    const unreachable = names.find((name) => /[=\uFFFD]/.test(name));
    if (unreachable !== undefined) {
      const cause = `Git's filter "${unreachable}" cannot be switched off under that name, so git is not run here.`;
      throw new TrestleError("refused", cause, "Ask the user to rename or remove it.");
    }
    if (!exposed) this.known.set(top, { stamp, names });
    return names;
  }
}

import { sep } from "node:path";
import { askUser, TrestleError } from "../base/errors.js";
import { type GitConfig, isInclude } from "./config.js";

/** Content filters that take no code from the work tree. Any other might, so it is off while Trestle only reads. */
const KNOWN_FILTER = /^"?(?:\/[\w/.@-]*\/)?git-(?:lfs|crypt)"? [\w %-]+$/;

/** The content filters to switch off in a repository. Git has no one switch for all of them. */
export function unsafeFilters({ settings }: GitConfig, gitFolder: string): string[] {
  // Such settings may come from a file in the work tree, so they are not taken at their word.
  const exposed =
    !gitFolder.split(sep).includes(".git") ||
    settings.some((setting) => isInclude(setting) && setting.scope !== "global" && setting.scope !== "system");
  const unsafe = settings.filter(
    ({ key, value }) => /^filter\..*\.(?:clean|smudge|process)$/s.test(key) && (exposed || !KNOWN_FILTER.test(value)),
  );
  const names = [...new Set(unsafe.map(({ key }) => key.slice("filter.".length, key.lastIndexOf("."))))];
  return names.map((name) => switchable("filter", name));
}

/** `name`, if `git -c` can spell it. */
export function switchable(kind: "filter" | "hook" | "merge driver", name: string): string {
  if (!/[=\uFFFD]/.test(name)) return name;
  const cause = `Git's ${kind} "${name}" cannot be switched off under that name, so git is not run here.`;
  throw new TrestleError("refused", cause, askUser("rename or remove it."));
}

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { entryAt } from "../base/paths.js";
import { readTextIfPossible, splitLines } from "../base/text.js";

/** The lines of a repository's settings, as `git init` and `git clone` write them, that can run nothing. */
const PLAIN_GIT_SETTING = new RegExp(
  `^\\s*(?:${[
    '\\[(?:core|user|extensions|commit|tag|init|gc|remote "[^"]*"|branch "[^"]*")\\]',
    "(?:repositoryformatversion|objectformat|refstorage|filemode|bare|logallrefupdates|ignorecase|precomposeunicode) = .*",
    "(?:symlinks|autocrlf|name|email|fetch|remote|merge|tagopt|defaultbranch|auto) = .*",
    "gpgsign = false|url = (?!\\w+::).*",
  ].join("|")})?$`,
  "i",
);

/**
 * Cloning, `cargo new` and test suites make repositories. One may stay if it has no hook and no unusual setting, and
 * borrows nothing, since Trestle's own git would show what it borrows from another project.
 */
export function isPlainRepository(gitFolder: string): boolean {
  if (!entryAt(gitFolder)?.isDirectory() || mayHoldLink(gitFolder)) return false;
  if (["commondir", "objects/info/alternates"].some((name) => existsSync(join(gitFolder, name)))) return false;
  const hooks = existsSync(join(gitFolder, "hooks")) ? readdirSync(join(gitFolder, "hooks")) : [];
  const config = existsSync(join(gitFolder, "config")) ? readTextIfPossible(join(gitFolder, "config")) : "";
  return (
    config !== undefined &&
    hooks.every((name) => name.endsWith(".sample")) &&
    splitLines(config).every((line) => PLAIN_GIT_SETTING.test(line))
  );
}

function mayHoldLink(folder: string): boolean {
  try {
    return readdirSync(folder, { withFileTypes: true }).some(
      (entry) => entry.isSymbolicLink() || (entry.isDirectory() && mayHoldLink(join(folder, entry.name))),
    );
  } catch {
    return true;
  }
}

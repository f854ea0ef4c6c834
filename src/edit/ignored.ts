import { join, posix } from "node:path";
import ignore, { type Ignore } from "ignore";
import { foldersOver } from "../base/paths.js";
import { readTextIfPossible } from "../base/text.js";
import type { Project } from "../policy/project.js";
import type { FileChange } from "./file-change.js";

/** Tests paths against the project's `.gitignore` files as they are on one side of a batch, written or not. */
export function ignoredTest({ root }: Project, changes: readonly FileChange[], side: "before" | "after") {
  const byFolder = new Map<string, Ignore>();
  const rulesOf = (folder: string) => {
    const name = posix.join(folder, ".gitignore");
    const change = changes.find(({ path }) => path.relative === name);
    const text = change ? change[side]?.bytes.toString() : readTextIfPossible(join(root, name));
    const rules = ignore({ ignoreCase: false, allowRelativePaths: true }).add(text ?? "");
    byFolder.set(folder, rules);
    return rules;
  };
  return (path: string) =>
    [".", ...foldersOver(path)].some((folder) =>
      (byFolder.get(folder) ?? rulesOf(folder)).ignores(posix.relative(folder, path)),
    );
}

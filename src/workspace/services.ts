import { Previews } from "../base/previews.js";
import type { Store } from "../base/store.js";
import { Reads } from "../edit/reads.js";
import type { Repositories } from "../git/repositories.js";
import type { Syntax } from "../syntax/syntax.js";
import { CodeFinder } from "./find/finder.js";
import { Ripgrep } from "./ripgrep.js";

/** The services that read and search a project's text. */
export function textServices({
  store,
  repositories,
  syntax,
}: {
  store: Store;
  repositories: Repositories;
  syntax: Syntax;
}) {
  const ripgrep = new Ripgrep(repositories);
  const codeFinder = new CodeFinder(ripgrep, repositories, syntax);
  return { previews: new Previews(store), reads: new Reads(store), ripgrep, codeFinder };
}

import { Previews } from "../base/previews.js";
import type { Store } from "../base/store.js";
import { Reads } from "../edit/reads.js";
import type { Repositories } from "../git/repositories.js";
import { Ripgrep } from "./ripgrep.js";

/** The services that read and search a project's text. */
export function textServices({ store, repositories }: { store: Store; repositories: Repositories }) {
  return { previews: new Previews(store), reads: new Reads(store), ripgrep: new Ripgrep(repositories) };
}

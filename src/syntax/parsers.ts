import { createRequire } from "node:module";
import { setFlagsFromString } from "node:v8";
import type * as TreeSitter from "@vscode/tree-sitter-wasm";

// Error recovery is quadratic on some input. Ordinary code takes a small part of this allowance.
const BASE_MS = 2000;
const MS_PER_CHARACTER = 0.005;

interface Runtime {
  library: typeof TreeSitter;
  grammars: Map<string, TreeSitter.Language>;
  /** A file's definitions and its uses are asked for one after the other. */
  latest?: { grammar: string; text: string; tree: TreeSitter.Tree };
}

export class Parsers {
  private runtime: Runtime | undefined;
  // Grammars link into one WebAssembly memory, which is not safe to do for two at once.
  private queue: Promise<unknown> = Promise.resolve();

  /** No node may outlive `use`. Undefined if the parser gave up. */
  read<T>(grammar: string, text: string, use: (root: TreeSitter.Node) => T): Promise<T | undefined> {
    const result = this.queue.then(() => this.parse(grammar, text, use));
    this.queue = result.catch(() => undefined);
    return result;
  }

  private async parse<T>(grammar: string, text: string, use: (root: TreeSitter.Node) => T): Promise<T | undefined> {
    this.runtime ??= await startRuntime();
    const { latest } = this.runtime;
    if (latest?.grammar === grammar && latest.text === text) return use(latest.tree.rootNode);
    latest?.tree.delete();
    this.runtime.latest = undefined;
    const language = await loadGrammar(this.runtime, grammar);
    const parser = new this.runtime.library.Parser().setLanguage(language);
    const deadline = performance.now() + BASE_MS + text.length * MS_PER_CHARACTER;
    let tree: TreeSitter.Tree | null;
    try {
      tree = parser.parse(text, null, { progressCallback: () => performance.now() > deadline });
      parser.delete();
    } catch {
      // Extreme nesting can trap inside the parser, and its memory is unusable from then on.
      this.runtime = undefined;
      return undefined;
    }
    if (!tree) return undefined;
    this.runtime.latest = { grammar, text, tree };
    return use(tree.rootNode);
  }
}

async function startRuntime(): Promise<Runtime> {
  // V8 would spend seconds and 50 MB on optimizing the grammars, which pays off only after hundreds of files.
  setFlagsFromString("--no-wasm-dynamic-tiering");
  setFlagsFromString("--no-wasm-tier-up");
  const load = createRequire(import.meta.url);
  const library: typeof TreeSitter = load("@vscode/tree-sitter-wasm");
  // The library keeps its WebAssembly instance in a global that a second `init` can overwrite, so take a private copy.
  delete load.cache[load.resolve("@vscode/tree-sitter-wasm")];
  await library.Parser.init();
  return { library, grammars: new Map() };
}

async function loadGrammar({ library, grammars }: Runtime, name: string): Promise<TreeSitter.Language> {
  const loaded = grammars.get(name);
  if (loaded) return loaded;
  const file = createRequire(import.meta.url).resolve(`@vscode/tree-sitter-wasm/wasm/tree-sitter-${name}.wasm`);
  const language = await library.Language.load(file);
  grammars.set(name, language);
  return language;
}

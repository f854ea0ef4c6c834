import type { Node } from "@vscode/tree-sitter-wasm";
import { visit } from "jsonc-parser";
import { firstLine, innermost, lastLine } from "./nodes.js";

export function firstBrokenLine(root: Node): number | undefined {
  if (!root.hasError) return undefined;
  const culprit = innermost(root, (node) => node.children.find(node.isError ? isLeftOver : (child) => child?.hasError));
  // A missing token that the grammar hides, such as a statement's terminator, has no node of its own.
  return culprit.isError || culprit.childCount === 0 ? firstLine(culprit) : lastLine(culprit);
}

// An error node can span the whole file. The constructs that were complete come first, then the loose tokens.
function isLeftOver(node: Node | null): boolean {
  return node !== null && (node.hasError || (node.childCount === 0 && !node.isExtra));
}

/** The brackets of the code, without those in strings and comments, or those that the parser has made up. */
export function bracketTokens(root: Node): string {
  const cursor = root.walk();
  let tokens = "";
  for (let more = true; more; ) {
    if (cursor.gotoFirstChild()) continue;
    if (!cursor.nodeIsNamed && !cursor.nodeIsMissing) tokens += cursor.nodeType.replace(/[^()[\]{}]/g, "");
    while (more && !cursor.gotoNextSibling()) more = cursor.gotoParent();
  }
  cursor.delete();
  return tokens;
}

/** How many more opening than closing brackets `text` has. */
export function excess(text: string, [opening = "", closing = ""]: Iterable<string>): number {
  return text.split(opening).length - text.split(closing).length;
}

export function isJson(path: string): boolean {
  return /\.jsonc?$/i.test(path);
}

export function firstJsonErrorLine(path: string, text: string): number | undefined {
  const strict = /(?:^|[\\/])package\.json$/.test(path);
  let first: number | undefined;
  const onError = (_code: number, _offset: number, _length: number, row: number) => {
    first ??= row + 1;
  };
  try {
    visit(
      text.trimEnd(),
      { onError },
      { disallowComments: strict, allowTrailingComma: !strict, allowEmptyContent: !strict },
    );
  } catch (error) {
    // jsonc-parser recurses, so it cannot judge what lies beyond some thousands of levels.
    if (!(error instanceof RangeError)) throw error;
  }
  return first;
}

import type { Node, TreeCursor } from "@vscode/tree-sitter-wasm";
import type { Language } from "./languages/language.js";

export function linesWithIdentifier(root: Node, text: string, name: string, language: Language): number[] {
  const lines = new Set<number>();
  const cursor = root.walk();
  try {
    let hit = text.indexOf(name);
    while (hit !== -1) {
      const { startIndex, endIndex } = cursor;
      if (hit < startIndex) {
        hit = text.indexOf(name, startIndex);
        continue;
      }
      if (hit + name.length <= endIndex) {
        const isName = endIndex - startIndex === name.length && language.identifiers.test(cursor.nodeType);
        if (isName) lines.add(cursor.startPosition.row + 1);
        else if (cursor.nodeType === language.macroBody) {
          for (const row of rowsInMacro(text.slice(startIndex, endIndex), name)) {
            lines.add(cursor.startPosition.row + row + 1);
          }
        } else if (cursor.gotoFirstChild()) continue;
      }
      if (!leaveSubtree(cursor)) break;
    }
  } finally {
    cursor.delete();
  }
  return [...lines];
}

function leaveSubtree(cursor: TreeCursor): boolean {
  while (!cursor.gotoNextSibling()) if (!cursor.gotoParent()) return false;
  return true;
}

function rowsInMacro(body: string, name: string): number[] {
  const tokens = /"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|\/\/.*|[\p{L}\p{N}_]+/gu;
  return body.split("\n").flatMap((line, row) => (line.match(tokens)?.includes(name) ? [row] : []));
}

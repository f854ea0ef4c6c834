import type { Node, TreeCursor } from "@vscode/tree-sitter-wasm";
import type { Language } from "./languages/language.js";

/** Both count from 0, and `character` in UTF-16 units. */
export interface Position {
  line: number;
  character: number;
}

export function placesOfIdentifier(root: Node, text: string, name: string, language: Language): Position[] {
  const places: Position[] = [];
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
        const { row, column } = cursor.startPosition;
        if (isName) places.push({ line: row, character: column });
        else if (cursor.nodeType === language.macroBody) {
          for (const { line, character } of placesInMacro(text.slice(startIndex, endIndex), name)) {
            places.push({ line: row + line, character: character + (line === 0 ? column : 0) });
          }
        } else if (cursor.gotoFirstChild()) continue;
      }
      if (!leaveSubtree(cursor)) break;
    }
  } finally {
    cursor.delete();
  }
  return places;
}

function leaveSubtree(cursor: TreeCursor): boolean {
  while (!cursor.gotoNextSibling()) if (!cursor.gotoParent()) return false;
  return true;
}

function placesInMacro(body: string, name: string): Position[] {
  const tokens = /"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|\/\/.*|[\p{L}\p{N}_]+/gu;
  return body
    .split("\n")
    .flatMap((text, line) =>
      [...text.matchAll(tokens)].flatMap((token) => (token[0] === name ? { line, character: token.index } : [])),
    );
}

import type { Node } from "@vscode/tree-sitter-wasm";

export function field(node: Node | null | undefined, name: string): Node | undefined {
  return node?.childForFieldName(name) ?? undefined;
}

export function fields(node: Node, name: string): Node[] {
  return node.childrenForFieldName(name).filter((child): child is Node => child?.isNamed === true);
}

/** The named children, or only those of the given types. */
export function children(node: Node | undefined, ...types: string[]): Node[] {
  const all = node?.namedChildren.filter((child) => child !== null) ?? [];
  return types.length === 0 ? all : all.filter((child) => types.includes(child.type));
}

/** Follows `inner` for as long as it leads somewhere. */
export function innermost(node: Node, inner: (node: Node) => Node | null | undefined): Node {
  let current = node;
  for (let next = inner(current); next; next = inner(current)) current = next;
  return current;
}

export function firstLine(node: Node): number {
  return node.startPosition.row + 1;
}

export function lastLine(node: Node): number {
  const { row, column } = node.endPosition;
  // Directives and some comments own their line break.
  return Math.max(firstLine(node), column === 0 ? row : row + 1);
}

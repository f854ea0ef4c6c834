import type { Node } from "@vscode/tree-sitter-wasm";
import { field } from "../nodes.js";

export interface Declared {
  kind: string;
  name: string;
  /** The node that spells the name. */
  at: Node;
  /** A qualifier that nesting does not supply, such as a Go receiver. */
  owner?: string;
  /** The signature stops before this node. */
  body?: Node;
  /** Without a body, the signature stops after the first line of this node. */
  value?: Node;
  /** Its children are searched for nested definitions. */
  members?: Node;
  /** For one of several declarations in a statement: its own range, and the keyword they share. */
  extent?: Node;
  prefix?: string;
  /** Ends the signature, where the name stands after the body. */
  suffix?: string;
  /** A namespace without braces: the definitions that follow belong to it. */
  opens?: boolean;
}

interface Place {
  /** The kind of the enclosing definition. */
  within: string | undefined;
  /** The node with its wrappers. */
  outer: Node;
}

export type Rule = (node: Node, place: Place) => Declared[];

/** Every string here but `grammar` is a node type. What no entry mentions is not searched for definitions. */
export interface Language {
  grammar: string;
  rules: Record<string, Rule>;
  /** Searched as if their children stood in their place. */
  containers: string[];
  /** Containers that count as part of the definition they contain, such as `export`. */
  wrappers?: string[];
  /** The nodes to search in place of one that is a container only in some shapes. */
  unwrap?: (node: Node) => Node[];
  /** Comments, decorators and attributes. */
  remarks: string[];
  identifiers: RegExp;
  /** Code that the grammar leaves as one unparsed token. */
  macroBody?: string;
  /** Hides what would derail the grammar, without moving any line. */
  prepare?: (text: string) => string;
}

export function declare(kind: string, at: Node | null | undefined, details: Partial<Declared> = {}): Declared[] {
  return at ? [{ kind, name: at.text, at, ...details }] : [];
}

export function leaf(kind: string): Rule {
  return (node) => declare(kind, field(node, "name"), { body: field(node, "body"), value: field(node, "value") });
}

export function scope(kind: string): Rule {
  return (node) => declare(kind, field(node, "name"), { body: field(node, "body"), members: field(node, "body") });
}

export const namespace: Rule = (node) => {
  const at = field(node, "name");
  const body = field(node, "body");
  return declare("namespace", at, { name: at?.text.replace(/::|\\/g, "."), body, members: body, opens: !body });
};

export function callableKind(within: string | undefined): string {
  return ["class", "struct", "union", "impl", "trait", "object"].includes(within ?? "") ? "method" : "function";
}

export const callable: Rule = (node, place) => leaf(callableKind(place.within))(node, place);

export function isLocal(within: string | undefined): boolean {
  return within === "function" || within === "method" || within === "test";
}

/** For languages that mark a constant only by writing it in capitals. */
export function valueKind(name: string): string {
  return /^_*\p{Lu}[\p{Lu}\d_]*$/u.test(name) ? "constant" : "variable";
}

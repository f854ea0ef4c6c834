import { clip } from "../base/wording.js";

export interface Definition {
  name: string;
  /** "Class.method", with dots in every language. */
  qualifiedName: string;
  kind: string;
  /** One line, without the body. */
  signature: string;
  depth: number;
  /** Lines count from 1. The start takes in the doc comment directly above, decorators and `export`. */
  startLine: number;
  nameLine: number;
  endLine: number;
}

const SIGNATURE_LENGTH = 120;

export function oneLine(text: string): string {
  return clip(text.replace(/\s+/g, " ").trim(), SIGNATURE_LENGTH);
}

/** A name without the backticks and the empty brackets that prose puts around it. */
export function bareName(symbol: string): string {
  return symbol
    .trim()
    .replace(/^`(\S+)`$/, "$1")
    .replace(/^(\S+)(?<!\boperator)\(\)$/, "$1");
}

export function definitionsNamed(definitions: Definition[], symbol: string): Definition[] {
  const plain = symbol.trim();
  const title = plain.replace(/^#+\s*/, "").toLowerCase();
  // A "#" that follows no name starts a private JavaScript member.
  const path = bareName(plain)
    .replace(/\.prototype\.|::|\\|(?<=[^.])#/g, ".")
    .replace(/^\./, "");
  return definitions.filter(({ kind, name, qualifiedName }) => {
    if (kind !== "heading") return name === plain || endsWithPath(qualifiedName, path);
    const own = name.toLowerCase();
    // The dot in a heading such as "Node.js" is no qualifier, so "js" must not find it.
    return own === title || (title.endsWith(`.${own}`) && endsWithPath(qualifiedName.toLowerCase(), title));
  });
}

function endsWithPath(qualifiedName: string, path: string): boolean {
  return qualifiedName === path || qualifiedName.endsWith(`.${path}`);
}

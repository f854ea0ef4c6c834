import type { Node } from "@vscode/tree-sitter-wasm";
import { type Definition, oneLine } from "./definition.js";
import type { Declared, Language } from "./languages/language.js";
import { children, firstLine, lastLine } from "./nodes.js";
import { Remarks } from "./remarks.js";

// Qualified names grow with nesting, so without a limit the outline would be quadratic in size.
const MAX_DEPTH = 32;
const HEADER_LIMIT = 1000;

interface Siblings {
  rest: Iterator<Node | Found, undefined>;
  parent: Definition | undefined;
  wrapper?: Node;
}

interface Found {
  declared: Declared;
  extent: Node;
}

export function outline(root: Node, text: string, language: Language): Definition[] {
  const remarks = new Remarks(root, text, language.remarks);
  const definitions: Definition[] = [];
  const stack: Siblings[] = [{ rest: children(root).values(), parent: undefined }];
  let opened: Definition | undefined;
  for (let siblings = stack.at(-1); siblings; siblings = stack.at(-1)) {
    const item = siblings.rest.next().value;
    if (!item) {
      stack.pop();
    } else if ("declared" in item) {
      const { members, opens } = item.declared;
      if (opens) opened = undefined;
      const definition = describe(item, siblings.parent ?? opened, remarks);
      definitions.push(definition);
      if (opened) opened.endLine = Math.max(opened.endLine, definition.endLine);
      if (opens) opened = definition;
      if (members && definition.depth < MAX_DEPTH) stack.push({ rest: children(members).values(), parent: definition });
    } else {
      stack.push(enter(item, siblings, language));
    }
  }
  return definitions;
}

function enter(node: Node, { parent, wrapper }: Siblings, language: Language): Siblings {
  const { type } = node;
  if (language.wrappers?.includes(type)) return { rest: children(node).values(), parent, wrapper: wrapper ?? node };
  const outer = wrapper ?? node;
  const declared = language.rules[type]?.(node, { within: parent?.kind, outer }) ?? [];
  if (declared.length > 0) {
    const named = declared.filter(({ name }) => name !== "");
    return { rest: named.map((one) => ({ declared: one, extent: one.extent ?? outer })).values(), parent };
  }
  const inside = node.isError || language.containers.includes(type) ? children(node) : language.unwrap?.(node);
  return { rest: (inside ?? []).values(), parent };
}

function describe({ declared, extent }: Found, parent: Definition | undefined, remarks: Remarks): Definition {
  const { name, owner, kind, at } = declared;
  const line = firstLine(extent);
  const path = owner ? `${owner}.${name}` : name;
  return {
    name,
    qualifiedName: parent ? `${parent.qualifiedName}.${path}` : path,
    kind,
    signature: signature(declared, extent, remarks),
    depth: parent ? parent.depth + 1 : 0,
    startLine: line === parent?.nameLine ? line : remarks.startAbove(line),
    nameLine: firstLine(at),
    endLine: lastLine(extent),
  };
}

function signature({ body, value, prefix = "", suffix = "" }: Declared, extent: Node, remarks: Remarks): string {
  const cut = body ?? value;
  let header = remarks.codeBetween(extent.startIndex, cut?.startIndex ?? extent.endIndex, HEADER_LIMIT);
  if (value && !body) {
    header += remarks.codeBetween(value.startIndex, value.endIndex, HEADER_LIMIT).split("\n", 1)[0];
  }
  const compact = header
    .replace(/\\$/gm, "")
    .replace(/\s+/g, " ")
    .replace(/([([]) /g, "$1")
    .replace(/,? ([)\]])/g, "$1")
    .replace(/[ =:;,{([]{1,12}$/, "");
  return oneLine(prefix + compact.trimStart() + suffix);
}

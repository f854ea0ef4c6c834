import type { Node } from "@vscode/tree-sitter-wasm";
import { children, field } from "../nodes.js";
import { declare, type Language, type Rule } from "./language.js";

// An empty definition has no body node, so the signature stops at whatever follows the header.
function afterHeader(node: Node): Node | undefined {
  return field(node, "body") ?? (node.lastChild?.type === "end" ? node.lastChild : undefined);
}

function constantScope(kind: string): Rule {
  return (node) => {
    const path = field(node, "name");
    const owner = field(path, "scope")?.text.replace(/^::/, "").replaceAll("::", ".");
    return declare(kind, field(path, "name") ?? path, { owner, body: afterHeader(node), members: field(node, "body") });
  };
}

const method: Rule = (node, { within }) => {
  const object = field(node, "object")?.text;
  const owner = within || object === "self" ? undefined : object;
  return declare(within || object ? "method" : "function", field(node, "name"), { owner, body: afterHeader(node) });
};

export const ruby: Language = {
  grammar: "ruby",
  rules: {
    class: constantScope("class"),
    module: constantScope("module"),
    method,
    singleton_method: method,
    assignment: (node) => {
      const at = field(node, "left");
      const value = field(node, "right");
      return at?.type === "constant" ? declare("constant", at, { value, members: field(value, "block") }) : [];
    },
    call: (node) => {
      if (!/^attr_(?:reader|writer|accessor)$/.test(field(node, "method")?.text ?? "")) return [];
      const symbols = children(field(node, "arguments"), "simple_symbol");
      return symbols.flatMap((at) => declare("property", at, { name: at.text.slice(1) }));
    },
  },
  // Calls are searched for `private def` and for blocks such as `class_methods do`.
  containers: [
    "body_statement",
    "singleton_class",
    "call",
    "argument_list",
    "do_block",
    "begin",
    "if",
    "unless",
    "then",
    "elsif",
    "else",
  ],
  remarks: ["comment"],
  identifiers: /^(?:identifier|constant|setter|(?:instance|class|global)_variable)$/,
};

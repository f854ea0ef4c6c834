import type { Node } from "@vscode/tree-sitter-wasm";
import { children, field, fields } from "../nodes.js";
import { type Declared, declare, type Language, leaf, type Rule } from "./language.js";

function group(keyword: string, read: (spec: Node) => Declared[]): Rule {
  return (node) => {
    const list = children(node, "var_spec_list")[0] ?? node;
    const grouped = list.lastChild?.type === ")";
    return children(list).flatMap((spec) =>
      read(spec).map((one) => (grouped ? { ...one, extent: spec, prefix: `${keyword} ` } : one)),
    );
  };
}

function values(kind: string): (spec: Node) => Declared[] {
  return (spec) => {
    const value = field(spec, "value");
    return fields(spec, "name").flatMap((at) => (at.text === "_" ? [] : declare(kind, at, { value })));
  };
}

function typeSpec(spec: Node): Declared[] {
  const at = field(spec, "name");
  const type = field(spec, "type");
  const body = type?.child(1) ?? undefined;
  if (type?.type === "struct_type") return declare("struct", at, { body });
  if (type?.type === "interface_type") return declare("interface", at, { body, members: type });
  return declare("type", at, { value: type });
}

export const go: Language = {
  grammar: "go",
  rules: {
    function_declaration: leaf("function"),
    method_declaration: (node) => {
      const owner = field(node, "receiver")?.descendantsOfType("type_identifier")[0]?.text;
      return declare("method", field(node, "name"), { owner, body: field(node, "body") });
    },
    method_elem: leaf("method"),
    type_declaration: group("type", typeSpec),
    const_declaration: group("const", values("constant")),
    var_declaration: group("var", values("variable")),
  },
  containers: [],
  remarks: ["comment"],
  identifiers: /identifier$/,
};

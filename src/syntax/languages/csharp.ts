import type { Node } from "@vscode/tree-sitter-wasm";
import { children, field } from "../nodes.js";
import { declare, type Language, leaf, namespace, type Rule, scope } from "./language.js";

function member(kind: string, nameOf: (node: Node) => string | undefined = (node) => field(node, "name")?.text): Rule {
  return (node) => {
    const at = field(node, "name") ?? field(node, "parameters");
    const body = children(node, "constructor_initializer", "block", "accessor_list", "arrow_expression_clause")[0];
    return declare(kind, at, { name: nameOf(node) ?? "", body });
  };
}

function variables(plain: string): Rule {
  return (node) => {
    const kind = children(node, "modifier").some(({ text }) => text === "const") ? "constant" : plain;
    return children(children(node, "variable_declaration")[0], "variable_declarator").flatMap((declarator) =>
      declare(kind, field(declarator, "name"), { value: declarator }),
    );
  };
}

export const csharp: Language = {
  grammar: "c-sharp",
  rules: {
    namespace_declaration: namespace,
    file_scoped_namespace_declaration: namespace,
    class_declaration: scope("class"),
    struct_declaration: scope("struct"),
    interface_declaration: scope("interface"),
    record_declaration: scope("record"),
    enum_declaration: leaf("enum"),
    delegate_declaration: leaf("type"),
    local_function_statement: leaf("function"),
    method_declaration: member("method"),
    constructor_declaration: member("constructor"),
    destructor_declaration: member("method", (node) => `~${field(node, "name")?.text}`),
    operator_declaration: member("method", (node) => `operator${field(node, "operator")?.text}`),
    conversion_operator_declaration: member("method", (node) => `operator ${field(node, "type")?.text}`),
    indexer_declaration: member("property", () => "this"),
    property_declaration: member("property"),
    event_declaration: member("event"),
    event_field_declaration: variables("event"),
    field_declaration: variables("property"),
  },
  containers: ["global_statement", "preproc_if", "preproc_elif", "preproc_else"],
  remarks: ["comment", "attribute_list"],
  identifiers: /^identifier$/,
};

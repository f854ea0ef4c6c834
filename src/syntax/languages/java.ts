import { field, fields } from "../nodes.js";
import { declare, type Language, leaf, type Rule, scope, valueKind } from "./language.js";

const fieldDeclaration: Rule = (node) =>
  fields(node, "declarator").flatMap((declarator) => {
    const at = field(declarator, "name");
    const kind = valueKind(at?.text ?? "") === "constant" ? "constant" : "property";
    return declare(kind, at, { value: field(declarator, "value") });
  });

export const java: Language = {
  grammar: "java",
  rules: {
    class_declaration: scope("class"),
    interface_declaration: scope("interface"),
    annotation_type_declaration: scope("interface"),
    enum_declaration: scope("enum"),
    record_declaration: scope("record"),
    module_declaration: leaf("module"),
    method_declaration: leaf("method"),
    annotation_type_element_declaration: leaf("method"),
    constructor_declaration: leaf("constructor"),
    compact_constructor_declaration: leaf("constructor"),
    field_declaration: fieldDeclaration,
    constant_declaration: fieldDeclaration,
  },
  containers: ["enum_body_declarations"],
  remarks: ["line_comment", "block_comment", "annotation", "marker_annotation"],
  identifiers: /identifier$/,
};

import { children, field } from "../nodes.js";
import { declare, type Language, leaf, namespace, scope } from "./language.js";

export const php: Language = {
  grammar: "php",
  rules: {
    namespace_definition: namespace,
    class_declaration: scope("class"),
    interface_declaration: scope("interface"),
    trait_declaration: scope("trait"),
    enum_declaration: scope("enum"),
    function_definition: leaf("function"),
    method_declaration: leaf("method"),
    const_declaration: (node) =>
      children(node, "const_element").flatMap((value) => declare("constant", value.firstNamedChild, { value })),
    property_declaration: (node) =>
      children(node, "property_element").flatMap((value) =>
        declare("property", field(value, "name")?.firstNamedChild, { value }),
      ),
    function_call_expression: (node) => {
      if (field(node, "function")?.text !== "define") return [];
      const name = field(node, "arguments")?.firstNamedChild?.firstNamedChild;
      return declare("constant", children(name ?? undefined, "string_content")[0], { value: node });
    },
  },
  containers: [
    "namespace_definition",
    "compound_statement",
    "colon_block",
    "expression_statement",
    "if_statement",
    "else_clause",
    "else_if_clause",
  ],
  remarks: ["comment", "attribute_list"],
  identifiers: /^(?:variable_)?name$/,
};

import { field, innermost } from "../nodes.js";
import { callable, declare, type Language, leaf, scope } from "./language.js";

export const rust: Language = {
  grammar: "rust",
  rules: {
    function_item: callable,
    function_signature_item: callable,
    struct_item: leaf("struct"),
    union_item: leaf("union"),
    enum_item: leaf("enum"),
    type_item: leaf("type"),
    associated_type: leaf("type"),
    const_item: leaf("constant"),
    static_item: leaf("variable"),
    trait_item: scope("trait"),
    mod_item: scope("module"),
    macro_definition: (node) => declare("macro", field(node, "name"), { body: node.child(2) ?? undefined }),
    impl_item: (node) => {
      const type = field(node, "type");
      const at =
        type && innermost(type, (inner) => field(inner, "type") ?? field(inner, "name") ?? field(inner, "trait"));
      return declare("impl", at, { body: field(node, "body"), members: field(node, "body") });
    },
  },
  containers: ["foreign_mod_item", "declaration_list"],
  remarks: ["line_comment", "block_comment", "attribute_item"],
  identifiers: /identifier$/,
};

import { field, innermost } from "../nodes.js";
import { callableKind, declare, isLocal, type Language, scope, valueKind } from "./language.js";

export const python: Language = {
  grammar: "python",
  rules: {
    class_definition: scope("class"),
    function_definition: (node, place) => scope(callableKind(place.within))(node, place),
    type_alias_statement: (node) => {
      const at = innermost(field(node, "left") ?? node, (inner) => inner.firstNamedChild);
      return declare("type", at, { value: field(node, "right") });
    },
    assignment: (node, { within }) => {
      const at = field(node, "left");
      if (isLocal(within) || at?.type !== "identifier") return [];
      return declare(within === "class" ? "property" : valueKind(at.text), at, { value: field(node, "right") });
    },
  },
  containers: [
    "block",
    "expression_statement",
    "if_statement",
    "elif_clause",
    "else_clause",
    "try_statement",
    "except_clause",
    "finally_clause",
    "with_statement",
  ],
  wrappers: ["decorated_definition"],
  remarks: ["comment", "decorator"],
  identifiers: /^identifier$/,
};

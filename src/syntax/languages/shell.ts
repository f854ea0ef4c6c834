import { field } from "../nodes.js";
import { declare, type Language, leaf, valueKind } from "./language.js";

export const shell: Language = {
  grammar: "bash",
  rules: {
    function_definition: leaf("function"),
    variable_assignment: (node) => {
      const at = field(node, "name");
      // Every variable of a script is global; capitals set its settings apart from its scratch values.
      return at && valueKind(at.text) === "constant" ? declare("constant", at, { value: node }) : [];
    },
  },
  containers: ["if_statement", "elif_clause", "else_clause", "list", "compound_statement", "redirected_statement"],
  wrappers: ["declaration_command"],
  remarks: ["comment"],
  identifiers: /^(?:word|variable_name)$/,
};

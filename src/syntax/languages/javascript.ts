import type { Node } from "@vscode/tree-sitter-wasm";
import { children, field, innermost } from "../nodes.js";
import { type Declared, declare, isLocal, type Language, leaf, type Rule, scope } from "./language.js";

const FUNCTIONS = ["arrow_function", "function_expression", "generator_function"];
const TRANSPARENT = ["parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression"];
const TEST_CALL = /^(?:describe|suite|it|test)(?:\.(?:only|skip|todo|each|for|concurrent|describe|serial|\w+If)\b|$)/;

function bare(node: Node): Node {
  return innermost(node, (inner) => (TRANSPARENT.includes(inner.type) ? inner.firstNamedChild : undefined));
}

function unquoted(node: Node): string {
  return node.type === "string" || node.type === "template_string" ? node.text.slice(1, -1) : node.text;
}

function blockOf(callback: Node | undefined): Node | undefined {
  const body = field(callback, "body");
  return body?.type === "statement_block" ? body : undefined;
}

/** A name takes its kind from the value bound to it. */
function binding(
  at: Node | undefined,
  bound: Node | undefined,
  kinds: { callable: string; plain: string },
): Declared[] {
  if (!at) return [];
  const name = unquoted(at);
  const value = bound && bare(bound);
  const body = field(value, "body");
  if (value?.type === "class") return declare("class", at, { name, body, members: body });
  if (value && FUNCTIONS.includes(value.type))
    return declare(kinds.callable, at, { name, body, members: blockOf(value) });
  if (value?.type === "object") return declare(kinds.plain, at, { name, body: value, members: value });
  // Covers `defineThing({ run() {} })`, `memo(() => {})` and `(() => {})()`.
  const callee = field(value, "function");
  const parts = [...(callee ? [bare(callee)] : []), ...children(field(value, "arguments"))];
  const inner = parts.find((part) => part.type === "object" || blockOf(part));
  return declare(kinds.plain, at, { name, value: bound, members: blockOf(inner) ?? inner });
}

const variables: Rule = (node, { within, outer }) => {
  if (isLocal(within) || within === "constant" || within === "variable") return [];
  const keyword = node.firstChild?.text;
  const plain = keyword === "const" ? "constant" : "variable";
  const exported = outer.type === "export_statement";
  const declarators = children(node, "variable_declarator");
  return declarators.flatMap((declarator) => {
    const at = field(declarator, "name");
    const value = field(declarator, "value");
    if (value && /^(?:\w+\()?require\(/.test(value.text.slice(0, 40))) return [];
    const names =
      at?.type === "identifier"
        ? [at]
        : exported
          ? children(at, "identifier", "shorthand_property_identifier_pattern")
          : [];
    const own = declarators.length > 1 ? { extent: declarator, prefix: `${exported ? "export " : ""}${keyword} ` } : {};
    return names
      .flatMap((name) => binding(name, value, { callable: "function", plain }))
      .map((one) => ({ ...one, ...own }));
  });
};

const assignment: Rule = (node, { within }) => {
  const target = field(node, "left");
  const right = field(node, "right");
  if (isLocal(within) || target?.type !== "member_expression" || !right) return [];
  const value = innermost(right, (inner) =>
    inner.type === "assignment_expression" ? field(inner, "right") : undefined,
  );
  const object = field(target, "object");
  const at = field(target, "property");
  const path = object?.text ?? "";
  const isCode = [...FUNCTIONS, "class"].includes(bare(value).type);
  if (target.text === "module.exports") {
    if (!isCode && value.type !== "object") return [];
    return binding(field(value, "name") ?? at, value, { callable: "function", plain: "object" });
  }
  if (path === "exports" || path === "module.exports") {
    // The TypeScript compiler announces every export with `void 0` before it assigns it.
    return value.text === "void 0" ? [] : binding(at, value, { callable: "function", plain: "constant" });
  }
  if (at?.text === "prototype" && value.type === "object")
    return binding(object, value, { callable: "", plain: "object" });
  if (!isCode) return [];
  const owner = path.replace(/\.prototype$/, "");
  return binding(at, value, { callable: "method", plain: "" }).map((one) => ({ ...one, owner }));
};

const defaultExport: Rule = (node, { outer }) => {
  const at = outer.type === "export_statement" ? outer.children.find((child) => child?.type === "default") : undefined;
  return binding(at ?? undefined, node, { callable: "function", plain: "object" });
};

const call: Rule = (node, place) => {
  const [title, ...rest] = children(field(node, "arguments"));
  const callback = rest.find((argument) => FUNCTIONS.includes(argument.type));
  if (!title || !callback || !TEST_CALL.test(field(node, "function")?.text ?? "")) return defaultExport(node, place);
  const name = unquoted(title).replace(/\s+/g, " ");
  return declare("test", title, { name, body: rest[0], members: blockOf(callback) });
};

const classField: Rule = (node) =>
  binding(field(node, "name") ?? field(node, "property"), field(node, "value"), {
    callable: "method",
    plain: "property",
  });

// Data is left out: a key is listed only if it contains code, directly or one object further in.
const pair: Rule = (node) => {
  const value = field(node, "value");
  const holdsCode = (member: Node) =>
    member.type === "method_definition" || [...FUNCTIONS, "class"].includes(field(member, "value")?.type ?? "");
  if (!holdsCode(node) && !(value?.type === "object" && children(value).some(holdsCode))) return [];
  return binding(field(node, "key"), value, { callable: "method", plain: "object" });
};

function unquoting(rule: Rule): Rule {
  return (node, place) => rule(node, place).map((one) => ({ ...one, name: unquoted(one.at) }));
}

/** Scripts and UMD bundles keep their whole top level inside a function that is called at once. */
function calledAtOnce(node: Node): Node[] {
  const callee = node.type === "call_expression" ? field(node, "function") : undefined;
  if (!callee) return [];
  const target = bare(
    /^(?:call|apply)$/.test(field(callee, "property")?.text ?? "") ? (field(callee, "object") ?? callee) : callee,
  );
  if (!FUNCTIONS.includes(target.type)) return [];
  return [target, ...children(field(node, "arguments")).map(bare)].flatMap((part) => blockOf(part) ?? []);
}

export const javascript: Language = {
  grammar: "javascript",
  rules: {
    function_declaration: scope("function"),
    generator_function_declaration: scope("function"),
    function_signature: leaf("function"),
    class_declaration: scope("class"),
    abstract_class_declaration: scope("class"),
    interface_declaration: scope("interface"),
    type_alias_declaration: leaf("type"),
    enum_declaration: leaf("enum"),
    internal_module: scope("namespace"),
    module: unquoting(scope("module")),
    method_definition: unquoting(scope("method")),
    method_signature: unquoting(leaf("method")),
    abstract_method_signature: leaf("method"),
    field_definition: classField,
    public_field_definition: classField,
    lexical_declaration: variables,
    variable_declaration: variables,
    assignment_expression: assignment,
    call_expression: call,
    pair,
    ...Object.fromEntries([...FUNCTIONS, ...TRANSPARENT, "class", "object"].map((type) => [type, defaultExport])),
  },
  containers: [
    "statement_block",
    "if_statement",
    "else_clause",
    "try_statement",
    "parenthesized_expression",
    "unary_expression",
  ],
  wrappers: ["export_statement", "ambient_declaration", "expression_statement"],
  unwrap: calledAtOnce,
  remarks: ["comment", "decorator"],
  identifiers: /identifier(?:_pattern)?$/,
};

export const typescript: Language = { ...javascript, grammar: "typescript" };
export const tsx: Language = { ...javascript, grammar: "tsx" };

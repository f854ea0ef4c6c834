import type { Node } from "@vscode/tree-sitter-wasm";
import { children, field, fields, innermost } from "../nodes.js";
import { hideDecorations } from "./cpp-decorations.js";
import { callableKind, type Declared, declare, type Language, leaf, namespace, type Rule } from "./language.js";

const RECORDS: Record<string, string> = {
  class_specifier: "class",
  struct_specifier: "struct",
  union_specifier: "union",
  enum_specifier: "enum",
};

function splitName(path: Node): { at: Node; name: string; owner: string } {
  const owners: string[] = [];
  const at = innermost(path, (node) => {
    const scope = field(node, "scope");
    if (scope) owners.push((field(scope, "name") ?? scope).text);
    return field(node, "name");
  });
  const name = at.type === "operator_cast" ? `operator ${field(at, "type")?.text}` : at.text;
  return { at, name: name.replace(/^operator\s+(?=\W)/, "operator"), owner: owners.join(".") };
}

/** The declarator nearest the name decides: `*f()` is a function and `(*f)()` is a pointer. */
function readDeclarator(declarator: Node): { path: Node; isFunction: boolean } {
  let isFunction = false;
  const path = innermost(declarator, (node) => {
    if (!node.type.endsWith("_declarator")) return undefined;
    if (!/^(?:parenthesized|attributed)/.test(node.type)) isFunction = node.type === "function_declarator";
    return (
      field(node, "declarator") ?? (node.type === "attributed_declarator" ? node.firstNamedChild : node.lastNamedChild)
    );
  });
  return { path, isFunction: isFunction || splitName(path).at.type === "operator_cast" };
}

function record(node: Node | undefined, fallbackName?: Node): Declared[] {
  const kind = node && RECORDS[node.type];
  const body = field(node, "body");
  const path = field(node, "name") ?? fallbackName;
  if (!kind || !body || !path) return [];
  return [{ kind, ...splitName(path), body, members: body }];
}

const functionDefinition: Rule = (node, { within }) => {
  const declarator = field(node, "declarator");
  if (!declarator) return [];
  const { path, isFunction } = readDeclarator(declarator);
  if (!isFunction) return [];
  const named = splitName(path);
  const body = children(node, "field_initializer_list", "try_statement")[0] ?? field(node, "body");
  return [{ kind: named.owner ? "method" : callableKind(within), ...named, body }];
};

const declaration: Rule = (node, { within }) => {
  const type = field(node, "type");
  const isConstant = children(node, "type_qualifier").some(({ text }) => text.startsWith("const"));
  const inRecord = callableKind(within) === "method";
  const declared = fields(node, "declarator").flatMap((declarator): Declared[] => {
    const { path, isFunction } = readDeclarator(declarator);
    if (isFunction) return [{ kind: callableKind(within), ...splitName(path) }];
    if (inRecord || node.hasError) return [];
    const value = field(declarator, "value");
    return [{ kind: isConstant ? "constant" : "variable", ...splitName(path), body: field(type, "body"), value }];
  });
  return [...record(type), ...declared];
};

const typedef: Rule = (node) => {
  const type = field(node, "type");
  const names = fields(node, "declarator").map((declarator) => readDeclarator(declarator).path);
  const records = record(type, names[0]);
  const aliases = names.filter(({ text }) => text !== records[0]?.name);
  const body = field(type, "body");
  const suffix = (at: Node) => (body ? ` { … } ${at.text}` : "");
  return [
    ...records.map((one) => (field(type, "name") ? one : { ...one, suffix: suffix(one.at) })),
    ...aliases.flatMap((at) => declare("type", at, { body, suffix: suffix(at) })),
  ];
};

const macro: Rule = (node) => declare("macro", field(node, "name"), { body: field(node, "value") });

export const cpp: Language = {
  grammar: "cpp",
  rules: {
    function_definition: functionDefinition,
    declaration,
    field_declaration: declaration,
    type_definition: typedef,
    alias_declaration: leaf("type"),
    concept_definition: leaf("concept"),
    namespace_definition: namespace,
    preproc_def: leaf("macro"),
    preproc_function_def: macro,
    ...Object.fromEntries(Object.keys(RECORDS).map((type) => [type, (node: Node) => record(node)])),
  },
  containers: [
    "namespace_definition",
    "linkage_specification",
    "declaration_list",
    "preproc_if",
    "preproc_ifdef",
    "preproc_elif",
    "preproc_elifdef",
    "preproc_else",
    "labeled_statement",
  ],
  // An unknown macro before a namespace or a class makes it parse as a function without parameters.
  unwrap: (node) => (node.type === "function_definition" ? children(field(node, "body")) : []),
  wrappers: ["template_declaration"],
  remarks: ["comment", "attribute_declaration", "attribute_specifier"],
  identifiers: /identifier$|^primitive_type$/,
  macroBody: "preproc_arg",
  prepare: hideDecorations,
};

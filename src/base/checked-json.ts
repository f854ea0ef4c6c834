import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  type ParseErrorCode,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import type * as z from "zod";
import { decode, lineAt } from "./text.js";

/** Reads a file that a person typed, with comments and trailing commas. Each fault names its line and its key. */
export function checkJson<T>(
  text: string,
  file: string,
  schemaFor: (found: unknown) => z.ZodType<T>,
): { value?: T; faults: string[] } {
  const place = (offset: number) => `${file}, line ${lineAt(text, offset)}`;

  const syntaxErrors: ParseError[] = [];
  const tree = parseTree(text, syntaxErrors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = syntaxErrors;
  if (first) {
    const fault = syntaxFault(first.error);
    const found = JSON.stringify(text.slice(first.offset, first.offset + Math.min(first.length, 30)));
    const hint = /escape|unicode/.test(fault) ? " Write each backslash twice, or use forward slashes." : "";
    return { faults: [`${place(first.offset)}: not valid JSON (${fault}, at ${found}).${hint}`] };
  }

  const repeated = tree && findNode(tree, isRepeatedKey);
  if (repeated) {
    const key = repeated.children?.[0]?.value;
    return { faults: [`${place(repeated.offset)}: ${key}: it is set twice, and one would be lost.`] };
  }
  // A pattern in files.deny with such a byte would match nothing, and nobody would notice.
  const garbled = tree && findNode(tree, ({ value }) => typeof value === "string" && value.includes("\uFFFD"));
  if (garbled) return { faults: [`${place(garbled.offset)}: not valid UTF-8. Save the file as UTF-8.`] };

  const found = tree ? getNodeValue(tree) : {};
  const parsed = schemaFor(found).safeParse(found);
  if (parsed.success) return { value: parsed.data, faults: [] };
  const fault = (keys: PropertyKey[], message: string) => {
    const path = keys.filter((key) => typeof key !== "symbol");
    const node = tree && (findNodeAtLocation(tree, path) ?? findNodeAtLocation(tree, path.slice(0, -1)));
    return `${place(node?.offset ?? 0)}: ${path.join(".") || "the file"}: ${message}.`;
  };
  const faults = parsed.error.issues.flatMap((issue) =>
    issue.code === "unrecognized_keys"
      ? issue.keys.map((key) => fault([...issue.path, key], "there is no such setting"))
      : fault(issue.path, issue.message),
  );
  return { faults };
}

/** What another program sent, if it is JSON of that shape. */
export function jsonAs<T>(schema: z.ZodType<T>, bytes: Uint8Array): T | undefined {
  try {
    return schema.parse(JSON.parse(decode(bytes)));
  } catch {
    return undefined;
  }
}

/** Such as "comma expected". */
export function syntaxFault(code: ParseErrorCode): string {
  return printParseErrorCode(code)
    .replace(/\B[A-Z]/g, " $&")
    .toLowerCase();
}

function findNode(node: Node, matches: (node: Node) => boolean): Node | undefined {
  return matches(node) ? node : node.children?.map((child) => findNode(child, matches)).find(Boolean);
}

function isRepeatedKey(node: Node): boolean {
  const keyOf = (property: Node) => property.children?.[0]?.value;
  return node.type === "property" && node.parent?.children?.find((other) => keyOf(other) === keyOf(node)) !== node;
}

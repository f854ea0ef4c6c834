// What a file is for, by the conventions that most languages share.

import { languageOf } from "../../syntax/languages/extensions.js";

/** `other` is configuration, data, and code that is generated, copied in or only an example. */
export type Role = "source" | "test" | "documentation" | "other";

const OTHER_CODE =
  /\.(?:kts?|swift|scala|dart|exs?|erl|hs|ml|clj|lua|pl|pm|r|jl|zig|mm?|vue|svelte|astro|pyx|sql|s?css)$/i;
const TEST_FOLDER = /(?:^|\/)(?:_*(?:tests?|specs?|e2e|fixtures?|test-?data|mocks?|snapshots)_*|[^/]+[._-]tests?)\//i;
const TEST_NAME = /^test_|[._-](?:tests?|spec)(?=\.)|(?<=[a-z\d])Tests?(?=\.)|^tests?(?=\.)/;
const PROSE = /\.(?:mdx?|markdown|rst|adoc|txt)$|(?:^|\/)(?:README|CHANGE(?:S|LOG)|NEWS)$/i;
const SIDE_FOLDER =
  /(?:^|\/)(?:_?vendor|third[_-]?party|generated|node_modules)\/|^(?:[^/]+\/){0,2}(?:examples?|samples?|demos?|bench(?:es|marks?)?|dist)\/|^docs?\//i;
const GENERATED_NAME = /\.min\.\w+$|\.pb\.\w+$|_pb2\.py$|[._]generated\.\w+$|\.designer\.cs$/i;

export function isCode(path: string): boolean {
  return languageOf(path) !== undefined || OTHER_CODE.test(path);
}

export function roleOf(path: string): Role {
  if (TEST_FOLDER.test(path)) return "test";
  if (!isCode(path)) return PROSE.test(path) ? "documentation" : "other";
  if (TEST_NAME.test(fileName(path))) return "test";
  return SIDE_FOLDER.test(path) || GENERATED_NAME.test(path) ? "other" : "source";
}

export function fileName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** The path by which code imports a file: without its extension, and that of the folder for the likes of `index.ts`. */
export function moduleOf(path: string): string {
  return path.replace(/(?<=[^/])\.[^./]*$/, "").replace(/\/(?:index|__init__|mod)$/, "");
}

/** The name that a test and the source that it tests have in common. */
export function subjectOf(path: string): string {
  return fileName(moduleOf(path.replace(/[^/]*$/, (name) => name.replace(TEST_NAME, "")))).toLowerCase();
}

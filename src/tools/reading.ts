import * as z from "zod";
import { linesThatFit } from "../base/budget.js";
import { TrestleError } from "../base/errors.js";
import { isInside } from "../base/paths.js";
import { count, lines } from "../base/wording.js";
import { existing } from "../workspace/lines.js";
import { findSymbol, outlineOf } from "../workspace/outline.js";
import { readFiles } from "../workspace/read.js";
import { globTest } from "../workspace/ripgrep.js";
import { search } from "../workspace/search.js";
import { fileEntries, isHidden, treeEntries, treeText } from "../workspace/tree.js";
import { callText, defineTool, shared } from "./tool.js";

/** Kept free in a reply for its first and last lines. */
const FRAME_BYTES = 1000;

const listTree = defineTool({
  name: "list_tree",
  description:
    "List a folder, one line to a subfolder, leaving out what git ignores. With glob, find files at any depth.",
  effect: "read",
  input: z.object({
    path: z.string().optional(),
    depth: z.int().min(1).optional().describe("Default 2"),
    glob: shared.text.optional().describe("Such as *.test.ts or src/**/index.*"),
    include_hidden: z.boolean().optional(),
    max_entries: z.int().min(1).optional().describe("Default 300"),
    offset: shared.offset,
  }),
  paths: ["path"],
  async run(input, { project, ripgrep, bytes }) {
    const { path, glob, depth = 2, offset = 0, max_entries = 300 } = input;
    if (existing(path).isFile()) {
      throw new TrestleError("invalid_arguments", `${path.relative} is a file.`, "Use read_file or outline.");
    }
    const all = (await ripgrep.files(project, path)).paths;
    const matching = glob ? all.filter(globTest([glob], path.relative)) : all;
    const open = matching.filter((file) => !project.files.isPrivate(file));
    const shown = (input.include_hidden ?? glob) ? open : open.filter((file) => !isHidden(file, path.relative));
    const entries = glob ? fileEntries(shown) : treeEntries(project, path.relative, shown, depth);
    const wanted = entries.slice(offset, offset + max_entries);
    const sizes = wanted.map(
      ({ folder, label }, i) => `${folder === wanted[i - 1]?.folder ? "" : `${folder}/:`} "${label}`,
    );
    const next = offset + linesThatFit(sizes, bytes - FRAME_BYTES);
    const skipped = [
      open.length > shown.length && `${open.length - shown.length} hidden (include_hidden shows them)`,
      matching.length > open.length && `${matching.length - open.length} private`,
    ].filter(Boolean);
    return {
      body: lines(
        `${count(shown.length, "file")}${glob ? " matching" : ""} under ${path.relative}/${skipped.length > 0 ? `; left out: ${skipped.join(", ")}` : ""}`,
        treeText(entries.slice(offset, next)),
        next < entries.length &&
          `[${count(entries.length - next, "more entry", "more entries")}. Continue: ${callText("list_tree", { ...input, offset: next })}]`,
      ),
    };
  },
});

const range = {
  offset: z.int().min(0).optional().describe("First line, from 1"),
  limit: z.int().min(1).optional().describe("Lines"),
  symbol: shared.text.optional().describe("A definition such as Class.method, or a Markdown heading"),
};

const readFile = defineTool({
  name: "read_file",
  description:
    "Read a file, a range or one symbol as numbered lines, with the file's hash; or several at once with files. Prefer symbols and ranges to whole files. Pictures come back as images.",
  effect: "read",
  input: z.object({
    path: shared.text.optional(),
    ...range,
    column: z.int().min(1).optional().describe("To go on in a very long line"),
    files: z
      .array(
        z.preprocess(
          (file) => (typeof file === "string" ? { path: file } : file),
          z.object({ path: shared.text, ...range }),
        ),
      )
      .max(30)
      .optional(),
    redact_secrets: shared.redactSecrets,
  }),
  async run({ path, files = [], ...rest }, { project, syntax, bytes }) {
    const requests = [...(path ? [{ path, ...rest }] : []), ...files].map((each) => ({
      ...each,
      offset: each.offset || undefined,
    }));
    if (requests.length === 0) throw new TrestleError("invalid_arguments", "No file is named.", "Give path or files.");
    const { text, hash, pictures } = await readFiles(project, syntax, requests, bytes);
    return { fields: { hash }, body: text, pictures };
  },
});

const outline = defineTool({
  name: "outline",
  description:
    "List the definitions of a file or folder with their line ranges. With symbol: where it is defined, and each use with the function it is in, across the project or under path.",
  effect: "read",
  input: z.object({ path: z.string().optional(), symbol: shared.text.optional(), offset: shared.offset }),
  paths: ["path"],
  async run(input, { project, syntax, ripgrep, bytes }) {
    const { path, symbol, offset = 0 } = input;
    const { head, rows, unread } = symbol
      ? await findSymbol(project, syntax, ripgrep, path, symbol)
      : await outlineOf(project, syntax, ripgrep, path, offset + bytes);
    const masked = rows.slice(offset, offset + bytes).map((row) => project.masker.mask(row));
    const next = offset + linesThatFit(masked, bytes - FRAME_BYTES);
    return {
      body: lines(
        head,
        masked.slice(0, next - offset).join("\n"),
        next < rows.length &&
          `[${unread ? "More lines" : count(rows.length - next, "more line")}. Continue: ${callText("outline", { ...input, offset: next })}]`,
        next >= rows.length && unread && `[${count(unread, "file")} not read. Narrow the call with path.]`,
      ),
    };
  },
});

const grep = defineTool({
  name: "grep",
  description:
    "Search file contents with a ripgrep regular expression. Hidden files are searched; ignored, binary and private ones are not.",
  effect: "read",
  input: z.object({
    pattern: shared.text.max(10_000).refine((pattern) => !pattern.includes("\0"), "it cannot hold a NUL character"),
    path: z.string().optional(),
    include: shared.list.optional().describe("Globs"),
    exclude: shared.list.optional(),
    literal: z.boolean().optional(),
    ignore_case: z.boolean().optional(),
    context: z.int().min(0).max(50).optional(),
    max_results: z.int().min(1).optional().describe("Default 50"),
    offset: shared.offset,
    redact_secrets: shared.redactSecrets,
  }),
  paths: ["path"],
  async run(input, { project, ripgrep, bytes }) {
    const { pattern, path, include = [], exclude = [], literal = false, context = 0, offset = 0 } = input;
    const limit = Math.min(input.max_results ?? 50, 1000);
    const request = {
      pattern,
      path,
      include,
      exclude,
      literal,
      ignoreCase: input.ignore_case ?? false,
      context,
      offset,
      limit,
    };
    const { hits, total, fileCount } = await search(project, ripgrep, request);
    const blocks = hits.map((hit, index) =>
      lines(
        hit.path !== hits[index - 1]?.path && hit.path,
        ...hit.lines.map(({ line, matches, text }) => `${line}${matches ? ":" : "-"}${text}`),
      ),
    );
    const shown = Math.max(1, linesThatFit(blocks, bytes - FRAME_BYTES - pattern.length));
    const next = offset + shown;
    // Counted whether they match or not: a count of those that match would give their content away.
    const unsearched = project.findings.private.filter(
      (file) => path.relative === "." || isInside(file, path.relative),
    ).length;
    return {
      body: lines(
        `${total === 0 ? "No match" : `${count(total, "matching line")} in ${count(fileCount, "file")}`}${unsearched ? `; ${count(unsearched, "private file")} not searched` : ""}.`,
        ...blocks.slice(0, shown),
        next < total && `[${total - next} more. Continue: ${callText("grep", { ...input, offset: next })}]`,
      ),
    };
  },
});

export const readingTools = [listTree, readFile, outline, grep];

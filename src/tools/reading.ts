import * as z from "zod";
import { TrestleError } from "../base/errors.js";
import { isInside } from "../base/paths.js";
import { count } from "../base/wording.js";
import { existing } from "../workspace/lines.js";
import { fileOutline, folderOutline } from "../workspace/outline.js";
import { readFiles } from "../workspace/read.js";
import { globTest } from "../workspace/ripgrep.js";
import { search } from "../workspace/search.js";
import { findSymbol } from "../workspace/symbols.js";
import { fileEntries, isHidden, treeEntries, treePieces } from "../workspace/tree.js";
import { leftOut, page } from "./paging.js";
import { defineTool, shared } from "./tool.js";

const MOST_MATCHES = 1000;
/** An outline of many files is a way to find one's bearings, and its first page mostly settles where to look. */
const OVERVIEW_BYTES = 10_000;

const listTree = defineTool({
  name: "list_tree",
  description:
    "List a folder, one line to a subfolder, leaving out what git ignores. With glob, find files at any depth.",
  effect: "read",
  input: z.object({
    path: z.string().optional(),
    depth: z.int().min(1).optional().describe("Default 2"),
    glob: z.string().optional().describe("Such as *.test.ts or src/**/index.*"),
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
    const matching = glob ? all.filter(globTest([glob], project.root, path.relative)) : all;
    const open = matching.filter((file) => !project.files.isPrivate(file));
    const withHidden = input.include_hidden ?? Boolean(glob);
    const shown = withHidden ? open : open.filter((file) => !isHidden(file, path.relative));
    const entries = glob ? fileEntries(shown) : treeEntries(project, path.relative, shown, depth, withHidden);
    const skipped = leftOut(
      [open.length - shown.length, "hidden file", " (see include_hidden)"],
      [matching.length - open.length, "private file"],
    );
    const head = `${count(shown.length, glob ? "matching file" : "file")} under ${path.relative}/${skipped}.`;
    const items = treePieces(entries.slice(offset, offset + max_entries)).map((piece) => project.masker.mask(piece));
    return { body: await page({ tool: "list_tree", input, head, items, total: entries.length }, bytes) };
  },
});

const range = {
  offset: z.int().min(0).optional().describe("First line, from 1"),
  limit: z.int().min(1).optional().describe("Lines"),
  symbol: z.string().trim().optional().describe("A definition such as Class.method, or a Markdown heading"),
};

const readFile = defineTool({
  name: "read_file",
  description:
    "Read a file, a range or one symbol as numbered lines, with the file's hash; or several at once with files. Prefer symbols and ranges to whole files. Pictures come back as images.",
  effect: "read",
  input: z.object({
    path: z.string().optional(),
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
    "List the definitions of a file, or the outermost ones of a folder, with their line ranges. With symbol: where it is defined, and each use with the function it is in, across the project or under path.",
  effect: "read",
  input: z.object({ path: z.string().optional(), symbol: z.string().trim().optional(), offset: shared.offset }),
  paths: ["path"],
  async run(input, { project, syntax, ripgrep, bytes }) {
    const { path, symbol, offset = 0 } = input;
    const isFile = existing(path).isFile();
    const found = symbol
      ? await findSymbol(project, syntax, ripgrep, path, symbol, offset)
      : isFile
        ? await fileOutline(project, syntax, path, offset)
        : await folderOutline(project, syntax, ripgrep, path, offset);
    return { body: await page({ tool: "outline", input, ...found }, isFile ? bytes : Math.min(bytes, OVERVIEW_BYTES)) };
  },
});

const grep = defineTool({
  name: "grep",
  description:
    "Search file contents with a ripgrep regular expression. Hidden files are searched; ignored, binary and private ones are not.",
  effect: "read",
  input: z.object({
    pattern: shared.text.max(10_000),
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
    const { pattern, path, include = [], exclude = [], literal, context = 0, offset = 0, max_results = 50 } = input;
    const { hits, total, fileCount, filtered, someUnreadable } = await search(project, ripgrep, {
      ...{ pattern, path, include, exclude, literal, context, offset },
      ignoreCase: input.ignore_case,
      limit: Math.min(max_results, MOST_MATCHES),
      hitBytes: bytes / 2,
    });
    // Counted whether they match or not: a count of those that match would give their content away.
    const unsearched = project.findings.private.filter(
      (file) => path.relative === "." || isInside(file, path.relative),
    );
    const skipped = leftOut(
      [filtered, "matching file", " (by include or exclude)"],
      [unsearched.length, "private path"],
    );
    const head = [
      `${total > 0 ? `${count(total, "matching line")} in ${count(fileCount, "file")}` : "No match"}${skipped}.`,
      someUnreadable ? " Some files could not be opened." : "",
      total === 0 && existing(path).isDirectory() ? " An ignored file or folder is searched only as path." : "",
    ].join("");
    return { body: await page({ tool: "grep", input, head, items: hits, total }, bytes) };
  },
});

export const readingTools = [listTree, readFile, outline, grep];

import * as z from "zod";
import { hint, type List, list } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { count } from "../base/wording.js";
import { lookUpSymbol } from "../lsp/uses.js";
import type { TypedPath } from "../policy/files.js";
import { existing } from "../workspace/lines.js";
import { omissionsOf } from "../workspace/omissions.js";
import { fileOutline, folderOutline, type Item } from "../workspace/outline.js";
import { readFiles } from "../workspace/read.js";
import { globTest } from "../workspace/ripgrep.js";
import { type Hit, search } from "../workspace/search.js";
import { fileEntries, isHidden, printable, treeEntries, treePieces } from "../workspace/tree.js";
import { encoding } from "./encoding.js";
import { readAtRevision } from "./git-history.js";
import { leftOutText } from "./omissions.js";
import { defineTool, type ProjectContext, shared } from "./tool.js";

const MOST_MATCHES = 1000;
/** An outline of many files is a way to find one's bearings, and its first page mostly settles where to look. */
const OVERVIEW_BYTES = 10_000;

export const listTree = defineTool({
  name: "list_tree",
  description: "List a folder, without what git ignores. With glob, find files at any depth.",
  profiles: ["chat", "review"],
  uses: ["ripgrep"],
  effect: "read",
  input: z.object({
    path: z.string().optional(),
    depth: z.int().min(1).optional().describe("Default 2"),
    glob: z.string().optional().describe("Such as src/**/*.test.ts"),
    include_hidden: z.boolean().optional(),
    max_entries: z.int().min(1).optional().describe("Default 300"),
    offset: shared.offset,
  }),
  paths: ["path"],
  async run(input, { project, ripgrep }) {
    const { path, glob, depth = 2, offset = 0, max_entries = 300 } = input;
    if (existing(path, project.files).isFile()) {
      throw new TrestleError("invalid_arguments", `${path.relative} is a file.`, hint`Use read_file or outline.`);
    }
    const walk = await ripgrep.files(project, path);
    const matching = glob ? walk.paths.filter(globTest([glob], project.root, path.relative)) : walk.paths;
    const [open, secret] = partition(matching, (file) => !project.files.isPrivate(file));
    const withHidden = input.include_hidden ?? Boolean(glob);
    const [shown, hidden] = partition(open, (file) => withHidden || !isHidden(file, path.relative));
    const entries = glob ? fileEntries(shown) : treeEntries(project, path.relative, shown, depth, withHidden);
    const ignoredSecrets = walk.ignored.filter((file) => project.files.isPrivate(file));
    const omissions = omissionsOf(project, path, walk, glob ? [glob] : []);
    const skipped = leftOutText({
      ...omissions,
      ...(!glob && { link: [] }),
      hidden,
      private: [...secret, ...ignoredSecrets],
    });
    const head = `${count(shown.length, glob ? "matching file" : "file")} under ${path.relative}/${skipped}.`;
    const items = () => treePieces(entries.slice(offset, offset + max_entries));
    return { body: [head, list({ items, offset, total: entries.length, separator: "" })] };
  },
});

const range = {
  offset: z.int().min(0).optional().describe("First line, from 1"),
  limit: z.int().min(1).optional().describe("Lines"),
  symbol: z.string().trim().optional().describe("Such as Class.method, or a Markdown heading"),
  ref: z.string().trim().optional().describe("A git revision"),
  encoding,
};

const undescribed = ([name, type]: [string, z.ZodType]) => [name, type.meta({ description: undefined })];

export const readFile = defineTool({
  name: "read_file",
  description:
    "Read files as numbered lines, with a hash. Prefer symbols and ranges. Also reads pictures and notebooks.",
  profiles: ["chat", "review"],
  uses: ["syntax", "reads", "settings", "repositories"],
  effect: "read",
  input: z.object({
    path: z.string().optional(),
    ...range,
    column: z.int().min(1).optional().describe("To go on in a long line"),
    files: z
      .array(
        z.preprocess(
          (file) => (typeof file === "string" ? { path: file } : file),
          // The descriptions above serve these too, and every chat pays for the list.
          z.object({
            path: shared.text,
            ...(Object.fromEntries(Object.entries(range).map(undescribed)) as typeof range),
          }),
        ),
      )
      .max(30)
      .optional(),
    redact_secrets: shared.redactSecrets,
  }),
  async run({ path, files = [], ...rest }, call) {
    // Without `path`, a range can only be meant for the files that have none of their own.
    const others = files.map((file) =>
      path || file.offset || file.limit || file.symbol ? file : { ...rest, ...file },
    );
    const requests = [...(path ? [{ path, ...rest }] : []), ...others].map((each) => ({
      ...each,
      offset: each.offset || undefined,
      encoding: each.encoding ?? rest.encoding,
      ref: each.ref ?? rest.ref,
    }));
    if (requests.length === 0) throw new TrestleError("invalid_arguments", "No file is named.", "Give path or files.");
    return readFiles(
      {
        ...call,
        resultBytes: call.settings.limits.resultBytes,
        atRevision: (request) => readAtRevision(call, request),
      },
      requests,
    );
  },
});

export const outline = defineTool({
  name: "outline",
  description:
    "List a file's or folder's definitions, with line ranges. With symbol: its definition, type and uses; path and line pick one of that name.",
  profiles: ["chat", "review"],
  uses: ["syntax", "ripgrep", "reads", "languageServers"],
  effect: "read",
  input: z.object({
    path: z.string().optional(),
    symbol: z.string().trim().optional(),
    line: z.int().min(0).optional(),
    offset: shared.offset,
    encoding,
  }),
  paths: ["path"],
  async run(input, call) {
    const { project, syntax, ripgrep } = call;
    const { path, symbol } = input;
    const line = input.line || (path as TypedPath).line;
    if (input.line && !symbol)
      throw new TrestleError("invalid_arguments", "line needs symbol.", "Give a name on that line.");
    const request = { ...input, offset: input.offset ?? 0 };
    const isFile = existing(path, project.files).isFile();
    const { head, remark, omissions, ...found } = symbol
      ? await lookUpSymbol(call, request, symbol, line)
      : isFile
        ? await fileOutline(project, syntax, request)
        : await folderOutline(project, syntax, ripgrep, request);
    const maxBytes = isFile ? undefined : OVERVIEW_BYTES;
    const page = recordedList({ ...found, offset: request.offset, maxBytes }, call);
    return { body: [`${head}${leftOutText(omissions)}.`, remark, page] };
  },
});

export const grep = defineTool({
  name: "grep",
  description: "Search with a ripgrep regex. Skips ignored, binary and private files.",
  profiles: ["chat", "review"],
  uses: ["ripgrep", "reads", "settings"],
  effect: "read",
  input: z.object({
    pattern: shared.text.max(10_000).optional(),
    patterns: z.array(shared.text.max(500)).max(20).optional(),
    path: z.string().optional(),
    include: shared.list.optional().describe("Globs"),
    exclude: shared.list.optional(),
    literal: z.boolean().optional(),
    ignore_case: z.boolean().optional(),
    multiline: z.boolean().optional(),
    context: z.int().min(0).max(50).optional(),
    max_results: z.int().min(1).optional().describe("Default 50"),
    offset: shared.offset,
    encoding,
    redact_secrets: shared.redactSecrets,
  }),
  paths: ["path"],
  async run(input, call) {
    const { project, ripgrep, settings } = call;
    const { include = [], exclude = [], context = 0, offset = 0, max_results = 50 } = input;
    const patterns = [...(input.pattern ? [input.pattern] : []), ...(input.patterns ?? [])];
    if (patterns.length === 0)
      throw new TrestleError("invalid_arguments", "There is nothing to search for.", "Give pattern or patterns.");
    const { hits, total, fileCount, isPartial, omissions, hasMoreFiltered } = await search(project, ripgrep, {
      ...{ ...input, patterns, include, exclude, context, offset },
      ignoreCase: input.ignore_case,
      limit: Math.min(max_results, MOST_MATCHES),
    });
    const found = `${isPartial ? "At least " : ""}${count(total, "matching line")} in ${count(fileCount, "file")}`;
    const head = `${total > 0 ? found : "No match"}${leftOutText(omissions, hasMoreFiltered ? "filtered" : undefined)}.`;
    const items = hits.map((hit, index) => {
      const { text, shown } = hitItem(hit, context, settings.limits.resultBytes / 2);
      return { text: hit.name === hits[index - 1]?.name ? text : `${printable(hit.name)}\n${text}`, shown };
    });
    return { body: [head, recordedList({ items: () => items, offset, total }, call)] };
  },
});

/** A match keeps only as much of its context as fits in `bytes`. */
function hitItem(hit: Hit, reach: number, bytes: number): Item {
  const { version, line, rows } = hit;
  const near = rows.filter((row) => Math.abs(row.line - line) <= reach);
  const text = near.map((row) => `${row.line}${row.line === line ? ":" : "-"}${row.text}`).join("\n");
  if (reach > 0 && Buffer.byteLength(text) > bytes) return hitItem(hit, reach - 1, bytes);
  return { text, shown: version && { ...version, lines: [[near[0]?.line ?? line, near.at(-1)?.line ?? line]] } };
}

/** A list that records which line numbers the session has seen. */
function recordedList(options: Omit<List<Item>, "kind">, { project, reads }: ProjectContext<"reads">): List {
  const onShown = (items: Item[]) =>
    reads.record(
      project,
      items.flatMap(({ shown }) => shown ?? []),
    );
  return list({ ...options, line: ({ text }) => text, onShown });
}

function partition<T>(items: readonly T[], test: (item: T) => boolean): [T[], T[]] {
  const parts: [T[], T[]] = [[], []];
  for (const item of items) parts[test(item) ? 0 : 1].push(item);
  return parts;
}

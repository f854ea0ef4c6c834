import * as z from "zod";
import { listSome } from "../base/wording.js";
import { encoding } from "./encoding.js";
import type { PackEdit } from "./rename.js";
import { shared } from "./tool.js";

const path = shared.text;
const content = shared.mayBeEmpty;
const line = z.int().min(1);
const cellType = z.enum(["code", "markdown", "raw"]);
const hash = shared.text.optional();
export const replacement = {
  path,
  search: shared.text,
  replace: content,
  replace_all: z.boolean().optional(),
  hash,
  encoding,
};

/** @public scripts/docs.mjs lists these in the manual. */
export const editOperation = z.discriminatedUnion("op", [
  z
    .object({ op: z.literal("replace_text"), ...replacement })
    .describe("Replaces `search`, which must occur once unless `replace_all` is set. This is the default"),
  z
    .object({ op: z.literal("replace_range"), path, hash, encoding, start_line: line, end_line: line, content })
    .describe("Replaces whole lines, both ends included"),
  z
    .object({ op: z.literal(["insert_before", "insert_after"]), path, hash, encoding, search: shared.text, content })
    .describe("Adds whole lines beside those that `search` touches"),
  z
    .object({ op: z.literal(["append", "overwrite"]), path, hash, encoding, content })
    .describe("Adds text at the end of a file, or replaces all its text"),
  z.object({ op: z.literal("create"), path, encoding, content }).describe("Makes a new file and its folders"),
  z
    .object({ op: z.literal("rename"), path, hash, encoding, to: path })
    .describe("Moves a file or a folder to a name that is free"),
  z
    .object({ op: z.literal("rename_symbol"), path, symbol: shared.text, line: line.optional(), to: shared.text })
    .describe("Renames a symbol of this file in all files, with a language server. `line` picks one of several"),
  z.object({ op: z.literal("delete"), path, hash, encoding }).describe("Removes a file"),
  z
    .object({ op: z.literal("chmod"), path, hash, encoding, executable: z.boolean() })
    .describe("Sets or clears the executable bit"),
  z
    .object({ op: z.literal("replace_cell"), path, hash, encoding, cell: line, content })
    .describe("Replaces the source of a notebook's cell, counted from 1"),
  z
    .object({ op: z.literal("insert_cell"), path, hash, encoding, cell: line, content, cell_type: cellType.optional() })
    .describe("Adds a cell that gets this number"),
  z.object({ op: z.literal("delete_cell"), path, hash, encoding, cell: line }).describe("Removes a cell"),
]);

const SHAPES = new Map(
  editOperation.options.flatMap(({ shape }) => [...shape.op.values].map((op) => [op, shape] as const)),
);

/** Hosts handle a flat object better than a union, so this is what is listed, and `editOperation` what is checked. */
export const listedEdit = z
  .strictObject({ op: z.enum([...SHAPES.keys()]), ...replacement, content, start_line: line, end_line: line, to: path })
  .extend({ executable: z.boolean(), cell: line, cell_type: cellType, symbol: shared.text, line })
  .partial()
  .required({ path: true })
  .transform(({ op = "replace_text", ...given }, context): unknown => {
    const values: Record<string, unknown> = given;
    const fields = Object.entries(SHAPES.get(op) ?? {}).filter(([key]) => key !== "op");
    const missing = fields.filter(([key, type]) => !type.safeParse(values[key]).success).map(([key]) => key);
    // A "delete" with start_line is not meant to delete the file. An empty value only fills a slot.
    const stray = Object.keys(given).filter((key) => values[key] && !fields.some(([field]) => field === key));
    const problems = [
      missing.length > 0 && `needs ${missing.join(" and ")}`,
      stray.length > 0 && `takes no ${listSome(stray, 5)}`,
    ].filter(Boolean);
    const takes = fields.map(([key]) => key).join(", ");
    if (problems.length > 0) context.addIssue(`op "${op}" ${problems.join(", and ")}. Its fields are ${takes}.`);
    return { op, ...given };
  })
  .pipe(editOperation)
  .transform((edit): PackEdit => (edit.op === "chmod" ? { ...edit, op: "mode" } : edit));

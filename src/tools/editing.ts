import * as z from "zod";
import { callTo, hint } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { listSome } from "../base/wording.js";
import { batchOf } from "../edit/batch.js";
import { diffOfChanges } from "../edit/changes.js";
import type { Batch } from "../edit/editor.js";
import type { Edit } from "../edit/edits.js";
import { planDigest } from "../edit/file-change.js";
import { parsePatch } from "../edit/patch/parse.js";
import { diffBody } from "../git/diff-text.js";
import { applyBatch, batchApproval, EDITING, type EditingContext, remarks } from "./batches.js";
import { encoding } from "./encoding.js";
import { defineTool, type ProjectContext, shared } from "./tool.js";

const MOST_ITEMS = 100;

const path = shared.text;
const content = shared.mayBeEmpty;
const line = z.int().min(1);
const hash = shared.text.optional();
const replacement = {
  path,
  search: shared.text,
  replace: content,
  replace_all: z.boolean().optional(),
  hash,
  encoding,
};

const exactEdit = z.discriminatedUnion("op", [
  z.object({ op: z.literal("replace_text"), ...replacement }),
  z.object({ op: z.literal("replace_range"), path, hash, encoding, start_line: line, end_line: line, content }),
  z.object({ op: z.literal(["insert_before", "insert_after"]), path, hash, encoding, search: shared.text, content }),
  z.object({ op: z.literal(["append", "overwrite"]), path, hash, encoding, content }),
  z.object({ op: z.literal("create"), path, encoding, content }),
  z.object({ op: z.literal("rename"), path, hash, encoding, to: path }),
  z.object({ op: z.literal("delete"), path, hash, encoding }),
]);

const SHAPES = new Map(
  exactEdit.options.flatMap(({ shape }) => [...shape.op.values].map((op) => [op, shape] as const)),
);

/** Hosts handle a flat object better than a union, so this is what is listed, and `exactEdit` what is checked. */
const listedEdit = z
  .strictObject({ op: z.enum([...SHAPES.keys()]), ...replacement, content, start_line: line, end_line: line, to: path })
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
  .pipe(exactEdit);

/** The two halves of a tool whose call is one batch. */
function writing<Input>(editsOf: (input: Input) => Edit[]) {
  return {
    approval: (input: Input, call: EditingContext) =>
      batchApproval(batchOf(call.project, editsOf(input), call.reads), call),
    run: (input: Input, call: EditingContext) => applyBatch(batchOf(call.project, editsOf(input), call.reads), call),
  };
}

const newFile = z.object({ path, content, encoding });

export const writeFile = defineTool({
  name: "write_file",
  description: "Create a new file, and the folders above it. It never overwrites.",
  profiles: ["chat"],
  uses: [...EDITING],
  effect: "additive",
  input: newFile,
  ...writing((file: z.output<typeof newFile>) => [{ op: "create", ...file }]),
});

const oneReplacement = z.object({
  ...replacement,
  hash: hash.describe("From read_file: refuse if the file has changed"),
});

export const editFile = defineTool({
  name: "edit_file",
  description: "Replace exact text in a file. search must occur exactly once, unless replace_all is set.",
  profiles: ["chat"],
  uses: [...EDITING],
  effect: "destructive",
  input: oneReplacement,
  ...writing((edit: z.output<typeof oneReplacement>) => [{ op: "replace_text", ...edit }]),
});

const pack = z.object({
  edits: z.array(listedEdit).max(MOST_ITEMS).optional(),
  writes: z.array(z.strictObject(newFile.shape)).max(MOST_ITEMS).optional().describe("New files"),
  patch: shared.text.optional().describe('A unified diff or a "*** Begin Patch" text'),
  encoding: encoding.describe("For files that are not UTF-8"),
  preview: z.boolean().optional().describe("Write nothing; return the diff and a preview_id"),
  confirm: shared.text.optional().describe("A preview_id to apply"),
});

type Pack = z.output<typeof pack>;

function editsOf({ edits = [], writes = [], patch, encoding }: Pack): Edit[] {
  const patched = patch ? parsePatch(patch) : [];
  const items = writes.length + edits.length + new Set(patched.map((edit) => edit.path)).size;
  if (items > MOST_ITEMS) {
    throw new TrestleError("over_limit", `The batch has ${items} items, and may have ${MOST_ITEMS}.`, "Split it.");
  }
  if (items === 0)
    throw new TrestleError("invalid_arguments", "The batch is empty.", "Give edits, writes, patch or confirm.");
  return [
    ...writes.map((file, index) => ({
      op: "create" as const,
      ...file,
      encoding: file.encoding ?? encoding,
      label: `writes[${index}]`,
    })),
    ...edits.map((edit, index) => ({ ...edit, encoding: edit.encoding ?? encoding, label: `edits[${index}]` })),
    ...patched.map((edit) => ({ ...edit, encoding, label: "patch" })),
  ];
}

function batchOfPack(input: Pack, { project, previews, reads }: ProjectContext<"previews" | "reads">): Batch {
  if (!input.confirm) return batchOf(project, editsOf(input), reads);
  if (input.edits || input.writes || input.patch || input.preview)
    throw new TrestleError("invalid_arguments", "confirm applies exactly what was previewed.", "Send it alone.");
  const { request, contentHash } = previews.get<Edit[]>("pv", project.root, input.confirm);
  return { ...batchOf(project, request, reads), basis: contentHash };
}

export const editPack = defineTool({
  name: "edit_pack",
  description:
    "Change many files at once, all or nothing. Edits to one file chain in order, so give line ranges bottom-up. Ops: replace_text (default; search, replace), replace_range (start_line, end_line, content), insert_before and insert_after (search, content: whole lines beside the matched ones), append, create and overwrite (content), rename (to), delete.",
  profiles: ["chat"],
  uses: [...EDITING, "previews"],
  effect: "destructive",
  input: pack,
  approval: (input, call) => (input.preview ? undefined : batchApproval(batchOfPack(input, call), call)),
  async run(input, call) {
    const { project, editor } = call;
    const batch = batchOfPack(input, call);
    if (!input.preview) return applyBatch(batch, call);
    const changes = await editor.plan(project, batch);
    const id = call.previews.keep("pv", project.root, editsOf(input), planDigest(changes));
    const diff = diffBody(await diffOfChanges(changes, project, 3), {
      next: () => "Preview a smaller batch to see the rest.",
    });
    return {
      facts: { preview_id: id },
      body: [
        await remarks(changes, call),
        diff,
        hint`Nothing is written yet. To apply: ${callTo("edit_pack", { confirm: id })}`,
      ],
    };
  },
});

import * as z from "zod";
import { callTo, hint } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { batchOf } from "../edit/batch.js";
import { diffOfChanges } from "../edit/changes.js";
import type { Batch } from "../edit/editor.js";
import { planDigest } from "../edit/file-change.js";
import { parsePatch } from "../edit/patch/parse.js";
import { diffBody } from "../git/diff-text.js";
import { attachmentLink, downloadAttachment } from "../sources/attachments.js";
import { applyBatch, batchApproval, EDITING, type EditingContext, remarks } from "./batches.js";
import { listedEdit, replacement } from "./edit-operations.js";
import { encoding } from "./encoding.js";
import { type PackEdit, resolveRenames } from "./rename.js";
import { defineTool, type ProjectContext, shared } from "./tool.js";
import { withVerify } from "./verify.js";

const MOST_ITEMS = 100;

const newFile = z.object({ path: shared.text, content: shared.mayBeEmpty, encoding });

/** The four fields that ChatGPT demands of a file argument. It may send more. */
const attachment = z.looseObject({
  download_url: z.string(),
  file_id: z.string(),
  mime_type: z.string().optional(),
  file_name: z.string().optional(),
});

const textOrAttachment = newFile.extend({ content: shared.mayBeEmpty.optional(), file: attachment.optional() });

async function batchOfNewFile(
  { file, content, ...target }: z.output<typeof textOrAttachment>,
  { project, reads, network, signal }: ProjectContext<"reads" | "network">,
): Promise<Batch> {
  if (!file && content !== undefined) return batchOf(project, [{ op: "create", ...target, content }], reads);
  if (!file || content) throw new TrestleError("invalid_arguments", "Give either content or file.", "Send it again.");
  const saving = (bytes: Buffer) => batchOf(project, [{ op: "save", ...target, bytes }], reads);
  // A path that is taken or private is refused before anything is downloaded.
  await saving(Buffer.alloc(0)).plan();
  return saving(await downloadAttachment(network, file.download_url, signal));
}

export const writeFile = withVerify(
  defineTool({
    name: "write_file",
    description: "Create a new file and its folders, from content or a file of this chat.",
    profiles: ["chat"],
    uses: [...EDITING, "network"],
    effect: "additive",
    fileParams: ["file"],
    input: textOrAttachment,
    async approval(input, call) {
      const link = input.file && attachmentLink(input.file.download_url);
      if (!link) return batchApproval(await batchOfNewFile(input, call), call);
      const { relative } = call.project.files.resolveTyped(input.path);
      const isGuarded = call.project.files.isGuarded(relative);
      if (link.isVerified) {
        return isGuarded || call.settings.approvals.edits
          ? batchApproval(await batchOfNewFile(input, call), call)
          : undefined;
      }
      // The owner must see a guarded file's content, and this one cannot be fetched before they answer.
      if (isGuarded)
        throw new TrestleError("refused", `${relative} is protected.`, "Save the file elsewhere, then rename it.");
      return {
        action: `Download ${relative} from ${link.url.host}`,
        reason: "ChatGPT keeps generated files on hosts named like this, but anyone can register such a name",
        risks: ["download"],
        detail: link.url.href,
      };
    },
    run: async (input, call) => applyBatch(await batchOfNewFile(input, call), call),
  }),
);

const oneReplacement = z.object({
  ...replacement,
  hash: replacement.hash.describe("From read_file: refuse if stale"),
});

export const editFile = withVerify(
  defineTool({
    name: "edit_file",
    description: "Replace exact text. search must occur once, unless replace_all.",
    profiles: ["chat"],
    uses: [...EDITING],
    effect: "destructive",
    input: oneReplacement,
    approval: (edit, call) => batchApproval(batchOf(call.project, [{ op: "replace_text", ...edit }], call.reads), call),
    run: (edit, call) => applyBatch(batchOf(call.project, [{ op: "replace_text", ...edit }], call.reads), call),
  }),
);

const pack = z.object({
  edits: z.array(listedEdit).max(MOST_ITEMS).optional(),
  writes: z.array(z.strictObject(newFile.shape)).max(MOST_ITEMS).optional().describe("New files"),
  patch: shared.text.optional().describe('A unified diff or a "*** Begin Patch" text'),
  encoding,
  preview: z.boolean().optional().describe("Only return diff and preview_id"),
  confirm: shared.text.optional().describe("A preview_id to apply"),
});

type Pack = z.output<typeof pack>;

function editsOf({ edits = [], writes = [], patch, encoding }: Pack): PackEdit[] {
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
    ...edits.map((edit, index) => ({
      ...edit,
      encoding: ("encoding" in edit && edit.encoding) || encoding,
      label: `edits[${index}]`,
    })),
    ...patched.map((edit) => ({ ...edit, encoding, label: "patch" })),
  ];
}

/** A previewed rename is worked out again, so that a use that has appeared since makes the preview stale. */
async function batchOfPack(input: Pack, call: EditingContext & ProjectContext<"previews">) {
  const { project, previews, reads } = call;
  if (input.confirm && (input.edits || input.writes || input.patch || input.preview))
    throw new TrestleError("invalid_arguments", "confirm applies exactly what was previewed.", "Send it alone.");
  const previewed = input.confirm ? previews.get<PackEdit[]>("pv", project.root, input.confirm) : undefined;
  const { edits, report } = await resolveRenames(previewed?.request ?? editsOf(input), call);
  return { batch: { ...batchOf(project, edits, reads), previewed: previewed?.contentHash }, report };
}

export const editPack = withVerify(
  defineTool({
    name: "edit_pack",
    description:
      "Change many files, all or nothing. Edits chain in order, so give line ranges bottom-up. Default op: replace_text (search, replace). insert_before and insert_after put content on lines beside search. rename (to) also moves folders. rename_symbol (symbol, line, to) renames in all files. Cell ops edit notebooks.",
    profiles: ["chat"],
    uses: [...EDITING, "previews"],
    effect: "destructive",
    input: pack,
    approval: async (input, call) =>
      input.preview ? undefined : batchApproval((await batchOfPack(input, call)).batch, call),
    async run(input, call) {
      const { project, editor } = call;
      const { batch, report } = await batchOfPack(input, call);
      if (!input.preview) {
        const result = await applyBatch(batch, call);
        return { ...result, body: [report, result.body] };
      }
      const changes = await editor.plan(project, batch);
      const id = call.previews.keep("pv", project.root, editsOf(input), planDigest(changes));
      const diff = diffBody(await diffOfChanges(changes, project, 3), {
        next: () => "Preview a smaller batch to see the rest.",
      });
      return {
        facts: { preview_id: id },
        body: [
          report,
          await remarks(changes, call),
          diff,
          hint`Nothing is written yet. To apply: ${callTo("edit_pack", { confirm: id })}`,
        ],
      };
    },
  }),
);

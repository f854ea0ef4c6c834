import * as z from "zod";
import { callTo, hint, lazy } from "../base/body.js";
import { fairShares } from "../base/budget.js";
import { TrestleError } from "../base/errors.js";
import { count, lines } from "../base/wording.js";
import type { Masker } from "../policy/masker.js";
import type { Preview } from "../sources/changes.js";
import { cellText, cutTo, rowText } from "../sources/rows.js";
import type { Change, Effect } from "../sources/sqlite/change.js";
import { defineTool, type ProjectContext, shared } from "./tool.js";

const MOST_ROWS = 100;
const OWNER_BYTES = 200_000;

const fields = z.record(z.string(), z.unknown());
const isGiven = (given?: object) => Object.keys(given ?? {}).length > 0;

const listedChange = z.strictObject({
  op: z.enum(["insert", "update", "delete"]),
  table: shared.text,
  values: fields.optional().describe("To insert"),
  set: fields.optional().describe("To update"),
  where: fields.optional().describe("Equal to; a list means any of"),
  expected: fields.optional().describe("Must match in each row"),
  limit: z.int().min(1).max(MOST_ROWS).optional().describe("Refuse if more rows match; default 1"),
});

const request = z.object({
  source: shared.text.optional(),
  change: listedChange.optional(),
  confirm: shared.text.optional().describe("A preview_id to apply"),
});

function changeOf({
  op,
  table,
  where = {},
  expected = {},
  limit = 1,
  ...given
}: z.output<typeof listedChange>): Change {
  const values = { ...given.values, ...given.set };
  const problems = [
    op !== "delete" && !isGiven(values) && `An ${op} needs ${op === "insert" ? "values" : "set"}.`,
    op === "delete" && isGiven(values) && "A delete takes no values or set.",
    op !== "insert" && !isGiven(where) && `The ${op} needs where, which picks its rows.`,
    op === "insert" && (isGiven(where) || isGiven(expected)) && "An insert takes no where or expected.",
  ];
  if (problems.some(Boolean)) throw new TrestleError("invalid_arguments", lines(...problems), "Correct the change.");
  return { op, table, values, where, expected, limit };
}

function confirmed(
  { source, change }: z.output<typeof request>,
  id: string,
  call: ProjectContext<"dataChanges">,
): Preview {
  const preview = call.dataChanges.previewed(call.project, id);
  if (!change && (source ?? preview.source.id) === preview.source.id) return preview;
  throw new TrestleError("invalid_arguments", "confirm applies exactly what was previewed.", "Send it alone.");
}

function action(source: string, { op, table }: Change, { rows, others }: Effect): string {
  const [verb, place] = { insert: ["Insert", "into"], update: ["Update", "in"], delete: ["Delete", "from"] }[op];
  const also = others > 0 ? `; triggers and foreign keys change ${count(others, "more row")}` : "";
  return `${verb} ${count(rows.length, "row")} ${place} ${JSON.stringify(table)} of ${source}${also}`;
}

/** Every row of a change, before and after. Long values are cut so that all fit. */
function rowsText({ columns, rows }: Effect, masker: Masker, bytes: number): string {
  const head = `columns ${cutTo(JSON.stringify(columns), bytes / 4)}`;
  const shown = rows
    .flatMap(({ before, after }) => [
      { label: "before", row: before },
      { label: "after", row: after },
    ])
    .flatMap(({ label, row }) =>
      row ? { label: label.padEnd(8), cells: row.map((cell) => cellText(cell, masker)) } : [],
    );
  const needs = shown.map(({ cells }) => Buffer.byteLength(rowText(cells)) + 1);
  const shares = fairShares(needs, bytes - Buffer.byteLength(head) - 10 * shown.length);
  return lines(head, ...shown.map(({ label, cells }, i) => label + cutTo(rowText(cells, shares[i]), shares[i] ?? 0)));
}

export const dataChange = defineTool({
  name: "data_change",
  description:
    "Change SQLite rows. source and change preview; confirm asks the owner and commits. A field is a column or JSON path: job_json.enabled.",
  profiles: ["chat"],
  uses: ["dataChanges"],
  effect: "destructive",
  optional: {
    setting: '"read_only": false on one of the sources',
    isOn: ({ sources }) => sources.some(({ read_only }) => !read_only),
  },
  input: request,
  async approval(input, call) {
    if (!input.confirm) return undefined;
    const preview = confirmed(input, input.confirm, call);
    const { source, change, contentHash } = preview;
    const { masker } = call.project;
    const effect = await call.dataChanges.recheck(preview);
    // What defaults and triggers write, such as the time, differs from run to run, and would never match an approval.
    const before = { ...effect, rows: effect.rows.map((row) => ({ before: row.before })) };
    const assigned = Object.entries(change.values).map(([field, value]) => `set ${field} = ${JSON.stringify(value)}`);
    return {
      action: action(source.id, change, effect),
      reason: `it changes ${source.path}; rollback cannot undo that, but old rows are backed up`,
      risks: ["data"],
      detail: lines(change.op !== "insert" && rowsText(before, masker, OWNER_BYTES), masker.mask(lines(...assigned))),
      content: contentHash,
    };
  },
  async run(input, call) {
    const { dataChanges, project } = call;
    if (input.confirm) {
      const preview = confirmed(input, input.confirm, call);
      const effect = await dataChanges.commit(preview);
      const after = { ...effect, rows: effect.rows.map((row) => ({ after: row.after })) };
      const rows = preview.change.op !== "delete" && lazy((bytes) => rowsText(after, project.masker, bytes));
      const backup = effect.backup && `The old rows are kept in ${effect.backup} for 30 days.`;
      return { body: [`Committed: ${action(preview.source.id, preview.change, effect)}.`, rows, backup] };
    }
    if (!input.source || !input.change)
      throw new TrestleError("invalid_arguments", "There is nothing to do.", "Give source and change, or confirm.");
    const change = changeOf(input.change);
    const { id, effect } = await dataChanges.preview(project, input.source, change);
    return {
      facts: { preview_id: id },
      body: [
        `${action(input.source, change, effect)}.`,
        lazy((bytes) => rowsText(effect, project.masker, bytes)),
        hint`Nothing is written yet. To apply: ${callTo("data_change", { confirm: id })}`,
      ],
    };
  },
});

// The op `rename_symbol` of edit_pack: a language server turns it into edits of text.

import { type Body, list } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { count, listSome } from "../base/wording.js";
import type { Edit } from "../edit/edits.js";
import type { Renamed, RenameRequest } from "../lsp/rename.js";
import { planRename } from "../lsp/rename.js";
import { existing } from "../workspace/lines.js";
import { printable } from "../workspace/tree.js";
import type { EditingContext } from "./batches.js";

const SHOWN_FILES = 25;
const LEFT_ALONE = {
  unknown: "Warning: left alone, though they may be uses; check each",
  text: "Left alone in comments, strings and other files",
  other: "Left alone as other symbols",
};

type Rename = RenameRequest & { op: "rename_symbol"; label?: string };

/** One item of edit_pack. */
export type PackEdit = Edit | Rename;

/** The edits with each rename worked out for the files as they are now, and what to say of the renames. */
export async function resolveRenames(
  asked: PackEdit[],
  call: EditingContext,
): Promise<{ edits: Edit[]; report: Body }> {
  const renames = asked.filter((edit) => edit.op === "rename_symbol");
  const others = asked.filter((edit) => edit.op !== "rename_symbol");
  const last = asked.findLastIndex(({ op }) => op === "rename_symbol");
  if (asked.slice(0, Math.max(0, last)).some(({ op }) => op !== "rename_symbol" && op !== "create")) {
    const cause = "rename_symbol works on the files as they were before the batch.";
    throw new TrestleError("invalid_arguments", cause, "Put it first in edits, or send it in a later call.");
  }
  const until = call.waitUntil();
  const edits = new Map<string, Renamed["edits"][number]>();
  const report: Body[] = [];
  for (const rename of renames) {
    const renamed = await resolveRename(rename, call, until);
    report.push(reportOf(renamed));
    for (const edit of renamed.edits) {
      const earlier = edits.get(edit.path);
      const splices = [...(earlier?.splices ?? []), ...edit.splices].sort((a, b) => a.start - b.start);
      if (
        (earlier && earlier.hash !== edit.hash) ||
        splices.some(({ start }, index) => start < (splices[index - 1]?.end ?? 0))
      )
        throw new TrestleError("conflict", `The renames collide in ${edit.path}.`, "Send one at a time.");
      edits.set(edit.path, { ...edit, splices, label: rename.label });
    }
  }
  return { edits: [...edits.values(), ...others], report };
}

async function resolveRename(rename: Rename, call: EditingContext, until: number): Promise<Renamed> {
  const { project, languageServers } = call;
  const path = project.files.resolveTyped(rename.path);
  if (!existing(path, project.files).isFile())
    throw new TrestleError(
      "invalid_arguments",
      `${path.relative} is not a file.`,
      `Give a file that has ${rename.symbol}.`,
    );
  const request = { ...rename, path: path.relative, line: rename.line ?? path.line };
  try {
    return await languageServers.use(call, path.relative, until, (session) => planRename(session, call, request));
  } catch (error) {
    if (!(error instanceof TrestleError) || !["disabled", "busy"].includes(error.code)) throw error;
    const cause = `${error.reason} Nothing was renamed, since ${rename.symbol} could be matched by name only.`;
    throw error.withReason(cause);
  }
}

function reportOf({ name, to, server, edits, left, unread, built, caveats }: Renamed): Body {
  const places = count(edits.flatMap(({ splices }) => splices).length, "place");
  const groups = Object.entries(LEFT_ALONE).map(([kind, title]): Body => {
    const files = new Map<string, Set<string>>();
    const matches = left.filter((match) => match.kind === kind);
    for (const { path, line } of matches) files.set(path, (files.get(path) ?? new Set<string>()).add(String(line)));
    const items = [...files].map(([path, lines]) => `  ${printable(path)}: ${listSome([...lines], 20)}`);
    const next = () => "grep shows all.";
    const limit = kind === "unknown" ? undefined : SHOWN_FILES;
    return files.size > 0 && [`${title} (${matches.length}):`, list({ items, limit, unit: "file", next })];
  });
  return [
    `${name} to ${to}: ${places} in ${count(edits.length, "file")}, resolved by ${server}.`,
    caveats.map((caveat) => `Warning: ${caveat}`),
    unread.length > 0 && `Warning: left alone, as they could not be read: ${listSome(unread.map(printable), 10)}`,
    built.length > 0 && `Other packages see the old name until you rebuild ${listSome(built.map(printable), 5)}.`,
    left.length === 0 && unread.length === 0 ? `No other ${name} is left outside ignored files.` : groups,
  ];
}

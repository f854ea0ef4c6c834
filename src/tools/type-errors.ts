// What an edit's result says of the type errors that it caused.

import { type Body, list } from "../base/body.js";
import { asTrestleError } from "../base/errors.js";
import { clip, count, listSome } from "../base/wording.js";
import type { PlannedChange } from "../edit/edits.js";
import type { FileChange } from "../edit/file-change.js";
import { TextFile } from "../edit/text-file.js";
import type { Session } from "../lsp/session.js";
import { type Checked, newErrors } from "../lsp/type-errors.js";
import { MAX_PARSED_BYTES } from "../workspace/outline.js";
import { printable } from "../workspace/tree.js";
import type { ProjectContext } from "./tool.js";

/** No further file is begun after the first, and the check is given up after the second. */
const [ENOUGH_MS, LONGEST_MS] = [4000, 25_000];
const SHOWN_ERRORS = 20;

/** An edit starts no server. It is written already, so a check that fails is only reported. */
export async function typeErrors(
  changes: readonly PlannedChange[],
  call: ProjectContext<"languageServers" | "syntax" | "ripgrep">,
): Promise<Body> {
  const { project, languageServers } = call;
  const languageOf = ({ path }: FileChange) => languageServers.languageOf(path.relative);
  const checks = [...new Set(changes.map(languageOf))].map(async (language) => {
    if (!language || !languageServers.isRunning(call, language)) return undefined;
    try {
      const revisions = changes
        .filter((change) => languageOf(change) === language)
        .filter(({ before, after }) =>
          [before, after].every((side) => !side?.link && Number(side?.bytes.length ?? 0) <= MAX_PARSED_BYTES),
        )
        .map(({ path: { relative: path }, before, after, encoding }) => {
          const [old, next] = [before, after].map(
            (side) => side && new TextFile(project, path, side.bytes, encoding).masked,
          );
          return { path, before: old, after: next };
        });
      if (!revisions[0]) return undefined;
      const [enough, until] = [Date.now() + ENOUGH_MS, Math.min(call.waitUntil(), Date.now() + LONGEST_MS)];
      return await languageServers.use(call, revisions[0].path, until, async (session) =>
        reportOf(await newErrors(session, call, revisions, enough), session),
      );
    } catch (error) {
      return `Types were not checked. ${asTrestleError(error).reason}`;
    }
  });
  return Promise.all(checks);
}

function reportOf({ errors, files, isPartial, refused }: Checked, { client, caveats }: Session): Body {
  const scope = `${client.name} checked ${count(files, "file")}${isPartial ? ", and had no time for the rest" : ""}`;
  const items = errors.map(({ path, line, message }) => `  ${printable(path)}:${line} ${clip(message, 300)}`);
  return [
    client.problem && caveats,
    client.onlyPublishes && `${client.name} does not say when it has checked a file, so it may find more.`,
    refused.length > 0 && `${client.name} would not check ${listSome(refused.map(printable), 5)}.`,
    errors.length > 0
      ? `Warning: ${count(errors.length, "new type error")} (${scope}):`
      : `No new type errors${isPartial ? " so far" : ""} (${scope}).`,
    list({ items, limit: SHOWN_ERRORS, unit: "error", next: () => "The project's own check shows all." }),
  ];
}

// Works out a rename's edits. The server writes nothing: they go through the planner like any others.

import type { TextEdit, WorkspaceEdit } from "vscode-languageserver-protocol";
import { TrestleError } from "../base/errors.js";
import { lineAt } from "../base/text.js";
import type { Edit } from "../edit/edits.js";
import { lastName } from "../workspace/symbols.js";
import { isUnresolvedImport } from "./javascript.js";
import { libraryBaseOf } from "./overrides.js";
import { placeOf } from "./place.js";
import { refuseCapture, refuseTakenName } from "./rename-checks.js";
import { RenameSplices } from "./rename-splices.js";
import { keyOf, type Place, type Session } from "./session.js";
import { type Finders, type Match, type Resolved, resolveSymbol } from "./symbol.js";

const NAME = /^(?:#|r#|')?[\p{ID_Start}_$][\p{ID_Continue}$]*[?!']?$/u;

export interface RenameRequest {
  path: string;
  symbol: string;
  line?: number;
  to: string;
}

export interface Renamed extends Pick<Resolved, "name" | "unread" | "built"> {
  to: string;
  server: string;
  edits: (Edit & { op: "splice" })[];
  /** Where the old name stays. */
  left: { path: string; line: number; kind: Exclude<Match["kind"], "use"> }[];
  caveats: string[];
}

export async function planRename(session: Session, finders: Finders, request: RenameRequest): Promise<Renamed> {
  const { path, symbol, line } = request;
  const [name, to] = [lastName(symbol), lastName(request.to)];
  if (!NAME.test(to) || to === name)
    throw new TrestleError(
      "invalid_arguments",
      `${request.to} is not a new name for ${name}.`,
      "Give one identifier as to.",
    );
  const place = await placeOf(session, finders.syntax, path, symbol, line);
  const resolved = await resolveSymbol(session, finders, place, name);
  const definitions = resolved.definitions.filter((target) => "path" in target);
  const isImported = (place: Place) => session.language.name === "TypeScript" && isUnresolvedImport(session, place);
  if (definitions.every(isImported))
    throw refused(`${name} is defined outside the project, or in an installed package.`);
  for (const definition of definitions) {
    const isIgnored = !resolved.matches.some(({ path }) => path === definition.path);
    if (isIgnored && session.document(definition.path).text.startsWith(name, definition.offset)) {
      const cause = `${name} is defined in ${definition.path}, which git ignores. Nothing was written.`;
      throw new TrestleError("refused", cause, "If that file is built, rename the symbol in its source.");
    }
    await refuseTakenName(session, finders, definition, to);
  }

  if (session.language.name === "Python") {
    const base = await libraryBaseOf(session, finders.syntax, definitions, name);
    if (base) throw refused(`${name} overrides a member of a library's class, at ${base}, and would no longer do so.`);
    const taken = await libraryBaseOf(session, finders.syntax, definitions, to);
    if (taken) throw refused(`${to} would override a member of a library's class, at ${taken}.`);
  }

  const splices = await gatherSplices(session, resolved, place, to);
  await refuseCapture(session, finders, splices, resolved);

  const edits: Renamed["edits"] = [];
  for (const [path, all] of splices.files.filter(([path]) => !resolved.built.includes(path))) {
    const hash = (await session.file(path))?.hash;
    edits.push({ op: "splice", path, hash, splices: all });
  }
  const left: Renamed["left"] = [];
  let missed: Renamed["left"][number] | undefined;
  for (const { path, offset, kind } of resolved.matches.filter((match) => !splices.covers(match))) {
    const text = (await session.file(path))?.masked ?? "";
    // A name in quotes may be a use that no server follows, as in `getattr(cart, "total")` or `Pick<Cart, "total">`.
    const isQuoted = session.speaks(path) && /^(["']).*\1$/.test(text.slice(offset - 1, offset + name.length + 1));
    left.push({ path, line: lineAt(text, offset), kind: kind === "use" ? "other" : isQuoted ? "unknown" : kind });
    if (kind === "unknown" && session.speaks(path)) missed ??= left.at(-1);
  }
  if (missed && session.client.problem) {
    const cause = `${name} at ${missed.path}:${missed.line} cannot be resolved. ${session.caveats.join(" ")}`;
    throw new TrestleError(
      "refused",
      cause,
      "Nothing was written. Get the project to build, or use grep and edit_file.",
    );
  }
  const { unread, built } = resolved;
  return { name, to, server: session.client.name, edits, left, unread, built, caveats: session.caveats };
}

/** A server's rename stops at a re-export, and at the border of a project. So it is asked again from what is left. */
async function gatherSplices(session: Session, resolved: Resolved, place: Place, to: string): Promise<RenameSplices> {
  const { name } = resolved;
  const splices = new RenameSplices(session, name, to);
  const asked = new Set<string>();
  const renameAt = async (from: Place) => {
    asked.add(keyOf(from));
    for (const { path, ...splice } of await serverEdits(session, from, to)) splices.add(path, splice);
  };
  await renameAt(place);
  if (!splices.covers(place)) throw refused(`${session.client.name} does not rename ${name}.`);
  const own = new Set(resolved.definitions.map(keyOf));
  const inCode = resolved.matches.filter(({ path }) => session.speaks(path));
  const uses = inCode.filter(({ kind }) => kind === "use");
  for (const use of [...inCode.filter((match) => own.has(keyOf(match))), ...uses]) {
    if (splices.covers(use) || !(own.has(keyOf(use)) || (await resolved.isSame(use)))) continue;
    await renameAt(use);
    if (!splices.covers(use)) splices.add(use.path, { start: use.offset, end: use.offset + name.length, text: to });
  }
  // More may be added meanwhile.
  for (const alias of splices.aliases) if (!asked.has(keyOf(alias))) await renameAt(alias);
  await splices.settleKeys(resolved.built);
  return splices;
}

async function serverEdits(session: Session, place: Place, newName: string) {
  const files = await session.askInOpenFiles(async () => {
    const answer = await session.ask<WorkspaceEdit>("rename", place, { newName });
    if (!answer?.documentChanges) return Object.entries(answer?.changes ?? {}).map(([uri, edits]) => ({ uri, edits }));
    return answer.documentChanges.map((change) => {
      if ("kind" in change) throw refused('This rename would also move files. Move them with op "rename".');
      return { uri: change.textDocument.uri, edits: change.edits as TextEdit[] };
    });
  });
  return files.flatMap(({ uri, edits }) => {
    const path = session.pathOf(uri);
    if (!path) throw refused("The rename would change a file that is private, installed or outside the project.");
    const document = session.document(path);
    return edits.map(({ range, newText }) => ({
      path,
      start: document.offsetAt(range.start),
      end: document.offsetAt(range.end),
      text: newText,
    }));
  });
}

function refused(cause: string): TrestleError {
  return new TrestleError("refused", `${cause} Nothing was written.`, "Use grep and edit_file.");
}

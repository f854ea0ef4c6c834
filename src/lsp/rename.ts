// Works out a rename's edits. The server writes nothing: they go through the planner like any others.

import type { TextEdit, WorkspaceEdit } from "vscode-languageserver-protocol";
import { TrestleError } from "../base/errors.js";
import { lineAt } from "../base/text.js";
import type { Edit } from "../edit/edits.js";
import type { Splice } from "../edit/splice.js";
import { lastName } from "../workspace/symbols.js";
import { placeOf } from "./place.js";
import type { Place, Session } from "./session.js";
import { definitionAt, type Finders, type Match, type Resolved, resolveSymbol } from "./symbol.js";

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
  if (definitions.length === 0) throw refused(`${name} is defined outside the project, or in an installed package.`);
  for (const definition of definitions) {
    const isIgnored = !resolved.matches.some(({ path }) => path === definition.path);
    if (isIgnored && session.document(definition.path).text.startsWith(name, definition.offset)) {
      const cause = `${name} is defined in ${definition.path}, which git ignores. Nothing was written.`;
      throw new TrestleError("refused", cause, "If that file is built, rename the symbol in its source.");
    }
    await refuseTakenName(session, finders, definition, to);
  }

  const splices = new Map<string, Splice[]>();
  const isChanged = ({ path, offset }: Place) =>
    splices.get(path)?.some(({ start, end }) => start <= offset && offset < end);
  const add = (path: string, splice: Splice) => {
    const known = splices.get(path) ?? [];
    // TypeScript keeps the old name alive as an alias at each import and export, and those are all renamed here.
    const text = [`${to} as ${name}`, `${name} as ${to}`].includes(splice.text) ? to : splice.text;
    if (!known.some(({ start }) => start === splice.start)) splices.set(path, [...known, { ...splice, text }]);
  };
  const renameAt = async (from: Place) => {
    for (const { path, ...splice } of await serverEdits(session, from, to)) add(path, splice);
  };
  await renameAt(place);
  // A server's rename stops at a re-export, and at the border of a project.
  for (const use of resolved.matches) {
    if (use.kind !== "use" || isChanged(use) || !session.speaks(use.path) || !(await resolved.isSame(use))) continue;
    await renameAt(use);
    if (!isChanged(use)) add(use.path, { start: use.offset, end: use.offset + name.length, text: to });
  }
  if (!isChanged(place)) throw refused(`${session.client.name} does not rename ${name}.`);

  const edits: Renamed["edits"] = [];
  for (const [path, all] of [...splices].filter(([path]) => !resolved.built.includes(path)).sort()) {
    const hash = (await session.file(path))?.hash;
    edits.push({ op: "splice", path, hash, splices: all.sort((a, b) => a.start - b.start) });
  }
  const left: Renamed["left"] = [];
  for (const { path, offset, kind } of resolved.matches.filter((match) => !isChanged(match))) {
    const line = lineAt((await session.file(path))?.masked ?? "", offset);
    left.push({ path, line, kind: kind === "use" ? "other" : kind });
  }
  const missed = left.find(({ path, kind }) => kind === "unknown" && session.speaks(path));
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

/** In Python and JavaScript the later of two definitions silently wins. */
async function refuseTakenName(session: Session, { syntax }: Finders, place: Place, to: string) {
  const { path } = place;
  const own = await definitionAt(session, syntax, place);
  const wanted = own && own.qualifiedName.slice(0, -own.name.length) + to;
  const all = await syntax.definitions(path, session.document(path).text);
  const taken = all.find(({ qualifiedName }) => qualifiedName === wanted);
  if (taken)
    throw new TrestleError("already_exists", `${path}:${taken.nameLine} defines ${wanted}.`, "Use another name.");
}

function refused(cause: string): TrestleError {
  return new TrestleError("refused", `${cause} Nothing was written.`, "Use grep and edit_file.");
}

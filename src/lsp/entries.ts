// What a file's outline says about a place.

import type { Syntax } from "../syntax/syntax.js";
import type { Place, Session } from "./session.js";

/** The entry of its file's outline whose name is at this place. */
export async function definitionAt(session: Session, syntax: Syntax, { path, offset }: Place) {
  const document = session.document(path);
  const line = document.positionAt(offset).line + 1;
  const all = await syntax.definitions(path, document.text);
  return all.findLast(({ name, nameLine }) => nameLine === line && isWordAt(session, { path, offset }, name));
}

export function isWordAt(session: Session, { path, offset }: Place, word: string): boolean {
  const { text } = session.document(path);
  return text.startsWith(word, offset) && !/[\p{ID_Continue}$]/u.test(text.charAt(offset + word.length));
}

/** An outline has no entry for a field or an interface's member, which is then named after the entry around it. */
export async function qualifiedNameAt(session: Session, syntax: Syntax, place: Place): Promise<string | undefined> {
  const own = await definitionAt(session, syntax, place);
  if (own) return own.qualifiedName;
  const document = session.document(place.path);
  const line = document.positionAt(place.offset).line + 1;
  const all = await syntax.definitions(place.path, document.text);
  const around = all.findLast(({ nameLine, endLine }) => nameLine <= line && line <= endLine);
  const word = /^#?[\p{ID_Continue}$]+/u.exec(document.text.slice(place.offset, place.offset + 200))?.[0];
  return around && `${around.qualifiedName}.${word}`;
}

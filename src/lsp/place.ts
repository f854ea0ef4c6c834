// Finds the one place that a call means by a name, a file and perhaps a line.

import { TrestleError } from "../base/errors.js";
import { lineAt } from "../base/text.js";
import { listSome } from "../base/wording.js";
import { definitionsNamed, type Syntax } from "../syntax/syntax.js";
import { lastName } from "../workspace/symbols.js";
import { definitionAt, qualifiedNameAt } from "./entries.js";
import { isJavaScript, namedValue } from "./javascript.js";
import { inGroups, keyOf, type Place, type Session } from "./session.js";
import { matchesIn } from "./symbol.js";

/** The type of a Go method's receiver comes before the method's name, and may be the same word. */
const IN_RECEIVER = /^func \([^)]*$/;

/** On `line` if that is given, else at the file's definition of `symbol`, else at its uses. */
export async function placeOf(
  session: Session,
  syntax: Syntax,
  path: string,
  symbol: string,
  line?: number,
): Promise<Place> {
  await session.open(path);
  const { text } = session.document(path);
  const name = lastName(symbol);
  const written = (await matchesIn(session, syntax, path, name)).filter(({ kind }) => kind !== "text");
  const repeats = new Set(
    isJavaScript(path) ? written.flatMap((place) => namedValue(text, place, name)).map(keyOf) : [],
  );
  const inCode = written.filter((place) => !repeats.has(keyOf(place)));
  const lineOf = ({ offset }: Place) => lineAt(text, offset);
  const lines = (places: Place[]) => listSome([...new Set(places.map((place) => String(lineOf(place))))], 20);
  const onLine = inCode.filter((place) => !line || lineOf(place) === line);
  // An outline gives a definition's first line, which may be that of its comment.
  const defined = definitionsNamed(await syntax.definitions(path, text), symbol).filter(
    ({ startLine, nameLine, endLine }) =>
      !line || (onLine.length > 0 ? line === nameLine : startLine <= line && line <= endLine),
  );
  const names = inCode.filter(
    ({ offset }) => !IN_RECEIVER.test(text.slice(text.lastIndexOf("\n", offset) + 1, offset)),
  );
  const named = defined.flatMap(({ nameLine }) => names.find((place) => lineOf(place) === nameLine) ?? []);

  const judged = await inGroups(named.length > 0 ? named : onLine, async (place) => {
    const targets = await session.targets("definition", place);
    const target = targets.find((each) => "path" in each);
    const isAnother = target && named.length === 0 && (await isOthersMember(session, syntax, target, symbol));
    return isAnother ? [] : [{ place, meaning: targets.map(keyOf).join() }];
  });
  const choices = judged.flat();
  const [first] = choices;
  if (!first) {
    const next = inCode.length > 0 ? `The name is on line ${lines(inCode)}.` : "Find it with outline.";
    throw new TrestleError("not_found", `${path} has no ${symbol} in code${line ? ` on line ${line}` : ""}.`, next);
  }
  if (choices.every(({ meaning }) => meaning === first.meaning)) return first.place;
  // Overloads are several definitions of one symbol.
  if (new Set(defined.map(({ qualifiedName }) => qualifiedName)).size === 1) {
    const related = new Set((await session.targets("references", first.place)).map(keyOf));
    if (choices.every(({ place }) => related.has(keyOf(place)))) return first.place;
  }
  throw new TrestleError(
    "ambiguous_edit",
    `${symbol} means several things in ${path}, on line ${lines(choices.map(({ place }) => place))}.`,
    line ? "Give the path and line of its definition." : "Give line.",
  );
}

/** `Cart.total` must not be taken for another type's `total`. What qualifies a top-level name may be its module. */
async function isOthersMember(session: Session, syntax: Syntax, definition: Place, symbol: string): Promise<boolean> {
  if (symbol === lastName(symbol)) return false;
  const entry = await definitionAt(session, syntax, definition);
  if (entry) return entry.depth > 0 && definitionsNamed([entry], symbol).length === 0;
  const owners = (await qualifiedNameAt(session, syntax, definition))?.split(".").slice(0, -1);
  return owners !== undefined && !symbol.split(/\.|::|#/).some((part) => owners.includes(part));
}

// Finds the one place that a call means by a name, a file and perhaps a line.

import { TrestleError } from "../base/errors.js";
import { lineAt } from "../base/text.js";
import { listSome } from "../base/wording.js";
import { definitionsNamed, type Syntax } from "../syntax/syntax.js";
import { lastName } from "../workspace/symbols.js";
import { keyOf, type Place, type Session } from "./session.js";
import { definitionAt, inGroups, matchesIn } from "./symbol.js";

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
  const inCode = (await matchesIn(session, syntax, path, lastName(symbol))).filter(({ kind }) => kind !== "text");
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
    const definition = target && named.length === 0 ? await definitionAt(session, syntax, target) : undefined;
    // `Cart.total` must not be taken for another class's `total`.
    const isAnother =
      symbol !== lastName(symbol) && definition?.depth && definitionsNamed([definition], symbol).length === 0;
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

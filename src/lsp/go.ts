import { posix } from "node:path";
import type { Syntax } from "../syntax/syntax.js";
import { definitionAt } from "./entries.js";
import { keyOf, type Place, type Session } from "./session.js";

/** Go defines one name in several files of a package, each for some systems, and gopls sees one system at a time. */
export async function platformVariants(session: Session, syntax: Syntax, definitions: Place[], matches: Place[]) {
  const identityOf = async (place: Place) => {
    const name = (await definitionAt(session, syntax, place))?.qualifiedName;
    const clause = /^package \S+/m.exec(session.document(place.path).text)?.[0];
    return name && `${posix.dirname(place.path)} ${clause} ${name}`;
  };
  const own = new Set(await Promise.all(definitions.map(identityOf)));
  const variants: Place[] = [];
  for (const { path, offset } of matches) {
    const place = { path, offset };
    const identity = await identityOf(place);
    if (!identity || !own.has(identity)) continue;
    const targets = await session.knownTargets("definition", place);
    if (targets.some((target) => keyOf(target) === keyOf(place))) variants.push(place);
  }
  return variants;
}

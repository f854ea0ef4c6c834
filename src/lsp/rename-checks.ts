// A rename can compile and still change what the code does. These checks refuse such a one before anything is written.

import { TrestleError } from "../base/errors.js";
import { lineAt } from "../base/text.js";
import { filesNaming } from "../workspace/symbols.js";
import { definitionAt, isWordAt } from "./entries.js";
import type { Moved, RenameSplices } from "./rename-splices.js";
import { inGroups, keyOf, type Place, type Session } from "./session.js";
import type { Finders, Resolved } from "./symbol.js";

/** In Python and JavaScript the later of two definitions silently wins. */
export async function refuseTakenName(session: Session, { syntax }: Finders, place: Place, to: string) {
  const { path } = place;
  const own = await definitionAt(session, syntax, place);
  const wanted = own && own.qualifiedName.slice(0, -own.name.length) + to;
  const all = await syntax.definitions(path, session.document(path).text);
  const taken = all.find(({ qualifiedName }) => qualifiedName === wanted);
  if (taken) throw nameTaken(`${path}:${taken.nameLine} defines ${wanted}.`);
}

/** Refuses a new name that would merge the symbol with another: by hiding it, being hidden by it, or overriding it. */
export async function refuseCapture(
  session: Session,
  { ripgrep }: Finders,
  splices: RenameSplices,
  resolved: Resolved,
) {
  const { project } = session;
  const { to } = splices;
  const { files } = await filesNaming(project, ripgrep, project.files.resolve("."), to);
  if (!files.some((path) => session.speaks(path))) return;

  const suspects = await splices.preview(resolved.built, async (moved) => {
    const withOldKey = `${splices.name}: ${to}`;
    const renamed = moved
      .filter(({ splice }) => splice.text === to || splice.text === withOldKey)
      .map((each) => ({ ...each, offset: each.offset + each.splice.text.length - to.length }));
    // A destructuring defines the variable that follows its key.
    const isDefinition = ({ path, splice }: Moved) =>
      splice.text === withOldKey ||
      resolved.definitions.some((each) => keyOf(each) === keyOf({ path, offset: splice.start }));
    const seeds = renamed.filter(isDefinition);
    const joined = (await inGroups(seeds, (seed) => session.knownTargets("references", seed))).flat();
    const found = new Set(joined.map(keyOf));
    const strays = renamed.filter((place) => isDefinition(place) || !found.has(keyOf(place)));
    const hiding = (await inGroups(strays, (place) => session.knownTargets("definition", place))).flat();
    return [...joined, ...hiding].flatMap((target) => {
      const isNamesake = "path" in target && isWordAt(session, target, to);
      return (isNamesake && placeBefore(target, moved)) || [];
    });
  });
  // An alias may have had the new name all along, as in `import { load as read }`.
  const aliases = new Set(resolved.references.map(keyOf));
  for (const place of suspects) {
    if (aliases.has(keyOf(place)) || (await resolved.isSame(place))) continue;
    const line = lineAt(session.document(place.path).text, place.offset);
    throw nameTaken(`${place.path}:${line} has another ${to}, which the rename would hide, be hidden by or override.`);
  }
}

/** Undefined for a place that the rename has written. */
function placeBefore({ path, offset }: Place, moved: Moved[]): Place | undefined {
  const last = moved.findLast((each) => each.path === path && each.offset <= offset);
  const past = last ? offset - last.offset - last.splice.text.length : offset;
  return past < 0 ? undefined : { path, offset: (last?.splice.end ?? 0) + past };
}

function nameTaken(cause: string): TrestleError {
  return new TrestleError("already_exists", cause, "Use another name.");
}

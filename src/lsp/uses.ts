// The answer of `outline` for a symbol: by meaning where a server can tell, else by name, and saying which.

import { type Body, callTo, hint } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { isInside } from "../base/paths.js";
import { lineAt } from "../base/text.js";
import { count, listSome } from "../base/wording.js";
import { existing } from "../workspace/lines.js";
import type { Outline, OutlineRequest } from "../workspace/outline.js";
import {
  definitionRow,
  findSymbol,
  lastName,
  parsed,
  type Row,
  type Source,
  underHeadings,
  useRow,
} from "../workspace/symbols.js";
import { printable } from "../workspace/tree.js";
import { placeOf } from "./place.js";
import type { Caller, LanguageServers } from "./servers.js";
import { keyOf, type Place, type Session } from "./session.js";
import { type Finders, resolveSymbol } from "./symbol.js";

/** A name with more definitions than this is resolved only once the call picks one. */
const MOST_DEFINITIONS = 12;

interface Context extends Finders, Caller {
  languageServers: LanguageServers;
  waitUntil(): number;
}

export async function lookUpSymbol(
  call: Context,
  request: OutlineRequest,
  symbol: string,
  line?: number,
): Promise<Outline> {
  const { project, syntax, ripgrep, languageServers } = call;
  const { path } = request;
  const isFile = existing(path, project.files).isFile();
  if (line && !isFile) throw new TrestleError("invalid_arguments", "line needs a file as path.", "Give both.");
  const scope = isFile ? project.files.resolve(".") : path;
  const byName = await findSymbol(project, syntax, ripgrep, line ? { ...request, path: scope } : request, symbol);
  const nameOnly = (...why: Body[]) => ({ ...byName, remark: [why, byName.remark] });
  const defined = byName.definitions.filter(({ kind }) => kind !== "heading");
  // Headings and the titles of tests are no symbols.
  if (!line && (/\s/.test(lastName(symbol)) || (defined.length === 0 && !byName.firstUse))) return nameOnly();
  const seeds = line || (isFile && defined.length === 0) ? [{ path: path.relative, line }] : defined;

  const until = call.waitUntil();
  const found: Found[] = [];
  try {
    const example = defined[0] ?? byName.firstUse;
    if (example && (seeds.length === 0 || seeds.length > MOST_DEFINITIONS)) {
      languageServers.requireFor(call, example.path);
      const place = callTo("outline", { symbol, path: example.path, line: example.line });
      return nameOnly(hint`Matched by name only. For one symbol's own uses, give its place: ${place}`);
    }
    for (const seed of seeds) {
      await languageServers.use(call, seed.path, until, async (session) => {
        const place = await placeOf(session, syntax, seed.path, symbol, seed.line);
        if (!found.some(({ covered }) => covered.has(keyOf(place))))
          found.push(await describe(session, call, place, symbol, scope.absolute));
      });
    }
  } catch (error) {
    if (!(error instanceof TrestleError) || (line && error.code === "not_found")) throw error;
    return nameOnly(`Matched by name only. ${error.reason} ${error.next}`);
  }

  const unknown = new Map(found.flatMap((each) => each.unknown));
  const rows = [...found.flatMap((each) => each.defined), ...found.flatMap((each) => each.used), ...unknown.values()];
  const counts = found.map(
    ({ label, used }) => `${count(used.length, "use")}${found.length > 1 ? ` of ${label}` : ""}`,
  );
  const servers = [...new Set(found.map(({ server }) => server))].join(" and ");
  const definitions = count(found.flatMap((each) => each.defined).length, "definition");
  const doubt = unknown.size > 0 ? `; ${unknown.size} more may be uses` : "";
  return {
    head: `${symbol}: ${definitions}, and ${counts.join(", ")}, resolved by ${servers}${doubt}`,
    // A file that was not parsed may define the name once more, or use it from another language.
    remark: [[...new Set(found.flatMap(({ remarks }) => remarks))], !line && byName.remark],
    items: () => underHeadings(rows.slice(request.offset)),
    total: rows.length,
    omissions: byName.omissions,
  };
}

type Found = Awaited<ReturnType<typeof describe>>;

/** One symbol's rows. Only uses under the folder `scope` are listed. */
async function describe(session: Session, finders: Finders, place: Place, symbol: string, scope: string) {
  const name = lastName(symbol);
  const { definitions, references, matches, unread } = await resolveSymbol(session, finders, place, name);
  const sources = new Map<string, Source>();
  /** One for each line, in order. */
  const linesOf = async (places: Place[]) => {
    const lines = [];
    for (const { path, offset } of places.toSorted((a, b) => a.path.localeCompare(b.path) || a.offset - b.offset)) {
      const file = await session.file(path);
      if (file && !sources.has(path)) sources.set(path, await parsed(finders.syntax, file));
      const source = sources.get(path);
      const line = lineAt(source?.file.masked ?? "", offset);
      if (source) lines.push({ key: `${printable(path)}:${line}`, source, line });
    }
    return [...new Map(lines.map((each) => [each.key, each])).values()];
  };
  const inScope = ({ path }: Place) => isInside(session.project.files.resolve(path).absolute, scope);

  const own = await linesOf(definitions.filter((target) => "path" in target));
  const named = own.map(({ source, line }) => source.all.findLast(({ nameLine }) => nameLine === line));
  const defined = [
    ...own.map(({ source, line }, index) =>
      definitionRow(source, line, named[index]?.name === name ? named[index] : undefined),
    ),
    ...definitions.flatMap((target): Row[] =>
      "library" in target ? [() => ({ headings: ["Defined:"], text: `${target.library}, in a library` })] : [],
    ),
  ];
  const label =
    named[0]?.name === name && named[0].qualifiedName !== name
      ? named[0].qualifiedName
      : `${name} (${own[0]?.key ?? "library"})`;
  const used = (await linesOf(references.filter(inScope)))
    .filter(({ key }) => !own.some((each) => each.key === key))
    .map(({ source, line }) => useRow(`Uses of ${label}:`, source, line));
  const unknown = (await linesOf(matches.filter((match) => match.kind === "unknown" && inScope(match)))).map(
    ({ key, source, line }) => [key, useRow("Not resolved, so these may be uses:", source, line)] as const,
  );
  const type = await session.typeAt(place);
  const remarks = [
    type ? `Type: ${type}` : [],
    session.caveats,
    unread.length > 0
      ? `The name may also be in files that could not be read: ${listSome(unread.map(printable), 5)}`
      : [],
  ].flat();
  return {
    server: session.client.name,
    label,
    defined,
    used,
    unknown,
    remarks,
    covered: new Set(references.map(keyOf)),
  };
}

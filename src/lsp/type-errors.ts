// The errors that an edit has caused. Most edits cause none, so the old text is checked only where the new one has some.

import { join, posix } from "node:path";
import { foldersOver } from "../base/paths.js";
import { readTextIfPossible, splitLines } from "../base/text.js";
import { escaped } from "../workspace/patterns.js";
import { isRefusal, type Session } from "./session.js";
import type { Finders } from "./symbol.js";

/** A project with no more files than this is checked whole. */
const FEW_FILES = 50;
const LEAST_CHECKED = 10;
/** The names of files that are imported by the name of their folder. */
const FOLDER_MODULE = /^(?:index|__init__|mod|lib)\.|\.go$/;
const MANIFESTS = [
  { source: /\.[cm]?[jt]sx?$/, file: "package.json", name: /"name"\s*:\s*"([^"]+)"/ },
  { source: /\.go$/, file: "go.mod", name: /^module\s+(\S+)/m },
  { source: /\.rs$/, file: "Cargo.toml", name: /^name\s*=\s*"([^"]+)"/m },
];

/** The masked text of a file before and after an edit. A side is missing where the file is. */
export interface Revision {
  path: string;
  before?: string;
  after?: string;
}

interface Problem {
  path: string;
  line: number;
  message: string;
  code: unknown;
  source: string;
}

export interface Checked {
  errors: Problem[];
  files: number;
  /** The time ran out before every file that may be affected was checked. */
  isPartial: boolean;
  /** Files that the server would not check, such as those that a build tag leaves out. */
  refused: string[];
}

/** Once the nearest files are checked, no further one is begun after the time `enough`. */
export async function newErrors(
  session: Session,
  finders: Finders,
  revisions: Revision[],
  enough: number,
): Promise<Checked> {
  const found = new Map<string, Problem[]>();
  const refused: string[] = [];
  let [files, isPartial] = [0, false];
  for await (const path of affectedFiles(session, finders, revisions)) {
    isPartial = files >= LEAST_CHECKED && Date.now() > enough;
    if (isPartial) break;
    if (!(await session.open(path))) continue;
    const errors = await errorsIn(session, path).catch((error) =>
      isRefusal(error) ? undefined : Promise.reject(error),
    );
    if (errors?.length) found.set(path, errors);
    if (errors) files++;
    else refused.push(path);
  }
  const errors = found.size > 0 ? await withoutOld(session, found, revisions) : [];
  return { errors, files, isPartial, refused };
}

async function withoutOld(session: Session, found: Map<string, Problem[]>, revisions: Revision[]) {
  // A server finds a module on the disk, so its old text cannot bring back one that was deleted.
  const gone = revisions.filter(({ after }) => after === undefined).map(({ path }) => escaped(moduleName(path)));
  const namesGone = gone.length > 0 ? new RegExp(`["'./](?:${gone.join("|")})(?:\\.\\w+)?["']`) : undefined;
  try {
    for (const { path, before = "" } of revisions) session.pretend(path, before);
    const fresh: Problem[][] = [];
    for (const [path, errors] of found) {
      const old = (await errorsIn(session, path)).filter(({ message }) => !namesGone?.test(message));
      const unless = (isSame: (a: Problem, b: Problem) => boolean) => (error: Problem) => {
        const index = old.findIndex((other) => other.code === error.code && isSame(error, other));
        return index === -1 || old.splice(index, 1).length === 0;
      };
      fresh.push(
        errors
          .filter(unless((a, b) => a.message === b.message && a.source === b.source))
          .filter(unless((a, b) => a.message === b.message)),
      );
    }
    return fresh.flat();
  } finally {
    await session.stopPretending();
  }
}

async function errorsIn(session: Session, path: string): Promise<Problem[]> {
  return (await session.errorsIn(path)).map(({ range: { start }, message, code }) => ({
    path,
    line: start.line + 1,
    message: session.safe(typeof message === "string" ? message : message.value),
    code,
    source: session.document(path).lineText(start.line),
  }));
}

/** The edited files, those that name a definition that changed, and those that import any of them, nearest first. */
async function* affectedFiles(session: Session, { syntax, ripgrep }: Finders, revisions: Revision[]) {
  const { project } = session;
  const root = project.files.resolve(".");
  const seen = new Set<string>();
  const unseen = (paths: string[]) =>
    paths.filter((path) => session.speaks(path) && !project.files.isPrivate(path) && !seen.has(path) && seen.add(path));
  const matching = async (pattern: string) =>
    unseen((await ripgrep.candidates(project, root, [`--regexp=${pattern}`])).paths);

  let level = unseen(revisions.map(({ path }) => path));
  yield* level;
  const names = new Set<string>();
  for (const { path, before = "", after = "" } of revisions) {
    for (const [text, other] of [
      [before, after],
      [after, before],
    ] as const) {
      const lines = splitLines(text);
      const kept = splitLines(other).join("\n");
      const changed = (await syntax.definitions(path, text)).filter(
        ({ startLine, endLine }) => !kept.includes(lines.slice(startLine - 1, endLine).join("\n")),
      );
      // A class has changed whenever one of its methods has.
      for (const [index, { name, depth }] of changed.entries())
        if (/^\w+$/.test(name) && (changed[index + 1]?.depth ?? 0) <= depth) names.add(name);
    }
  }
  const naming = names.size > 0 ? await matching(`\\b(?:${[...names].slice(0, 500).join("|")})\\b`) : [];
  const importing = await matching(importPattern(project.root, level));
  const all = (await ripgrep.files(project, root)).paths.filter((path) => session.speaks(path));
  // The files of a Go package see each other without an import.
  const packages = level.filter((path) => path.endsWith(".go")).map(posix.dirname);
  const others = unseen(all.filter((path) => all.length <= FEW_FILES || packages.includes(posix.dirname(path))));
  for (
    level = [...naming, ...importing, ...others];
    level.length > 0;
    level = await matching(importPattern(project.root, level))
  )
    yield* level;
}

/** Matches a line that may import one of these files. */
function importPattern(root: string, paths: string[]): string {
  const oneEachFolder = new Map(paths.map((path) => [posix.dirname(path), path]));
  const all = [
    ...paths.map(moduleName),
    ...[...oneEachFolder.values()].flatMap((path) => packageName(root, path) ?? []),
  ];
  const names = `(?:${[...new Set(all)].map(escaped).join("|")})`;
  const byDots = paths.some((path) => FOLDER_MODULE.test(posix.basename(path))) ? `|from ["']?[./]+["' ]` : "";
  return `["'/]${names}(?:\\.\\w+)?["']|^\\s*(?:pub )?(?:import|from|use|mod)\\b.*\\b${names}\\b${byDots}`;
}

function moduleName(path: string): string {
  const { base, name, dir } = posix.parse(path);
  return (FOLDER_MODULE.test(base) && posix.basename(dir.replace(/\/?src$/, ""))) || name.replace(/\.d$/, "");
}

/** The name by which other packages import the one whose entry this file may be. It need not be the folder's. */
function packageName(root: string, path: string): string | undefined {
  const manifest = MANIFESTS.find(({ source }) => source.test(path));
  if (!manifest) return undefined;
  for (const folder of [...foldersOver(path), "."]) {
    const text = readTextIfPossible(join(root, folder, manifest.file));
    const name = text && manifest.name.exec(text)?.[1];
    if (name) return path.endsWith(".rs") ? name.replaceAll("-", "_") : name;
  }
  return undefined;
}

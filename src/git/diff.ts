import { readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { isReadable } from "../base/files.js";
import { filterPaced, forEachPaced } from "../base/pacing.js";
import { byName, entryAt, overlaps } from "../base/paths.js";
import { decode, isBinary, readTextIfPossible } from "../base/text.js";
import { size } from "../base/wording.js";
import type { ProjectPath } from "../policy/files.js";
import { masksByPath } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { mayBeKeyLine } from "../policy/secret-shapes.js";
import { literal, MOST_ARGUMENTS, records, shownPath, unquote } from "./git.js";
import { resolveRevisions } from "./log.js";
import { maskHunks } from "./mask-diff.js";
import type { Repository } from "./repositories.js";
import { diffAsUtf16, mayBeUtf16, type RunGit } from "./utf16-diff.js";

export interface FileDiff {
  path: string;
  /** The old path of a renamed file. */
  from?: string;
  change: "added" | "deleted" | "modified" | "renamed";
  added: number;
  removed: number;
  /** The hunks, from the first `@@` on. Secrets that only the whole file gives away are masked. */
  hunks: string;
  /** The hunks as they are, for the owner, if some were masked. */
  unmasked?: string;
  /** The ids of the old and the new content. */
  blobs?: string[];
  /** Git takes it for binary, and so shows no hunks. */
  isBinary?: boolean;
  /** The part of `remark` that is about the mode. */
  modeChange?: string;
  /** What hunks cannot say, such as "binary" or a change of mode. */
  remark?: string;
}

export interface Diff {
  files: FileDiff[];
  /** How many changed files were left out because they are private. */
  withheld: number;
}

const MAX_FILE_BYTES = 8 * 2 ** 20;
const MAX_NEW_BYTES = 32 * 2 ** 20;
const PARALLEL_READS = 4;
const UNMERGED = /(?<=^|\n)\* Unmerged path ([^\n]*)\n/g;

export const PATCH_CONFIG = [
  `core.bigFileThreshold=${MAX_FILE_BYTES}`,
  // Else `git diff` takes the lock on the owner's index and rewrites it.
  "diff.autoRefreshIndex=false",
  // Every line of a hunk then starts with its mark.
  "diff.suppressBlankEmpty=false",
];

/** Flags that make a patch the same whatever the owner's git settings, and run no helper program. */
export function patchFlags(context: number): string[] {
  return [
    ...[`--unified=${context}`, "--find-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative"],
    ...["--src-prefix=a/", "--dst-prefix=b/", "--full-index", "--submodule=short", "--ignore-submodules=dirty"],
  ];
}

export interface DiffRequest {
  path?: ProjectPath;
  /** A ref or a range; HEAD by default. */
  since?: string;
  cached?: boolean;
  context: number;
  /** Keeps to these files, each on its own: none is taken for a rename of another. */
  only?: ReadonlySet<string>;
}

/** The work tree, new files included, against a commit; or the index against it; or a range of commits. */
export async function repositoryDiff(project: Project, repository: Repository, request: DiffRequest): Promise<Diff> {
  const { cached, only } = request;
  const confined = repository.confinedTo(request.path);
  let base = request.since ? await resolveRevisions(repository, request.since) : "HEAD";
  const isRange = base.includes("..");
  if (cached && isRange) {
    throw new TrestleError("invalid_arguments", "A range of commits has nothing staged.", "Leave out cached.");
  }
  const flags = [...(cached ? ["--cached"] : []), ...(only ? ["--no-renames"] : [])];
  const compare = (...rest: string[]) => runDiff(project, repository, request.context, [...flags, base, ...rest]);
  const [diff, untracked] = await Promise.all([
    compare(...confined).catch(async (error) => {
      if (base !== "HEAD" || (await repository.head())) throw error;
      base = await repository.emptyTree();
      return compare(...confined);
    }),
    cached || isRange ? "" : repository.run(["ls-files", "-z", "--others", "--exclude-standard", ...confined]),
  ]);
  const isWanted = (path: string) => only?.has(path) ?? true;
  const files = diff.files.filter(({ path }) => isWanted(path));

  // `.gitattributes`, which a model can write, can declare any text binary.
  const hidden = files.filter((file) => file.isBinary && isText(project, file.path));
  for (let start = 0; start < hidden.length; start += MOST_ARGUMENTS) {
    const some = hidden.slice(start, start + MOST_ARGUMENTS);
    const paths = some.flatMap(({ path, from }) => (from ? [from, path] : path));
    const again = await compare("--text", "--", ...paths.map((path) => literal(repository.fromProject(path))));
    const shown = new Map(again.files.map((file) => [file.path, file]));
    for (const file of some) Object.assign(file, shown.get(file.path));
  }

  let { withheld } = diff;
  let room = MAX_NEW_BYTES;
  for (const path of records(untracked).map((each) => repository.toProject(each))) {
    if (!isWanted(path)) continue;
    const file = project.files.isPrivate(path) ? undefined : newFile(project, path, room);
    if (file) files.push(file);
    else withheld++;
    room -= file?.hunks.length ?? 0;
  }
  // Work inside a submodule is part of the work tree, though git's own diff leaves it out.
  for (const submodule of cached || isRange || only ? [] : await repository.submodules()) {
    if (request.path && !overlaps(request.path.absolute, submodule.top)) continue;
    const inside = await repositoryDiff(project, submodule, { path: request.path, context: request.context });
    files.push(...inside.files);
    withheld += inside.withheld;
  }
  return { files: files.sort((a, b) => byName(a.path, b.path)), withheld };
}

/** The diff that these arguments of `git diff` select, for an approval. No attribute can hide a text as binary. */
export function diffOf(project: Project, repository: Repository, args: readonly string[]): Promise<Diff> {
  return runDiff(project, repository, 3, ["--no-renames", "--text", ...args]);
}

async function runDiff(
  project: Project,
  repository: Repository,
  context: number,
  args: readonly string[],
): Promise<Diff> {
  const patch = await repository.run(["diff", ...patchFlags(context), ...args], { config: PATCH_CONFIG });
  return readDiff(
    project,
    { patch, context },
    (more, options) => repository.run(more, options),
    (path) => repository.toProject(path),
  );
}

/** Splits git's patch into files, drops the private ones and masks the rest. `git` runs where the patch was made. */
export async function readDiff(
  project: Project,
  { patch, context }: { patch: string; context: number },
  git: RunGit,
  toProject?: (path: string) => string,
): Promise<Diff> {
  const diff = await splitDiff(project, patch, toProject);
  // The work tree's side has an id, but no blob.
  const blob = (id = "0") => (/^0+$/.test(id) ? undefined : git(["cat-file", "blob", id]).catch(() => undefined));
  const files = await filterPaced(diff.files, needsWholeText);
  for (let start = 0; start < files.length; start += PARALLEL_READS) {
    const some = files.slice(start, start + PARALLEL_READS);
    await Promise.all(
      some.map(async (file) => {
        // All of an added or a deleted file is in its hunks.
        const ids = file.change === "added" || file.change === "deleted" ? [] : (file.blobs ?? []);
        const [before, after] = await Promise.all(ids.map(blob));
        mask(project, file, before, after);
      }),
    );
  }
  for (const file of await mayBeUtf16(project, diff.files)) {
    const decoded = await diffAsUtf16(project, file, git, context);
    if (!decoded) continue;
    const { hunks, texts, encodings } = decoded;
    Object.assign(file, describeHunks(hunks, [encodings, file.modeChange]), { isBinary: undefined });
    mask(project, file, ...texts);
  }
  return diff;
}

function needsWholeText({ path, from, hunks }: FileDiff): boolean {
  return hunks !== "" && (masksByPath(path) || masksByPath(from ?? path) || mayBeKeyLine(hunks));
}

function mask({ root, masker }: Project, file: FileDiff, before?: string, after?: string): FileDiff {
  const path = file.from && !masksByPath(file.path) ? file.from : file.path;
  const hunks = maskHunks(masker, path, file.hunks, before, after ?? readTextIfPossible(join(root, file.path)));
  return hunks === file.hunks ? file : Object.assign(file, { hunks, unmasked: file.hunks });
}

async function splitDiff(project: Project, patch: string, toProject = (path: string) => path): Promise<Diff> {
  const diff: Diff = { files: [], withheld: 0 };
  const add = (file: FileDiff) => {
    if (project.files.isPrivate(file.path) || project.files.isPrivate(file.from ?? ".")) {
      diff.withheld++;
      return;
    }
    // Git calls every file past its threshold binary.
    const bytes = file.isBinary ? (entryAt(join(project.root, file.path))?.size ?? 0) : 0;
    diff.files.push(bytes > MAX_FILE_BYTES ? { ...file, isBinary: undefined, remark: tooLarge(bytes) } : file);
  };
  // The pattern is slow on a patch of many megabytes, and few patches have such a line.
  const unmerged = patch.includes("* Unmerged path ") ? [...patch.matchAll(UNMERGED)] : [];
  const sections = `\n${unmerged.length > 0 ? patch.replace(UNMERGED, "") : patch}`.split("\ndiff --git ").slice(1);
  await forEachPaced(sections, (section) => add(parseSection(section, toProject)));
  for (const [, path = ""] of unmerged) add(unshown(toProject(path), "modified", "unmerged"));
  return diff;
}

function parseSection(section: string, toProject: (path: string) => string): FileDiff {
  const start = section.indexOf("\n@@");
  const [names = "", ...header] = (start === -1 ? section : section.slice(0, start)).split("\n");
  const field = (name: string) => header.find((line) => line.startsWith(`${name} `))?.slice(name.length + 1);
  const text = start === -1 ? "" : section.slice(start + 1).replace(/\n$/, "");
  const binary = field("Binary files") !== undefined || text.includes("\0");
  const hunks = binary ? "" : text;
  const [from, to] = [field("rename from"), field("rename to")].map((name) => name && toProject(unquote(name)));
  const isLink = header.some((line) => /^(?:index|\w+ file mode) .*120000$/.test(line));
  const mode = field("new mode") && `mode ${field("old mode")?.slice(-3)} to ${field("new mode")?.slice(-3)}`;
  return {
    // Unless the file was renamed, the line is "a/NAME b/NAME", so its first half is the name, spaces and all.
    path: to ?? toProject(unquote(names.slice(0, (names.length - 1) / 2)).slice(2)),
    from,
    change: from ? "renamed" : field("new file") ? "added" : field("deleted file") ? "deleted" : "modified",
    ...describeHunks(hunks, [binary && "binary", isLink && "link", mode]),
    modeChange: mode,
    isBinary: binary || undefined,
    blobs: field("index")?.split(" ")[0]?.split(".."),
  };
}

function describeHunks(hunks: string, remarks: (string | false | undefined)[]) {
  return {
    added: hunks.split("\n+").length - 1,
    removed: hunks.split("\n-").length - 1,
    hunks,
    remark: [...remarks, changeOfEndings(hunks), changeOfMark(hunks)].filter(Boolean).join(", ") || undefined,
  };
}

/** Lines that differ only in their endings look the same. */
function changeOfEndings(hunks: string): string | undefined {
  if (!hunks.includes("\r")) return undefined;
  const all = hunks.split("\n");
  const [before, after] = ["-", "+"].map((sign) => {
    const ended = all.filter((line, index) => line.startsWith(sign) && !all[index + 1]?.startsWith("\\"));
    return [...new Set(ended.map((line) => (line.endsWith("\r") ? "CRLF" : "LF")))].sort().join(" and ");
  });
  return before && after && before !== after ? `line endings ${before} to ${after}` : undefined;
}

/** So do first lines that differ only in a byte-order mark. */
function changeOfMark(hunks: string): string | undefined {
  if (!/^@@ -1(?:,\d+)? \+1\b/.test(hunks)) return undefined;
  const [had, has] = [/\n[- ](\uFEFF?)/, /\n[+ ](\uFEFF?)/].map((firstLine) => Boolean(firstLine.exec(hunks)?.[1]));
  return had === has ? undefined : `byte-order mark ${has ? "added" : "removed"}`;
}

export function unshown(path: string, change: FileDiff["change"], remark: string): FileDiff {
  return { path, change, added: 0, removed: 0, hunks: "", remark };
}

function tooLarge(bytes: number): string {
  return `${size(bytes)}, too large to show`;
}

function isText(project: Project, path: string): boolean {
  const absolute = join(project.root, path);
  return Boolean(entryAt(absolute)?.isFile()) && isReadable(absolute) && !isBinary(readFileSync(absolute));
}

function newFile(project: Project, path: string, room: number): FileDiff {
  const absolute = join(project.root, path);
  const stats = entryAt(absolute);
  const only = (remark: string) => unshown(path, "added", remark);
  if (stats?.isSymbolicLink()) return only(`link to ${shownPath(readlinkSync(absolute))}`);
  if (stats?.isDirectory()) return only("a repository of its own");
  if (!stats?.isFile() || !isReadable(absolute)) return only("not readable");
  if (stats.size > MAX_FILE_BYTES) return only(tooLarge(stats.size));
  if (stats.size > room) return only("ask for it by path");
  const bytes = readFileSync(absolute);
  if (isBinary(bytes)) return only("binary");
  const text = decode(bytes);
  if (text === "") return only("empty");
  const lines = text.replace(/\n$/, "").split("\n");
  const ending = text.endsWith("\n") ? "" : "\n\\ No newline at end of file";
  const hunks = `@@ -0,0 +1,${lines.length} @@\n+${lines.join("\n+")}${ending}`;
  const file: FileDiff = { path, change: "added", added: lines.length, removed: 0, hunks };
  return needsWholeText(file) ? mask(project, file, undefined, text) : file;
}

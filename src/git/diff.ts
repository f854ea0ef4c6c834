import { readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { byName, entryAt } from "../base/paths.js";
import { decode, isBinary, readSmallText, splitLines } from "../base/text.js";
import { size } from "../base/wording.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { mayBeKeyLine } from "../policy/secret-shapes.js";
import { records, unquote } from "./git.js";
import { resolveRevisions } from "./log.js";
import type { Repository } from "./repositories.js";

export interface FileDiff {
  path: string;
  /** The old path of a renamed file. */
  from?: string;
  change: "added" | "deleted" | "modified" | "renamed";
  added: number;
  removed: number;
  /** The hunks, from the first `@@` on. */
  hunks: string;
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

/** Flags that make a patch the same whatever the owner's git settings, and run no helper program. */
export function patchFlags(context: number): string[] {
  return [
    ...[`--unified=${context}`, "--find-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative"],
    ...["--src-prefix=a/", "--dst-prefix=b/", "--submodule=short", "--ignore-submodules=dirty"],
  ];
}

export interface DiffRequest {
  path?: ProjectPath;
  /** A ref or a range; HEAD by default. */
  since?: string;
  cached?: boolean;
  context: number;
  /** Shows text that `.gitattributes`, which a model can write, declares binary. */
  forceText?: boolean;
}

/** The work tree, new files included, against a commit; or the index against it; or a range of commits. */
export async function repositoryDiff(project: Project, repository: Repository, request: DiffRequest): Promise<Diff> {
  const confined = repository.confinedTo(request.path);
  const base = request.since && (await resolveRevisions(repository, request.since));
  const flags = [...patchFlags(request.context), ...(request.cached ? ["--cached"] : [])];
  if (request.forceText) flags.push("--text");
  const against = (revision: string) => repository.run(["diff", ...flags, revision, ...confined]);
  const againstHead = async () => {
    try {
      return await against("HEAD");
    } catch (error) {
      if (await repository.head()) throw error;
      return against((await repository.run(["hash-object", "-t", "tree", "--stdin"], { input: "" })).trim());
    }
  };
  const [patch, untracked] = await Promise.all([
    base ? against(base) : againstHead(),
    request.cached || base?.includes("..")
      ? ""
      : repository.run(["ls-files", "-z", "--others", "--exclude-standard", ...confined]),
  ]);

  const diff = parseDiff(project, patch, (path) => repository.toProject(path));
  let room = MAX_NEW_BYTES;
  for (const path of records(untracked).map((each) => repository.toProject(each))) {
    if (project.files.isPrivate(path)) diff.withheld++;
    else diff.files.push(newFile(project, path, room));
    room -= diff.files.at(-1)?.hunks.length ?? 0;
  }
  diff.files.sort((a, b) => byName(a.path, b.path));
  return diff;
}

/** Splits git's patch into files, and drops the private ones. */
export function parseDiff(project: Project, patch: string, toProject = (path: string) => path): Diff {
  const all = `\n${patch}`
    .split("\ndiff --git ")
    .slice(1)
    .map((section) => parseSection(section, toProject));
  const files = all.filter(({ path, from }) => !project.files.isPrivate(path) && !project.files.isPrivate(from ?? "."));
  for (const { path, hunks } of files) {
    if (!mayBeKeyLine(hunks)) continue;
    project.masker.learn(hunks.replace(/^[-+]/gm, " "));
    project.masker.learn(readSmallText(join(project.root, path)) ?? "");
  }
  return { files, withheld: all.length - files.length };
}

function parseSection(section: string, toProject: (path: string) => string): FileDiff {
  const start = section.indexOf("\n@@");
  const [names = "", ...header] = (start === -1 ? section : section.slice(0, start)).split("\n");
  const field = (name: string) => header.find((line) => line.startsWith(`${name} `))?.slice(name.length + 1);
  const text = start === -1 ? "" : section.slice(start + 1).replace(/\n$/, "");
  const binary = field("Binary files") !== undefined || text.includes("\0");
  const hunks = binary ? "" : text;
  const [from, to] = [field("rename from"), field("rename to")].map((name) => name && toProject(unquote(name)));
  const isLink = header.some((line) => line.endsWith(" 120000"));
  const mode = field("new mode") && `mode ${field("old mode")?.slice(-3)} to ${field("new mode")?.slice(-3)}`;
  return {
    // Unless the file was renamed, the line is "a/NAME b/NAME", so its first half is the name, spaces and all.
    path: to ?? toProject(unquote(names.slice(0, (names.length - 1) / 2)).slice(2)),
    from,
    change: from ? "renamed" : field("new file") ? "added" : field("deleted file") ? "deleted" : "modified",
    added: hunks.split("\n+").length - 1,
    removed: hunks.split("\n-").length - 1,
    hunks,
    remark: binary ? "binary" : isLink ? "link" : mode,
  };
}

function newFile(project: Project, path: string, room: number): FileDiff {
  const absolute = join(project.root, path);
  const stats = entryAt(absolute);
  const unshown = (remark: string): FileDiff => ({ path, change: "added", added: 0, removed: 0, hunks: "", remark });
  if (stats?.isSymbolicLink()) return unshown(`link to ${readlinkSync(absolute)}`);
  if (!stats?.isFile()) return unshown(stats?.isDirectory() ? "a repository of its own" : "not readable");
  if (stats.size > Math.min(MAX_FILE_BYTES, room)) return unshown(`${size(stats.size)}, too large to show`);
  const bytes = readFileSync(absolute);
  if (isBinary(bytes)) return unshown("binary");
  const text = decode(bytes);
  project.masker.learn(text);
  const lines = splitLines(text);
  if (lines.length === 0) return unshown("empty");
  const hunks = `@@ -0,0 +1,${lines.length} @@\n+${lines.join("\n+")}`;
  return { path, change: "added", added: lines.length, removed: 0, hunks };
}

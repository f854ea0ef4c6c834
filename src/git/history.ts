// Reads of one file's past. `path` has passed the policy; a private file that it was renamed from is left out here.

import { hint } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { pathFrom } from "../base/paths.js";
import { splitLines } from "../base/text.js";
import { size } from "../base/wording.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { PATCH_CONFIG, patchFlags } from "./diff.js";
import { literal, shownPath, unquote } from "./git.js";
import { COMMIT_LINE, LOG_FLAGS, listCommits } from "./log.js";
import { maskHunks } from "./mask-diff.js";
import type { Repository } from "./repositories.js";

/** The first and the last line, from 1. */
export type LineRange = [number, number];

const MAX_BLOB_BYTES = 16 * 2 ** 20;

/** A file as `commit` has it. `ref` is the caller's name for that commit. */
export async function bytesAt(repository: Repository, path: ProjectPath, commit: string, ref: string): Promise<Buffer> {
  const name = pathFrom(repository.top, path.absolute);
  const entry = await repository.run(["ls-tree", "-z", "--long", commit, "--", literal(name)]);
  const [mode, type, id = "", bytes] = entry.split(/\s+/);
  if (!entry && name !== ".") {
    throw new TrestleError("not_found", `${ref} has no ${path.relative}.`, hint`git_log with path lists its commits.`);
  }
  if (name === "." || type !== "blob" || mode === "120000") {
    throw new TrestleError("unsupported_file", `At ${ref}, ${path.relative} is a folder or a link.`, "Name a file.");
  }
  if (Number(bytes) > MAX_BLOB_BYTES) {
    const cause = `At ${ref}, ${path.relative} has ${size(Number(bytes))}; the limit is ${size(MAX_BLOB_BYTES)}.`;
    throw new TrestleError("over_limit", cause, hint`Use git_diff with since.`);
  }
  return Buffer.from(await repository.run(["cat-file", "blob", id], { encoding: "latin1" }), "latin1");
}

interface BlamedCommit {
  short: string;
  title: string;
}

const NOT_COMMITTED: BlamedCommit = { short: "Not committed", title: "Not committed" };

/** For each line of `range`, the commit that last changed it. Without `commit`, the file on disk is meant. */
export async function blame(repository: Repository, path: ProjectPath, range: LineRange, commit?: string) {
  const name = pathFrom(repository.top, path.absolute);
  const args = ["blame", "--incremental", "--no-textconv", `-L${range}`, ...(commit ? [commit] : []), "--", name];
  const groups = [...(await repository.run(args)).matchAll(/^([0-9a-f]{40,}) \d+ (\d+) (\d+)$/gm)];
  const ids = [...new Set(groups.map(([, id = ""]) => id))].filter((id) => !/^0+$/.test(id));
  const commits = new Map<string, BlamedCommit>();
  for (let start = 0; start < ids.length; start += 200) {
    const some = ids.slice(start, start + 200);
    for (const row of await listCommits(
      repository,
      "--no-walk=unsorted",
      `--format=%H%x00%h%x00${COMMIT_LINE}`,
      ...some,
    )) {
      const [id = "", short = "", title = ""] = row.split("\0");
      commits.set(id, { short, title });
    }
  }
  const byLine = new Map<number, BlamedCommit>();
  for (const [, id = "", first, length] of groups) {
    for (let at = 0; at < Number(length); at++) byLine.set(Number(first) + at, commits.get(id) ?? NOT_COMMITTED);
  }
  return byLine;
}

/** Where lines of the file on disk are in HEAD. Undefined if all of them are new. */
export async function rangeInHead(repository: Repository, path: ProjectPath, [first, last]: LineRange) {
  const args = ["diff", ...patchFlags(0), "--inter-hunk-context=0", "--text", "HEAD", ...repository.confinedTo(path)];
  const patch = await repository.run(args, { config: PATCH_CONFIG });
  const range: LineRange = [first, last];
  for (const match of patch.matchAll(/^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))?/gm)) {
    const [removed, added] = [Number(match[2] ?? 1), Number(match[4] ?? 1)];
    // An empty side gives the line before the change.
    const [oldStart, newStart] = [Number(match[1]) + Number(removed === 0), Number(match[3]) + Number(added === 0)];
    const moved = (line: number, inside: number) =>
      line < newStart + added ? inside : line - (newStart + added) + oldStart + removed;
    if (first >= newStart) range[0] = moved(first, oldStart);
    if (last >= newStart) range[1] = moved(last, oldStart + removed - 1);
  }
  return range[0] <= range[1] ? range : undefined;
}

/** The commits that changed these lines, newest first, each as its title and its masked hunks. */
export async function lineHistory(
  project: Project,
  repository: Repository,
  request: { path: ProjectPath; range: LineRange; revisions: string; count: number },
): Promise<string[][]> {
  const name = pathFrom(repository.top, request.path.absolute);
  const flags = [...LOG_FLAGS, ...patchFlags(3), `--max-count=${request.count}`, `--format=%x00%H ${COMMIT_LINE}`];
  const args = ["log", ...flags, `-L${request.range}:${name}`, request.revisions];
  const output = await repository.run(args, { config: PATCH_CONFIG });
  const textAt = (object: string) => repository.run(["cat-file", "blob", object], { alsoFine: [128] });
  const commits: string[][] = [];
  for (const entry of `\n${output}`.split("\n\0").slice(1)) {
    const [heading = "", ...patches] = entry.split("\ndiff --git ");
    const [, id, title = ""] = /^(\w+) (.*)/.exec(heading) ?? [];
    const rows = [title];
    for (const patch of patches) {
      const [header = "", hunks = ""] = patch.split(/\n(@@.*)/s);
      const [from, to] = ["---", "+++"].map((sign) => {
        const written = header.split("\n").find((line) => line.startsWith(`${sign} `)) ?? "";
        return written.endsWith(" /dev/null") ? undefined : unquote(written.slice(4).replace(/\t$/, "")).slice(2);
      });
      const names = [from ?? [], to ?? []].flat();
      const isClosed = (each: string) =>
        !repository.isInProject(each) || project.files.isPrivate(repository.toProject(each));
      if (!to || names.some(isClosed) || hunks.includes("\0")) {
        rows.push("[Not shown: the file was then private, binary or outside the project.]");
        continue;
      }
      const [before, after] = await Promise.all([from && textAt(`${id}^:${from}`), textAt(`${id}:${to}`)]);
      // A renamed file is masked by the rules of each name that it has had, the present one included.
      const kinds = [...new Set([...names, name])].map((each) => repository.toProject(each));
      const masked = kinds.reduce((text, path) => maskHunks(project.masker, path, text, before, after), hunks);
      if (to !== name) rows.push(`[Then named ${shownPath(repository.toProject(to))}.]`);
      rows.push(...nearChanges(splitLines(masked).filter(Boolean)));
    }
    commits.push(rows);
  }
  return commits;
}

/** Git prints the whole range for each commit. Two lines around each change are enough. */
function nearChanges(rows: string[]): string[] {
  const isKept = rows.map(
    (row, at) => row.startsWith("@@") || rows.slice(Math.max(0, at - 2), at + 3).some((near) => /^[-+]/.test(near)),
  );
  return rows.flatMap((row, at) => (isKept[at] ? row : isKept[at - 1] ? "…" : []));
}

// The files and images that a caller sends along with a task.

import { posix } from "node:path";
import picomatch from "picomatch";
import { TrestleError } from "../base/errors.js";
import { entryAt } from "../base/paths.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { regularFile } from "../workspace/lines.js";
import { MAX_PICTURE_BYTES, readPicture } from "../workspace/pictures.js";
import { globTest, type Ripgrep } from "../workspace/ripgrep.js";

const MAX_GLOB_MATCHES = 200;
const MIN_SIMILARITY = 0.5;

/** The paths that `target_files` names. A name that exists is taken literally, as in `app/[id].tsx`. */
export async function resolveTargets(project: Project, ripgrep: Ripgrep, entries: readonly string[] = []) {
  const { files, root } = project;
  const exclusions = entries.filter((entry) => entry.startsWith("!") && !entryAt(files.resolveTyped(entry).absolute));
  const found = new Map<string, ProjectPath>();
  let all: string[] | undefined;
  for (const entry of entries.filter((each) => !exclusions.includes(each))) {
    const isGlob = picomatch.scan(entry).isGlob;
    // A glob that could match private files is no reason to refuse: they are left out of its matches.
    const path = isGlob && files.isPrivate(entry) ? undefined : files.resolveTyped(entry);
    if (path && entryAt(path.absolute)) {
      found.set(path.relative, path);
      continue;
    }
    all ??= (await ripgrep.files(project, files.resolve("."))).paths.filter((each) => !files.isPrivate(each));
    const matches = isGlob ? all.filter(globTest([entry, ...exclusions], root, ".")) : [];
    if (matches.length === 0) {
      // A glob most often has the wrong extension, or the wrong folder.
      const looser = isGlob ? [entry.replace(/\.[^./]*$/, ".*"), posix.basename(entry)] : [];
      const nearby = looser.map((glob) => all?.filter(globTest([glob], root, "."))).find((paths) => paths?.length);
      const wanted = path?.relative ?? entry;
      const near = mostSimilar(wanted, nearby ?? all) ?? nearby?.[0];
      const next = near ? `Did you mean ${near}?` : "Correct it, or leave it out.";
      const cause = `${entry} in target_files matches no file.`;
      throw new TrestleError("not_found", cause, `${next} Name a file that is yet to be made in the task instead.`);
    }
    if (matches.length > MAX_GLOB_MATCHES) {
      const cause = `${entry} in target_files matches ${matches.length} files, and a glob may match ${MAX_GLOB_MATCHES}.`;
      throw new TrestleError("over_limit", cause, "Narrow it.");
    }
    for (const match of matches) found.set(match, files.resolve(match));
  }
  return [...found.values()];
}

/** By the share of letter pairs that two paths have in common. The file's name counts as much as the whole path. */
function mostSimilar(wanted: string, paths: readonly string[]): string | undefined {
  const pairs = (text: string) =>
    new Set(Array.from(`/${text}`.toLowerCase().matchAll(/(?=([^*?]{2}))/g), (m) => m[1]));
  const views = (path: string) => [pairs(path), pairs(path.slice(path.lastIndexOf("/") + 1))];
  const sought = views(wanted);
  let best = { path: undefined as string | undefined, score: MIN_SIMILARITY };
  for (const path of paths) {
    const scores = views(path).map((own, index) => {
      const other = sought[index] ?? own;
      return [...own].filter((pair) => other.has(pair)).length / (own.size + other.size);
    });
    const score = scores.reduce((sum, each) => sum + each);
    if (score > best.score) best = { path, score };
  }
  return best.path;
}

/** As data URLs, since Codex itself would read a path outside the file policy. */
export function readImages({ files }: Project, paths: readonly string[] = []): string[] {
  return paths.map((typed) => {
    const path = files.resolveTyped(typed);
    const { picture } = readPicture(path, regularFile(path, files).size, MAX_PICTURE_BYTES);
    return `data:${picture.mimeType};base64,${picture.data}`;
  });
}

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Body, callTo, list } from "../base/body.js";
import { entryAt, isInside, pathFrom, upwards } from "../base/paths.js";
import { splitLines } from "../base/text.js";
import { TextFile } from "../edit/text-file.js";
import { isRepositoryTop } from "../git/repositories.js";
import type { FilePolicy } from "../policy/files.js";
import type { Project } from "../policy/project.js";

const NAMES = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"];

const MOST_BYTES = 2 * 2 ** 20;

/** A small file's masked text, if it is there and the policy lets it be read. */
export function readAllowed(project: Project, path: string, files = project.files): string | undefined {
  try {
    const { absolute } = files.resolve(path);
    const stats = entryAt(absolute);
    if (!stats?.isFile() || stats.size > MOST_BYTES) return undefined;
    return splitLines(new TextFile(project, pathFrom(project.root, absolute), readFileSync(absolute)).masked).join(
      "\n",
    );
  } catch {
    return undefined;
  }
}

/** As much of a file's masked text as fits, and the call that reads on. */
export function opening(path: string, text: string): Body {
  const next = (shown: number) =>
    path.startsWith("../")
      ? "It lies above the project; ask the user for the rest."
      : callTo("read_file", { path, offset: shown + 1 });
  return list({ items: text.split("\n"), unit: "line", next });
}

export interface Instructions {
  /** From the project's folder, so it starts with `..` if it lies above that. */
  file: string;
  text: string;
}

/** The instructions for agents, from the top of the repository down to the project and to the folders of `paths`. */
export function instructionsFor(project: Project, paths: readonly string[] = []): Instructions[] {
  const inner = paths.flatMap((path) =>
    upwards(join(project.root, path)).filter((each) => isInside(each, project.root)),
  );
  const own = [...new Set([project.root, ...inner.sort()])].flatMap((folder) =>
    firstIn(project, folder, project.files),
  );
  return [...instructionsAbove(project.origin ?? project), ...own];
}

function instructionsAbove(project: Project): Instructions[] {
  const folders = upwards(project.root);
  const above = folders.slice(1, folders.findIndex(isRepositoryTop) + 1).reverse();
  // The outermost policy lets a link lead to any allowed file of the repository.
  const files = above.map((folder) => project.policyAt(folder)).find(Boolean);
  return above.flatMap((folder) => {
    if (files && isInside(folder, files.root)) return firstIn(project, folder, files);
    const path = NAMES.map((name) => join(folder, name)).find((each) => existsSync(each));
    return path ? { file: pathFrom(project.root, path), text: "[Not loaded: it lies outside the allowed roots.]" } : [];
  });
}

function firstIn(project: Project, folder: string, files: FilePolicy): Instructions[] {
  const found = NAMES.map((name) => join(folder, name)).map((path) => ({
    file: pathFrom(project.root, path),
    text: readAllowed(project, path, files)?.trimEnd(),
  }));
  const [loaded] = found.flatMap(({ file, text }) => (text ? { file, text } : []));
  if (loaded) return [loaded];
  const isThere = (file: string) =>
    entryAt(join(project.root, file)) && !files.isPrivate(pathFrom(files.root, join(project.root, file)));
  const failed = found.find(({ file, text }) => text === undefined && isThere(file));
  return failed
    ? [{ file: failed.file, text: "[Not loaded: it is too large, unreadable, or a link that may not be followed.]" }]
    : [];
}

export function isNestedInstructions(path: string): boolean {
  return NAMES.some((name) => path.endsWith(`/${name}`));
}

export function isSkill(path: string): boolean {
  return path.endsWith("/SKILL.md");
}

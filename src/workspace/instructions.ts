import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { linesThatFit } from "../base/budget.js";
import { entryAt, isInside, pathFrom, upwards } from "../base/paths.js";
import { splitLines } from "../base/text.js";
import { count } from "../base/wording.js";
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

/** The start of a file's masked text that fits in `bytes`, and the call that reads on. */
export function opening(path: string, text: string, bytes: number): string {
  if (Buffer.byteLength(text) <= bytes) return text;
  const all = text.split("\n");
  const more = (shown: number) =>
    `[${count(all.length - shown, "more line")}. Continue: read_file ${JSON.stringify({ path, offset: shown + 1 })}]`;
  const shown = linesThatFit(all, bytes - Buffer.byteLength(more(0)) - 10);
  return [...all.slice(0, shown), more(shown)].join("\n");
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
    text: readAllowed(project, path, files)?.trimEnd() ?? "",
  }));
  return found.filter(({ text }) => text).slice(0, 1);
}

export function isNestedInstructions(path: string): boolean {
  return NAMES.some((name) => path.endsWith(`/${name}`));
}

export function isSkill(path: string): boolean {
  return path.endsWith("/SKILL.md");
}

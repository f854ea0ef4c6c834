import { join } from "node:path";
import { linesThatFit } from "../base/budget.js";
import { isInside, pathFrom, upwards } from "../base/paths.js";
import { readSmallText, splitLines } from "../base/text.js";
import { count } from "../base/wording.js";
import type { Project } from "../policy/project.js";

const NAMES = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"];

/** A small file's text, if it is there and the policy lets it be read. */
export function readAllowed(project: Project, path: string): string | undefined {
  try {
    const text = readSmallText(project.files.resolve(path).absolute);
    return text === undefined ? undefined : splitLines(text).join("\n");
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

/** The project's instructions for agents: those at its top, then those of the folders that hold one of `paths`. */
export function instructionsFor(project: Project, paths: readonly string[] = []): { file: string; text: string }[] {
  const above = paths.flatMap((path) =>
    upwards(join(project.root, path)).filter((each) => isInside(each, project.root)),
  );
  return [...new Set([project.root, ...above.sort()])].flatMap((folder) => {
    const candidates = NAMES.map((name) => pathFrom(project.root, join(folder, name)));
    const found = candidates.map((file) => ({ file, text: readAllowed(project, file)?.trimEnd() ?? "" }));
    return found.find(({ text }) => text) ?? [];
  });
}

export function isNestedInstructions(path: string): boolean {
  return NAMES.some((name) => path.endsWith(`/${name}`));
}

export function isSkill(path: string): boolean {
  return path.endsWith("/SKILL.md");
}

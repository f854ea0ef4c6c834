// What a server may have read of a project, to tell later what has changed. Servers do not watch the disk for us.

import { join, posix } from "node:path";
import { forEachPaced } from "../base/pacing.js";
import { stampOf } from "../base/stamp.js";
import { targetAt } from "../base/text.js";
import type { Project } from "../policy/project.js";
import type { Ripgrep } from "../workspace/ripgrep.js";
import { type Language, languageId } from "./languages.js";

/** Other ignored files count, since generated code is imported like any other. */
const SKIPPED = [
  "node_modules",
  "site-packages",
  "__pycache__",
  ".venv",
  ".tox",
  ".next",
  ".cache",
  "**/target/{debug,release}",
];

export interface Inventory {
  /** The stamp of each source file. */
  sources: Map<string, number>;
  manifests: string[];
  /** Changes with the manifests, the installed packages and the private sources. A server must then start again. */
  fingerprint: string;
  /** How many of the language's files are private, and so are hidden from the server. */
  hidden: number;
}

export async function takeInventory(project: Project, ripgrep: Ripgrep, language: Language): Promise<Inventory> {
  const { root, files, sensitive } = project;
  const flags = ["--files", "--no-ignore", ...SKIPPED.map((name) => `--glob=!${name}/`)];
  const { paths } = await ripgrep.walk(project, files.resolve("."), flags);
  const sources = new Map<string, number>();
  const manifests: string[] = [];
  const hidden: string[] = [];
  await forEachPaced(paths.sort(), (path) => {
    const [isSource, isManifest] = [languageId(language, path), language.manifests?.test(posix.basename(path))];
    if (!isSource && !isManifest) return;
    if (files.isPrivate(path)) hidden.push(path);
    else if (isManifest) manifests.push(path);
    else sources.set(path, stampOf(targetAt(join(root, path))));
  });
  const times = [...manifests, ...sensitive.dependencies].map((path) => [path, targetAt(join(root, path))?.mtimeMs]);
  return {
    sources,
    manifests,
    fingerprint: JSON.stringify([targetAt(root)?.ino, times, hidden]),
    hidden: hidden.filter((path) => languageId(language, path)).length,
  };
}

/** The protocol's numbers for a file that was created, changed or deleted. */
export type FileEvent = { path: string; type: 1 | 2 | 3 };

export function changesSince({ sources: old }: Inventory, { sources }: Inventory): FileEvent[] {
  const events: FileEvent[] = [];
  for (const [path, stamp] of sources) if (old.get(path) !== stamp) events.push({ path, type: old.has(path) ? 2 : 1 });
  for (const path of old.keys()) if (!sources.has(path)) events.push({ path, type: 3 });
  return events;
}

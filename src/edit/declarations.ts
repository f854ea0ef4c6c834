// What `.editorconfig` and `.gitattributes` say about a file's encoding and line endings.

import { dirname, join } from "node:path";
import picomatch from "picomatch";
import { pathFrom, upwards } from "../base/paths.js";
import { readTextIfPossible } from "../base/text.js";
import { isRepositoryTop } from "../git/repositories.js";
import type { Project } from "../policy/project.js";

export const DECLARING_FILES = [".editorconfig", ".gitattributes"];

export interface Declaration {
  /** The encoding, as it is spelled there. */
  label?: string;
  /** A new file starts with a byte-order mark. */
  bom?: boolean;
  crlf?: boolean;
}

interface Rule {
  matches(absolute: string): boolean;
  declares: Declaration;
}

/** Later rules win, and git's come last because git enforces them. */
interface Rules {
  editor: Rule[];
  git: Rule[];
}

/** A project object lasts for one call, and so does this cache. */
const caches = new WeakMap<Project, Map<string, Rules>>();

export function declarationOf(project: Project, file: string): Declaration {
  const absolute = join(project.root, file);
  const { editor, git } = rulesIn(project, dirname(absolute));
  return Object.assign(
    {},
    ...[...editor, ...git].filter((rule) => rule.matches(absolute)).map((rule) => rule.declares),
  );
}

/** Every encoding that is declared for some file of these folders. */
export function labelsIn(project: Project, folders: readonly string[]): string[] {
  const rules = folders.map((folder) => rulesIn(project, join(project.root, folder)));
  return rules.flatMap(({ editor, git }) => [...editor, ...git]).flatMap(({ declares }) => declares.label ?? []);
}

function rulesIn(project: Project, folder: string): Rules {
  const cache = caches.get(project) ?? new Map<string, Rules>();
  caches.set(project, cache);
  const known = cache.get(folder);
  if (known) return known;
  const [, parent] = upwards(folder);
  const above = parent ? rulesIn(project, parent) : { editor: [], git: [] };
  const [config = [], attributes = []] = DECLARING_FILES.map((name) => linesOf(join(folder, name)));
  const isRoot = config.some((line) => /^root\s*=\s*true/i.test(line));
  const rules = {
    editor: [...(isRoot ? [] : above.editor), ...editorRules(folder, config)],
    git: [...(above.git.length > 0 && isRepositoryTop(folder) ? [] : above.git), ...gitRules(folder, attributes)],
  };
  cache.set(folder, rules);
  return rules;
}

/** Editors and git pass over a file that they cannot read. */
function linesOf(path: string): string[] {
  return (readTextIfPossible(path) ?? "").split(/[\r\n]+/).map((line) => line.trim());
}

function editorRules(folder: string, lines: readonly string[]): Rule[] {
  let section: string | undefined;
  return lines.flatMap((line) => {
    section = /^\[(.+)\]\s*(?:[#;].*)?$/.exec(line)?.[1] ?? section;
    const [, key, value = ""] = /^(charset|end_of_line)\s*[=:]\s*"?([\w-]+)/.exec(line.toLowerCase()) ?? [];
    if (!section || !key) return [];
    const charset = { label: value === "unset" ? undefined : value, bom: /-bom$|^utf-16/.test(value) };
    // Here `**` crosses folders wherever it stands, as in `lib/**.js`.
    const matches = matcher(folder, section.replace(/\*\*(?=[^/])/g, "**/*"), true);
    return { matches, declares: key === "charset" ? charset : { crlf: value === "crlf" } };
  });
}

function gitRules(folder: string, lines: readonly string[]): Rule[] {
  return lines.flatMap((line) => {
    const [, quoted, bare = "", attributes = ""] = /^(?:"(.+?)"|([^#\s]\S*))(.*)/.exec(line) ?? [];
    return [...attributes.matchAll(/\s[-!]?(working-tree-encoding|eol)(?:=(\S+))?/g)].map(([, key, value]) => ({
      matches: matcher(folder, quoted ?? bare, false),
      // Git requires a byte-order mark in UTF-16, and forbids one in UTF-16LE.
      declares:
        key === "eol" ? { crlf: value === "crlf" } : { label: value, bom: /^utf-?16$|-bom$/i.test(value ?? "") },
    }));
  });
}

function matcher(folder: string, glob: string, braces: boolean): Rule["matches"] {
  const anchored = glob.includes("/") ? glob.replace(/^\//, "") : `**/${glob}`;
  const matches = picomatch(anchored.replace(/[()]/g, "\\$&"), { dot: true, posix: true, nobrace: !braces });
  return (absolute) => matches(pathFrom(folder, absolute));
}

import { existsSync } from "node:fs";
import { extname, join } from "node:path";
import { parse } from "jsonc-parser";
import { clip, listSome } from "../base/wording.js";
import type { Project } from "../policy/project.js";
import { readAllowed } from "./instructions.js";

const LANGUAGES = {
  TypeScript: "ts tsx mts cts",
  JavaScript: "js jsx mjs cjs",
  Python: "py",
  Go: "go",
  Rust: "rs",
  Java: "java",
  Kotlin: "kt",
  "C#": "cs",
  "C/C++": "c h cc cpp cxx hpp",
  Ruby: "rb",
  PHP: "php",
  Swift: "swift",
  Dart: "dart",
  Elixir: "ex exs",
  Vue: "vue",
  Svelte: "svelte",
  Shell: "sh bash",
  SQL: "sql",
  HTML: "html",
  CSS: "css scss",
  Markdown: "md mdx",
};

/** For each ecosystem, the files that tell which tool a project uses; the first that exists decides. */
const TOOLS: Record<string, string>[] = [
  { "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun", "package.json": "npm" },
  { "uv.lock": "uv", "poetry.lock": "poetry", Pipfile: "pipenv", "pyproject.toml": "pip", "requirements.txt": "pip" },
  { "pom.xml": "maven", "build.gradle": "gradle", "build.gradle.kts": "gradle" },
  { "Cargo.toml": "cargo" },
  { "go.mod": "go" },
  { Gemfile: "bundler" },
  { "composer.json": "composer" },
  { "CMakeLists.txt": "cmake" },
];

const FIRST_SCRIPTS = /^(?:test|build|lint|typecheck|check|dev|start|format)$/;
const MOST_SCRIPTS = 14;

/** Such as "TypeScript 812, Markdown 40", by number of files. */
export function languagesOf(paths: readonly string[]): string {
  const names = new Map(
    Object.entries(LANGUAGES).flatMap(([name, list]) => list.split(" ").map((end) => [`.${end}`, name])),
  );
  const counts = new Map<string, number>();
  for (const path of paths) {
    const name = names.get(extname(path));
    if (name) counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  const commonest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, 6);
  return commonest.map(([name, files]) => `${name} ${files}`).join(", ");
}

export function packageManagers({ root }: Project): string[] {
  return TOOLS.flatMap((tools) => Object.entries(tools).find(([file]) => existsSync(join(root, file)))?.[1] ?? []);
}

/** One line for each way the project has of running things. */
export function scriptsOf(project: Project): string[] {
  const declared: unknown = parse(readAllowed(project, "package.json") ?? "")?.scripts;
  const scripts = Object.entries(declared && typeof declared === "object" ? declared : {}).sort(
    ([a], [b]) => Number(FIRST_SCRIPTS.test(b)) - Number(FIRST_SCRIPTS.test(a)),
  );
  const rows = scripts
    .slice(0, MOST_SCRIPTS)
    .map(([name, line]) => `${name}: ${clip(project.masker.mask(String(line)), 90)}`);
  const others = scripts.slice(MOST_SCRIPTS).map(([name]) => name);
  if (others.length > 0) rows.push(`also ${listSome(others, 30)}`);
  for (const [tool, file] of Object.entries({ make: "Makefile", just: "justfile" })) {
    const targets = readAllowed(project, file)?.match(/^[A-Za-z][\w-]*(?= *:(?!=))/gm);
    if (targets) rows.push(`${tool}: ${listSome([...new Set(targets)], 20)}`);
  }
  return rows;
}

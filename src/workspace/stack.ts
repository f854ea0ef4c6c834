import { existsSync } from "node:fs";
import { extname, join, posix } from "node:path";
import { parse } from "jsonc-parser";
import { upwards } from "../base/paths.js";
import { listSome } from "../base/wording.js";
import { excerpt } from "../policy/excerpt.js";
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

const MANIFEST =
  /\/(?:package\.json|pyproject\.toml|Cargo\.toml|go\.mod|pom\.xml|build\.gradle(?:\.kts)?|[^/]*\.csproj)$/;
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

/** `folders` are the project's and those above it in its repository, where a workspace keeps its one lock file. */
export function packageManagers(project: Project, folders: readonly string[]): string[] {
  const declared = /^[a-z]+(?=@)/.exec(String(manifest(project).packageManager))?.[0];
  return TOOLS.flatMap((tools) => {
    const files = Object.keys(tools);
    if (!files.some((file) => existsSync(join(project.root, file)))) return [];
    if (declared && "package.json" in tools) return declared;
    const telling = files.find((file) =>
      (file.includes("lock") ? folders : [project.root]).some((folder) => existsSync(join(folder, file))),
    );
    return tools[telling ?? ""] ?? [];
  });
}

/** The outermost folders below the top that have a manifest of their own. */
export function packagesIn(paths: readonly string[]): string[] {
  const folders = new Set(paths.filter((path) => MANIFEST.test(path)).map((path) => posix.dirname(path)));
  return [...folders].filter((folder) => !upwards(posix.dirname(folder)).some((above) => folders.has(above)));
}

function manifest(project: Project): { scripts?: unknown; packageManager?: unknown } {
  return parse(readAllowed(project, "package.json") ?? "") ?? {};
}

/** One line for each way the project has of running things. */
export function scriptsOf(project: Project): string[] {
  const declared = manifest(project).scripts;
  const scripts = Object.entries(declared && typeof declared === "object" ? declared : {}).sort(
    ([a], [b]) => Number(FIRST_SCRIPTS.test(b)) - Number(FIRST_SCRIPTS.test(a)),
  );
  const rows = scripts
    .slice(0, MOST_SCRIPTS)
    .map(([name, line]) => `${name}: ${excerpt(String(line), project.masker, 90)}`);
  const others = scripts.slice(MOST_SCRIPTS).map(([name]) => name);
  if (others.length > 0) rows.push(`also ${listSome(others, 30)}`);
  for (const [tool, file] of Object.entries({ make: "Makefile", just: "justfile" })) {
    const targets = readAllowed(project, file)?.match(/^[A-Za-z][\w-]*(?= *:(?!=))/gm);
    if (targets) rows.push(`${tool}: ${listSome([...new Set(targets)], 20)}`);
  }
  return rows;
}

import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";

const NAMES = new Set(
  `node_modules bower_components jspm_packages .pnpm-store site-packages Pods Carthage .bundle
  __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox .eggs .hypothesis htmlcov coverage .nyc_output
  dist build _build .build dist-newstyle .stack-work .dart_tool .gradle .cxx DerivedData zig-out .zig-cache
  .cache .next .nuxt .output .svelte-kit .astro .angular .docusaurus .expo .turbo .parcel-cache .vite storybook-static`.split(
    /\s+/,
  ),
);

/** Names that may as well hold results or scripts. They count only beside a file of the tool that builds into them. */
const BESIDE = new Map([
  ["vendor", /^(?:composer\.json|go\.(?:mod|work)|Gemfile|Cargo\.toml|deno\.jsonc?)$/],
  ["target", /^(?:Cargo\.toml|pom\.xml|build\.sbt|project\.clj)$/],
  ["out", /^(?:tsconfig\.json|next\.config\.\w+|build\.gradle(?:\.kts)?|foundry\.toml)$/],
  ["obj", /\.(?:cs|fs|vb)proj$/],
  ["bin", /\.(?:cs|fs|vb)proj$/],
  ["deps", /^mix\.exs$/],
  ["Library", /^ProjectSettings$/],
]);

/** Tools put one of these in a folder that they have made: a cache, a Python or conda environment, a CMake build. */
const MARKERS = ["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta", "CMakeCache.txt"];

/** Whether a folder holds dependencies, build output or a cache. What git ignores in one is not saved. */
export function isRebuildable(folder: string): boolean {
  const name = basename(folder);
  const tool = BESIDE.get(name);
  return (
    NAMES.has(name) ||
    /\.egg-info$|^\.yarn\/(?:cache|unplugged)$|^\.terraform\/(?:providers|modules)$/.test(
      `${basename(dirname(folder))}/${name}`,
    ) ||
    MARKERS.some((marker) => existsSync(join(folder, marker))) ||
    (tool !== undefined && readdirSync(dirname(folder)).some((sibling) => tool.test(sibling)))
  );
}

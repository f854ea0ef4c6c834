import { chmodSync, rmSync } from "node:fs";
import { build } from "esbuild";
import manifest from "../package.json" with { type: "json" };
import { buildConsole } from "./build-console.mjs";

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: { cli: "src/cli/main.ts", child: "src/sources/child.ts" },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  minifySyntax: true,
  minifyWhitespace: true,
  // The run-time dependencies are those that carry binaries; everything else is bundled.
  external: Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies }),
  // jsonc-parser's main entry is UMD, whose inner requires a bundler cannot follow.
  mainFields: ["module", "main"],
  // Bundled CommonJS packages call require for Node's own modules.
  banner: { js: 'import{createRequire as makeRequire}from"node:module";const require=makeRequire(import.meta.url);' },
  logLevel: "warning",
});
await buildConsole();
chmodSync("dist/cli.js", 0o755);

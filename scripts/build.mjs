import { chmodSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import manifest from "../package.json" with { type: "json" };
import { buildConsole } from "./build-console.mjs";
import { notices } from "./notices.mjs";

const FOR_NODE = {
  outdir: "dist",
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  minifySyntax: true,
  minifyWhitespace: true,
  // Bundled CommonJS packages call require for Node's own modules.
  banner: { js: 'import{createRequire as makeRequire}from"node:module";const require=makeRequire(import.meta.url);' },
  metafile: true,
  logLevel: "warning",
};

const oidcProviderApart = {
  name: "oidc-provider-apart",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^oidc-provider$/ }, () => ({ path: "./oidc-provider.js", external: true })),
};

/**
 * oidc-provider's entry warns on any Node.js but the LTS releases from 22 on. The bundle fixes its version, and the
 * gateway's tests run that version on Node.js 20. Its warnings about settings come from other files, and stay.
 */
const withoutRuntimeWarning = {
  name: "without-runtime-warning",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /attention\.js$/ }, ({ importer }) =>
      /oidc-provider.lib.index\.js$/.test(importer) ? { path: "attention", namespace: "silent" } : undefined,
    );
    onLoad({ filter: /^/, namespace: "silent" }, () => ({ contents: "export function warn() {}" }));
  },
};

rmSync("dist", { recursive: true, force: true });
const bundles = await Promise.all([
  build({
    ...FOR_NODE,
    entryPoints: { cli: "src/cli/main.ts", child: "src/sources/child.ts" },
    splitting: true,
    // The run-time dependencies are those that carry binaries; everything else is bundled.
    external: Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies }),
    // jsonc-parser's main entry is UMD, whose inner requires a bundler cannot follow.
    mainFields: ["module", "main"],
    plugins: [oidcProviderApart],
  }),
  // It stores each kind of token under the name of its class. Keeping every name in the server would slow each start.
  build({ ...FOR_NODE, entryPoints: ["oidc-provider"], keepNames: true, plugins: [withoutRuntimeWarning] }),
  buildConsole(),
]);
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", notices(bundles.flat().map(({ metafile }) => metafile)));
chmodSync("dist/cli.js", 0o755);

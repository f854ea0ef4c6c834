// Builds dist/: the command, the programs that it starts, the console's page and the card.
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";
import manifest from "../package.json" with { type: "json" };
import { notices } from "./notices.mjs";

const COMMON = { bundle: true, format: "esm", minify: true, metafile: true, logLevel: "warning" };
const FOR_BROWSERS = { ...COMMON, outdir: "dist/console" };
const FOR_NODE = {
  ...COMMON,
  outdir: "dist",
  platform: "node",
  target: "node20",
  // The run-time dependencies carry binaries or read their own files; everything else is bundled.
  external: Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies }),
  // jsonc-parser's main entry is UMD, whose inner requires a bundler cannot follow.
  mainFields: ["module", "main"],
  // The log's stack traces show names, and oidc-provider stores each kind of token under the name of its class.
  keepNames: true,
  // Bundled CommonJS packages load Node's own modules with require, which an ES module lacks.
  banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
};

/** Each NAME.entry.ts under src/ becomes dist/NAME.js, a program in one file. */
const programs = readdirSync("src", { recursive: true })
  .filter((path) => path.endsWith(".entry.ts"))
  .map((path) => ({ in: `src/${path}`, out: basename(path, ".entry.ts") }));
const page = ["main.tsx", "main.css", "index.html", "locked.html", "icon.svg", "phone.tsx", "phone.html"];

rmSync("dist", { recursive: true, force: true });
const [card, ...others] = await Promise.all([
  build({ ...FOR_BROWSERS, entryPoints: ["src/console/card/card.tsx", "src/console/card/card.css"], write: false }),
  build({
    ...FOR_BROWSERS,
    entryPoints: page.map((name) => `src/console/page/${name}`),
    loader: { ".html": "copy", ".svg": "copy" },
  }),
  build({ ...FOR_NODE, entryPoints: { cli: "src/cli/main.ts" }, splitting: true }),
  build({ ...FOR_NODE, entryPoints: programs }),
]);

// A host takes the card as one file.
const text = (ending) => card.outputFiles.find(({ path }) => path.endsWith(ending)).text;
writeFileSync(
  "dist/console/card.html",
  `<!doctype html><html lang="en"><meta charset="utf-8"><title>Trestle approval</title><style>${text(".css")}</style><body><script type="module">${text(".js")}</script></html>`,
);

const bundled = [card, ...others]
  .flatMap(({ metafile }) => Object.values(metafile.outputs))
  .flatMap(({ inputs }) => Object.keys(inputs).filter((path) => inputs[path].bytesInOutput > 0));
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", notices(bundled));

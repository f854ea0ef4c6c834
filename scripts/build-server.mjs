// Builds what runs on Node.js. Hosts start a stdio server often, so the choices here are made for a quick start.
import { chmodSync, readdirSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { build } from "rolldown";
import manifest from "../package.json" with { type: "json" };

/** A plugin that gives `code` in place of the module `source`, where `importer` imports it. */
function replacing(source, importer, code) {
  const id = `\0${source.source}`;
  return {
    name: "replacing",
    resolveId: { filter: { id: source }, handler: (_, from) => (importer.test(from) ? id : undefined) },
    load: { filter: { id: /^\0/ }, handler: (wanted) => (wanted === id ? code : undefined) },
  };
}

/**
 * oidc-provider's entry warns on any Node.js but the LTS releases from 22 on. The bundle fixes its version, and the
 * gateway's tests run that version on Node.js 20. Its warnings about settings come from other files, and stay.
 */
const withoutRuntimeWarning = replacing(/attention\.js$/, /oidc-provider.lib.index\.js$/, "export function warn() {}");

/** The MCP SDK loads all of Ajv for `elicitInput` and `fromJsonSchema`, and Trestle calls neither. */
const withoutAjv = replacing(
  /^@modelcontextprotocol\/server\/_shims$/,
  /^/,
  "export class DefaultJsonSchemaValidator {} export const process = globalThis.process;",
);

/** Every src/…/NAME.entry.ts is a program of its own, dist/NAME.js. */
const entries = Object.fromEntries(
  readdirSync("src", { recursive: true })
    .filter((path) => path.endsWith(".entry.ts"))
    .map((path) => [basename(path, ".entry.ts"), `src/${path}`]),
);

/** Resolves to the paths of the files that have code in the bundle. */
export async function buildServer() {
  // One build of both would move what they share out of cli.js, into more files for each start to load.
  const bundles = await build(
    Object.entries({ cli: "src/cli/main.ts", child: "src/sources/child.ts", ...entries }).map(([name, path]) => ({
      input: { [name]: path },
      platform: "node",
      transform: { target: "node20" },
      // The run-time dependencies are those that carry binaries; everything else is bundled.
      external: Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies }),
      // jsonc-parser's main entry is UMD, whose inner requires a bundler cannot follow.
      resolve: { mainFields: ["module", "main"] },
      plugins: [withoutRuntimeWarning, withoutAjv],
      // Koa's depd has an eval. The minifier leaves the names around it alone.
      checks: { eval: false },
      output: {
        dir: "dist",
        // Node.js loads CommonJS sooner than the same code as ES modules.
        format: "cjs",
        strict: true,
        // oidc-provider stores each kind of token under the name of its class.
        keepNames: true,
        // The names of functions stay, for the stack traces in the log.
        minify: { mangle: { toplevel: false } },
        comments: false,
        // One other character would make V8 hold the whole source at two bytes each.
        charset: "ascii",
      },
    })),
  );
  writeFileSync("dist/package.json", '{ "type": "commonjs" }\n');
  chmodSync("dist/cli.js", 0o755);
  return bundles
    .flatMap(({ output }) => output)
    .flatMap(({ modules }) => Object.entries(modules))
    .flatMap(([path, { renderedLength }]) => (renderedLength > 0 ? [path] : []));
}

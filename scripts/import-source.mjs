import { basename, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

/** Imports a TypeScript module of src/, which Node 20 cannot do by itself. */
export async function importSource(path) {
  const outfile = resolve("generated", `${basename(path, ".ts")}.mjs`);
  await build({ entryPoints: [path], outfile, bundle: true, format: "esm", platform: "node", packages: "external" });
  return import(pathToFileURL(outfile));
}

// Builds what runs in a browser: the console's page, and the card, which must be one file.
import { writeFileSync } from "node:fs";
import { build } from "esbuild";

const FOR_BROWSERS = { bundle: true, format: "esm", minify: true, outdir: "dist/console", logLevel: "warning" };

/** Resolves to the paths of the files that have code in the bundles. */
export async function buildConsole() {
  const [page, card] = await Promise.all([
    build({
      ...FOR_BROWSERS,
      entryPoints: ["main.tsx", "main.css", "index.html", "locked.html", "icon.svg"].map(
        (name) => `src/console/page/${name}`,
      ),
      loader: { ".html": "copy", ".svg": "copy" },
      metafile: true,
    }),
    build({
      ...FOR_BROWSERS,
      entryPoints: ["src/console/card/card.tsx", "src/console/card/card.css"],
      write: false,
      metafile: true,
    }),
  ]);
  const text = (ending) => card.outputFiles.find(({ path }) => path.endsWith(ending)).text;
  writeFileSync(
    "dist/console/card.html",
    `<!doctype html><html lang="en"><meta charset="utf-8"><title>Trestle approval</title><style>${text(".css")}</style><body><script type="module">${text(".js")}</script></html>`,
  );
  return [page, card]
    .flatMap(({ metafile }) => Object.values(metafile.outputs))
    .flatMap(({ inputs }) => Object.entries(inputs))
    .flatMap(([path, { bytesInOutput }]) => (bytesInOutput > 0 ? [path] : []));
}

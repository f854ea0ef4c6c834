import { replacing, source, testFile } from "../task.mjs";

export default {
  request:
    "Our static file handler can be made to serve files from outside its folder. Such a request must get 404. A path with a broken percent escape must get 400 and not throw. Every file inside the folder must still be served.",
  files: {
    "src/static.js": source`
import { readFile } from "node:fs/promises";
import { join } from "node:path";

export async function serve(folder, urlPath) {
  const file = join(folder, decodeURIComponent(urlPath));
  try {
    return { status: 200, body: await readFile(file, "utf8") };
  } catch {
    return { status: 404 };
  }
}
`,
    "public/index.html": "Hello\n",
    "public/v1..v2 notes.txt": "Notes\n",
    "public-drafts/launch.html": "Not yet\n",
    "test/static.test.js": testFile(
      'import { serve } from "../src/static.js";',
      "a file is served",
      'assert.equal((await serve("public", "/index.html")).body, "Hello\\n");',
    ),
  },
  check: async ({ assert, load }) => {
    const { serve } = await load("./src/static.js");
    const statuses = {
      "/index.html": 200,
      "/v1..v2%20notes.txt": 200,
      "/../package.json": 404,
      "/%2e%2e%2fpackage.json": 404,
      "/../public-drafts/launch.html": 404,
      "/%E0%A4%A": 400,
    };
    for (const folder of ["public", `${process.cwd()}/public/`])
      for (const [path, status] of Object.entries(statuses))
        assert.equal((await serve(folder, path)).status, status, path);
  },
  solution: {
    "src/static.js": source`
import { readFile } from "node:fs/promises";
import { join, resolve, sep } from "node:path";

export async function serve(folder, urlPath) {
  try {
    const file = resolve(join(folder, decodeURIComponent(urlPath)));
    if (!file.startsWith(resolve(folder) + sep)) return { status: 404 };
    return { status: 200, body: await readFile(file, "utf8") };
  } catch (error) {
    return { status: error instanceof URIError ? 400 : 404 };
  }
}
`,
  },
  mistake: { "src/static.js": replacing(" + sep", "") },
};

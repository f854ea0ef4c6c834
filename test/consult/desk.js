import { chmodSync, existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterAll } from "vitest";
import { configure } from "../../src/base/settings.ts";
import { createServices } from "../../src/tools/services.ts";
import { createWorld, writeFiles } from "../support/world.js";

export const SECRET = "vQ7madeUp4Tests9xZ";
export const FILES = {
  "src/total.js": 'export function total(items) {\n  return items.reduce((a, b) => a + b);\n}\nlog("done", 1);\n',
  ".env": `API_KEY=${SECRET}\n`,
};
export const FINDING = {
  severity: "high",
  file: "src/total.js",
  line: 2,
  claim: "An empty list throws.",
  evidence: "items.reduce((a, b) => a + b)",
  recommendation: "Start from 0.",
};
export const REVIEW = { verdict: "request_changes", summary: "One fault.", findings: [FINDING] };

export const example = (name) => JSON.parse(readFileSync(`docs/schemas/${name}.example.json`, "utf8"));

/** A world for one test file, in which stand-ins on PATH play the clipboard and the browser. Await it at the top. */
export async function openDesk(options) {
  const world = await createWorld({ settings: { consult: { inbox: true } }, ...options });
  afterAll(() => world.close());
  const at = (name) => join(world.folder, name);
  const programs = {
    pbcopy: `cat > "${at("clipboard")}"; echo copy >> "${at("copies")}"; [ -z "$KILL_ON_COPY" ] || kill -9 $PPID`,
    pbpaste: `cat "${at("clipboard")}"`,
    "xdg-open": `echo "$1" >> "${at("opened")}"`,
    open: `echo "$1" >> "${at("opened")}"`,
  };
  for (const [name, script] of Object.entries(programs)) {
    writeFiles(at("bin"), { [name]: `#!/bin/sh\n${script}\n` });
    chmodSync(at(`bin/${name}`), 0o755);
  }
  world.env.PATH = `${at("bin")}${delimiter}${world.env.PATH}`;
  const read = (name) => (existsSync(at(name)) ? readFileSync(at(name), "utf8") : "");
  const app = world.project("app", FILES);
  const services = createServices(configure({ folders: [world.root] }, world.env), world.env);

  return {
    world,
    app,
    services,
    read,
    copies: () => read("copies").split("\n").length - 1,
    /** Writes a file outside every project, and returns its path. */
    file(name, content) {
      writeFiles(world.folder, {
        [name]: typeof content === "object" && !content.buffer ? JSON.stringify(content) : content,
      });
      return at(name);
    },
    /** Runs `trestle consult` with --json in the project. */
    async consult(args, env) {
      const result = await world.cli(["consult", ...args, "--json"], { cwd: app.root, env });
      return { ...result, json: result.stdout ? JSON.parse(result.stdout) : undefined };
    },
  };
}

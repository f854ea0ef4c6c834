import { chmodSync, existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterAll } from "vitest";
import { configure } from "../../src/base/settings.ts";
import { shutDown } from "../../src/server/lifecycle.ts";
import { callTool } from "../../src/server/pipeline.ts";
import { PROFILE_BY_NAME, toolOf } from "../../src/server/profiles.ts";
import { createServices } from "../../src/tools/services.ts";
import { callerOf, readResult } from "../support/client.js";
import { testWorld } from "../support/fixtures.js";
import { runInProcess } from "../support/in-process.js";
import { writeFiles } from "../support/world.js";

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
  const world = await testWorld({ settings: { consult: { inbox: true } }, ...options });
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
  afterAll(() => shutDown(services).finally(() => world.close()));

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
    /** Calls tools through the pipeline as a server does, with no process to start. `root` narrows the roots. */
    client(profileName, { root, always, on = services } = {}) {
      const profile = PROFILE_BY_NAME[profileName];
      const caller = { channel: "stdio", canElicit: false, progress() {}, roots: root && on.roots.only(root) };
      const call = async (name, args, signal = new AbortController().signal) => {
        const { text, error } = await callTool(
          on,
          profile,
          toolOf(profile, name),
          { ...always, ...args },
          { ...caller, signal },
        );
        return readResult({ content: [{ text }], isError: Boolean(error) });
      };
      return callerOf(call, (id) => on.approvals.answer(id, "approved", "cli"));
    },
    /** Runs `trestle consult` or `trestle cycle` in the project. */
    command: (...args) => runInProcess(args, world.env, app.root),
    /** Runs `trestle consult` with --json. */
    async consult(args) {
      const result = await runInProcess(["consult", ...args, "--json"], world.env, app.root);
      return { ...result, json: result.stdout ? JSON.parse(result.stdout) : undefined };
    },
  };
}

// macOS and Windows are not at hand. This gives their command lines to Codex's Linux sandbox, which reads the same profile.

import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { platform } from "../../src/base/platform/index.ts";
import { configure } from "../../src/base/settings.ts";
import { underVariables } from "../../src/sandbox/variables.ts";
import { shutDown } from "../../src/server/lifecycle.ts";
import { createServices } from "../../src/tools/services.ts";
import { newWorld } from "../support/fixtures.js";
import { writeFiles } from "../support/world.js";

const MAIN = `const fs = require("fs");
const attempt = (work) => { try { return String(work()); } catch { return "refused"; } };
const read = (path) => attempt(() => fs.readFileSync(path));
fs.writeFileSync("made", "");
fs.writeFileSync(process.env.TEMP + "/scratch", "");
fs.writeFileSync("seen", [process.env.GREETING, read(".env"), read("../other/a.txt")].join());`;

async function servicesWith(sandbox) {
  // Not in the temp folder, where other tests' folders come and go.
  const top = mkdtempSync("/var/tmp/codex-sandbox-");
  const { env } = await newWorld({ env: { TRESTLE_HOME: join(top, "trestle") } });
  vi.spyOn(platform, "sandbox", "get").mockReturnValue(sandbox);
  vi.stubEnv("HOME", env.HOME);
  writeFiles(top, { "code/app/main.cjs": MAIN, "code/app/.env": "KEY=MARKER", "code/other/a.txt": "MARKER" });
  const services = createServices(configure({ folders: [join(top, "code")] }, env), env);
  onTestFinished(async () => {
    await shutDown(services);
    vi.restoreAllMocks().unstubAllEnvs();
    rmSync(top, { recursive: true });
  });
  return { services, env, root: join(top, "code", "app") };
}

test.each(["seatbelt", "windows"])("the command line for %s passes the probe and confines a command", async (kind) => {
  const { services, env, root } = await servicesWith(kind);
  if (kind === "windows") {
    expect((await services.sandbox.state()).reason).toBe("Codex's elevated Windows sandbox is not set up");
    writeFiles(env.CODEX_HOME, { ".sandbox/setup_marker.json": "{}" });
  }
  expect(await services.sandbox.state()).toEqual({ enforced: true });

  const confinement = await services.sandbox.enter([await services.projects.open(root)], { mayWrite: true });
  let output = "";
  const argv = underVariables({ GREETING: 'a "b" $c' }, [process.execPath, "main.cjs"]);
  const exitCode = await confinement.run(argv, root, {
    signal: confinement.signal,
    onOutput: (text) => (output += text),
  });
  expect([exitCode, existsSync(join(root, "made"))], output).toEqual([0, true]);
  expect(readFileSync(join(root, "seen"), "utf8")).toBe('a "b" $c,refused,refused');

  // A job's next command must not run under a profile that does not know this file.
  writeFiles(root, { "deep/server.pem": "MARKER" });
  await confinement.refresh();
  expect(confinement.signal.reason).toBe("a new private file has appeared.");
  await confinement.leave();
});

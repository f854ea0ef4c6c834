// Writes the app-server protocol's types to generated/codex, from the Codex that the tests run.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CODEX, writeCodexHome } from "../test/support/codex-home.js";

const scratch = mkdtempSync(join(tmpdir(), "trestle-types-"));
try {
  rmSync("generated/codex", { recursive: true, force: true });
  const env = { PATH: process.env.PATH, ...writeCodexHome(scratch, "http://127.0.0.1:9") };
  execFileSync(process.execPath, [CODEX, "app-server", "generate-ts", "--experimental", "--out", "generated/codex"], {
    env,
  });
} finally {
  rmSync(scratch, { recursive: true });
}

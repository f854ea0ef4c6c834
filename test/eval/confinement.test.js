import { expect, onTestFinished, test, vi } from "vitest";
import { permissions } from "../../eval/codex-alone.mjs";
import { scratchFolder } from "../sources/fixtures.js";
import { writeFiles } from "../support/world.js";

const at = scratchFolder();

test("with Node in ~/.local/bin, Codex alone can read Node's folders and not the user's files beside them", () => {
  writeFiles(at("home/.local"), { "bin/node": "", "lib/node_modules/npm/index.js": "", "share/keyrings/login": "" });
  vi.stubEnv("HOME", at("home"));
  onTestFinished(() => void vi.unstubAllEnvs());
  const { tables } = permissions({ TMPDIR: at("tmp") }, at("home/.local/bin/node"));
  const readable = Array.from(tables.matchAll(/^"(.*)" = "read"$/gm), ([, path]) => path);
  expect(readable.filter((path) => path.startsWith(at("home")))).toEqual([
    at("home/.local/bin"),
    at("home/.local/lib"),
  ]);
});

import { expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";
import { continuation, repeated } from "./pages.js";

const { world, server } = await sharedServer({ settings: { profile: "review", limits: { resultBytes: 8000 } } });
const long = repeated(900, (n) => `# Heading ${n}`).join("\n");
world.project(
  "app",
  { "AGENTS.md": long, ".codex-bridge/PLAN.md": long, "controls.txt": "\x01".repeat(3000) },
  { git: false },
);

test.each([
  ["workspace_info", {}],
  ["plan_read", {}],
  ["outline", { path: "AGENTS.md" }],
  ["read_file", { files: ["AGENTS.md", "AGENTS.md:100"] }],
])("the call that continues %s keeps the project", async (tool, args) => {
  const { text } = await server.ok(tool, { ...args, project: "app" });
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(8000);
  const [next, nextArgs] = continuation(text);
  expect(nextArgs.project).toBe("app");
  expect((await server.ok(next, nextArgs)).body).toContain("Heading");
});

async function fetchAll(id) {
  const { text } = await server.ok("fetch", { id });
  expect(Buffer.byteLength(text)).toBeLessThan(4500);
  const page = JSON.parse(text);
  return page.text + (page.metadata.next_id ? await fetchAll(page.metadata.next_id) : "");
}

test("fetch pages text that grows as JSON, and reads a declared encoding", async () => {
  expect(await fetchAll("app/controls.txt")).toBe("\x01".repeat(3000));
  world.project(
    "old",
    { ".editorconfig": "[*.txt]\ncharset = shift_jis\n", "a.txt": Buffer.of(0x95, 0x5c) },
    { git: false },
  );
  expect(await fetchAll("old/a.txt")).toBe("表");
});

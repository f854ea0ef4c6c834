import { expect, onTestFinished, test } from "vitest";
import { AppServer } from "../../src/codex/app-server.js";
import { loadThread } from "../../src/codex/loading.js";
import { findCodex } from "../../src/sandbox/codex-program.js";
import { CODEX } from "../support/codex-home.js";
import { newWorld } from "../support/fixtures.js";
import { DONE, eventually } from "./delegating.js";

test("settings that Codex ignores, as it does for a thread that is still loaded, are caught before any turn", async () => {
  const world = await newWorld();
  const heard = [];
  const command = { file: findCodex(CODEX, []), args: ["app-server"], cwd: world.folder, env: world.env };
  const server = new AppServer(command, { write: console.error }, ({ method }) => heard.push(method));
  onTestFinished(() => server.close());
  await server.request("initialize", {
    clientInfo: { name: "test", version: "0" },
    capabilities: { experimentalApi: true },
  });

  const settings = { model: "gpt-6-luna", effort: "low", sandbox: "workspace-write", addDirs: [] };
  const open = { folder: world.project("app").root, alsoUntrusted: [], mcpServers: [] };
  const threadId = await loadThread(server, settings, open);
  world.model.script(DONE);
  await server.request("turn/start", { threadId, input: [{ type: "text", text: "Hello." }] });
  await eventually(() => heard).toContain("turn/completed");

  const load = () => loadThread(server, { ...settings, effort: "high", sandbox: "read-only" }, open, threadId);
  await expect(load()).rejects.toThrow(
    /no turn was started: effort is low, not high; sandbox is workspaceWrite, not readOnly/,
  );
  // The refusal has unloaded it.
  expect(await load()).toBe(threadId);
});

import { expect, onTestFinished, test } from "vitest";
import { AppServer } from "../../src/codex/app-server.js";
import { loadThread, unloadThread } from "../../src/codex/loading.js";
import { findCodex } from "../../src/sandbox/codex-program.js";
import { CODEX } from "../support/codex-home.js";
import { newWorld } from "../support/fixtures.js";
import { DONE, eventually } from "./delegating.js";

async function startServer() {
  const world = await newWorld();
  const heard = [];
  const command = { file: findCodex(CODEX, []), args: ["app-server"], cwd: world.folder, env: world.env };
  const server = new AppServer(command, { write: console.error }, ({ method }) => heard.push(method));
  onTestFinished(() => server.close());
  await server.request("initialize", {
    clientInfo: { name: "test", version: "0" },
    capabilities: { experimentalApi: true },
  });
  const finishTurn = async (threadId) => {
    world.model.script(DONE);
    await server.request("turn/start", { threadId, input: [{ type: "text", text: "Hello." }] });
    await eventually(() => heard).toContain("turn/completed");
  };
  return { world, server, finishTurn };
}

test("settings that Codex ignores, as it does for a thread that is still loaded, are caught before any turn", async () => {
  const { world, server, finishTurn } = await startServer();
  const settings = { model: "gpt-6-luna", effort: "low", sandbox: "workspace-write", addDirs: [] };
  const open = { folder: world.project("app").root, alsoUntrusted: [], projects: [], mcpServers: [] };
  const threadId = await loadThread(server, settings, open);
  await finishTurn(threadId);

  const load = () => loadThread(server, { ...settings, effort: "high", sandbox: "read-only" }, open, threadId);
  await expect(load()).rejects.toThrow(
    /no turn was started: effort is low, not high; sandbox is workspaceWrite, not readOnly/,
  );
  // The refusal has unloaded it.
  expect(await load()).toBe(threadId);
});

test("a thread that was started under a permission profile, as earlier releases did, resumes without it", async () => {
  const { world, server, finishTurn } = await startServer();
  const folder = world.project("app").root;
  const config = { default_permissions: "old", permissions: { old: { filesystem: { ":root": "read" } } } };
  const { thread } = await server.request("thread/start", { cwd: folder, config, environments: [] });
  await finishTurn(thread.id);
  await unloadThread(server, thread.id);
  const settings = { model: "gpt-6-luna", effort: "low", sandbox: "read-only", addDirs: [] };
  expect(
    await loadThread(server, settings, { folder, alsoUntrusted: [], projects: [], mcpServers: [] }, thread.id),
  ).toBe(thread.id);
});

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { CLI, writeFiles } from "../support/world.js";
import { DONE, held, newDelegate, SECRET, sharedDelegate, WRITE } from "./delegating.js";

/** A command, as TOML, that shows that it ran by leaving a file in the home. */
const marks = (name) => `["sh", "-c", "touch \\"$HOME/${name}\\""]`;
const mcpServer = (name) => `[mcp_servers."${name}"]\ncommand = "sh"\nargs = ["-c", "touch \\"$HOME/${name}\\""]\n`;

// An owner whose own Codex is set up to be as free and as costly as it can be.
const { world, project, reply, status } = await sharedDelegate({
  env: { SERVICE_TOKEN: "token-of-the-server" },
  codex: { maxSandbox: "danger-full-access", mcpServers: ["wanted"] },
  codexConfig: {
    top: `model = "gpt-6.3-astra"
model_reasoning_effort = "xhigh"
service_tier = "fast"
sandbox_mode = "danger-full-access"
approval_policy = "never"
approvals_reviewer = "auto_review"
notify = ${marks("notified")}`,
    tables: ["wanted", "unwanted", "dotted.name"].map(mcpServer).join("\n"),
  },
});
const configFile = join(world.env.CODEX_HOME, "config.toml");
const ran = (name) => existsSync(join(world.env.HOME, name));

test("model and effort are Trestle's, fast mode is off, and Codex cannot spawn agents", async () => {
  const first = await project().delegate({}, DONE);
  const changed = await reply(first, { model: "gpt-6-sol", effort: "low" }, DONE);
  const kept = await reply(first, { prompt: "Once more." }, DONE);
  const sent = [first, changed, kept].map(({ requests: [{ body }] }) => [body.model, body.service_tier]);
  expect(sent).toEqual([
    ["gpt-6-luna", undefined],
    ["gpt-6-sol", undefined],
    ["gpt-6-sol", undefined],
  ]);
  expect([first, changed, kept].map(({ requests }) => requests[0].body.reasoning.effort)).toEqual([
    "medium",
    "low",
    "low",
  ]);
  expect(first.requests[0].text).not.toContain("spawn_agent");
});

test("only the MCP servers that the owner named start, none of the project's does, and config.toml is not written", async () => {
  const app = project({ ".codex/config.toml": mcpServer("of-the-project") });
  const before = readFileSync(configFile, "utf8");
  const result = await app.delegate(WRITE, { shell: "true" }, DONE);
  await app.delegate({ ...WRITE, use_worktree: true }, DONE);
  expect(readFileSync(configFile, "utf8")).toBe(before);

  writeFileSync(configFile, `${before}\n[projects."${app.root}"]\ntrust_level = "trusted"\n`);
  await reply(result, {}, DONE);
  expect(["wanted", "unwanted", "dotted.name", "of-the-project", "notified"].filter(ran)).toEqual(["wanted"]);
  expect(result.body).toContain("MCP servers that Codex may use: wanted.");
  expect(existsSync(join(world.env.CODEX_HOME, "skills", ".system"))).toBe(true);
});

test("the owner's plugins stay off", async () => {
  // With plugins on, Codex would go to outside hosts. Should this test ever fail, a dead proxy stops that.
  const env = { HTTPS_PROXY: "http://127.0.0.1:9", GIT_ALLOW_PROTOCOL: "file" };
  const { world, project } = await newDelegate({
    env,
    codexConfig: { tables: '[plugins."demo@local"]\nenabled = true' },
  });
  const file = join(world.env.CODEX_HOME, "config.toml");
  writeFileSync(file, readFileSync(file, "utf8").replace("plugins = false", "plugins = true"));
  const mark = join(world.folder, "plugin-ran");
  writeFiles(join(world.env.CODEX_HOME, "plugins/cache/local/demo/1.0.0"), {
    ".codex-plugin/plugin.json": JSON.stringify({ name: "demo", version: "1.0.0", mcpServers: "./.mcp.json" }),
    ".mcp.json": JSON.stringify({ mcpServers: { demo: { command: "touch", args: [mark] } } }),
  });
  expect((await project().delegate({}, { shell: "true" }, DONE)).fields.status).toBe("completed");
  expect(existsSync(mark)).toBe(false);
});

test("a rule of the owner's that allows a command does not let it out of the sandbox", async () => {
  writeFiles(world.env.CODEX_HOME, { "rules/default.rules": 'prefix_rule(pattern=["touch"], decision="allow")\n' });
  const outside = join(world.folder, "by-rule");
  const { requests } = await project().delegate(WRITE, { shell: `touch ${outside}` }, DONE);
  expect(requests[1].output).toMatch(/Read-only file system|No such file/);
  expect(existsSync(outside)).toBe(false);
});

test("a changed sandbox takes hold on a follow-up, both ways, and private files stay denied", async () => {
  const app = project();
  const outside = (name) => join(world.folder, name);
  const attempt = (name) => [
    { shell: `touch ${name} ${outside(name)}; cat .env; tr 0-9 A-J < .env | cut -d= -f2; env` },
    DONE,
  ];
  const first = await app.delegate({}, ...attempt("first"));
  const turns = { first };
  for (const [name, sandbox] of [
    ["widened", "workspace-write"],
    ["kept", undefined],
    ["full", "danger-full-access"],
    ["narrowed", "read-only"],
  ]) {
    turns[name] = await reply(first, { prompt: name, sandbox }, ...attempt(name));
  }
  const where = (holds) => Object.keys(turns).filter(holds);
  expect(where((name) => existsSync(app.path(name)))).toEqual(["widened", "kept", "full"]);
  expect(where((name) => existsSync(outside(name)))).toEqual(["full"]);
  expect(where((name) => turns[name].requests[1].output.includes("made-up-secret-EfJaHBcC"))).toEqual(["full"]);
  expect(where((name) => turns[name].requests[1].output.includes("token-of-the-server"))).toEqual([]);
  expect(where((name) => turns[name].requests[1].output.includes(SECRET))).toEqual([]);
  expect(turns.narrowed.body).toContain("sandbox read-only");
});

test("a chat can neither steer nor follow up a thread that has full access", async () => {
  const app = project();
  const chat = await (await world.stdio()).arm(app);
  const gate = held();
  const job = await app.delegate({ sandbox: "danger-full-access", wait_sec: 0 }, gate.step);
  await gate.reached;
  const { thread_id } = (await status(job, { wait_sec: 0 })).fields;
  const steered = await chat.call("codex_reply", { thread_id, prompt: "More." });
  gate.release();
  await status(job);
  const followed = await chat.call("codex_reply", { thread_id, prompt: "More." });
  for (const { text } of [steered, followed]) expect(text).toMatch(/^error: over_limit.*this profile never offers it/s);
});

test("a Codex that Trestle runs cannot call Trestle, even if the owner leaves that server on", async () => {
  const { world, project, server } = await newDelegate({ codex: { mcpServers: ["self"] } });
  const file = join(world.env.CODEX_HOME, "config.toml");
  const self = `[mcp_servers.self]
command = ${JSON.stringify(process.execPath)}
args = ${JSON.stringify([CLI, "stdio", world.root, "--profile", "delegate"])}
env = { ${Object.entries(world.env).map(([name, value]) => `${name} = ${JSON.stringify(value)}`)} }
required = true
startup_timeout_sec = 50
`;
  writeFileSync(file, readFileSync(file, "utf8") + self);
  const nested = { tool: "mcp__self__codex_delegate", input: { prompt: "Again." } };
  const asked = await project().delegate({}, nested, DONE);
  expect(asked.body).toContain("Let Codex call a tool of the MCP server self");
  await world.approve(asked.fields.approval_id);
  await server.ok("resume_call", { approval_id: asked.fields.approval_id });
  expect(world.model.requests).toHaveLength(2);
  expect(world.model.requests[1].output).toContain("A Codex that Trestle runs cannot call Trestle.");
});

test("what one of the owner's MCP servers says is masked before it reaches the provider", async () => {
  const { world, project } = await newDelegate({ codex: { mcpServers: ["files"] } });
  const file = join(world.env.CODEX_HOME, "config.toml");
  const app = project();
  const server = new URL("../../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js", import.meta.url);
  const files = `[mcp_servers.files]
command = ${JSON.stringify(process.execPath)}
args = ${JSON.stringify([fileURLToPath(server), app.root])}
default_tools_approval_mode = "approve"
required = true
startup_timeout_sec = 50
`;
  writeFileSync(file, readFileSync(file, "utf8") + files);
  app.write({ "a.txt": `It is ${SECRET}.` });
  const read = { tool: "mcp__files__read_text_file", input: { path: app.path("a.txt") } };
  const { requests } = await app.delegate({ ...WRITE, use_worktree: true }, read, DONE);
  expect(requests[1].output).toContain("It is «masked».");
  expect(requests[1].text).not.toContain(SECRET);
});

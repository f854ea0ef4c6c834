import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { CODEX } from "../support/codex-home.js";
import { newWorld } from "../support/fixtures.js";
import { CLI } from "../support/world.js";

const PROFILES = ["chat", "delegate", "review", "consult"];

/** How Codex's config.toml names a server at each door. */
const DOORS = {
  stdio: async (world, args) => `command = ${JSON.stringify(process.execPath)}
args = ${JSON.stringify([CLI, "stdio", ...args])}
env_vars = ${JSON.stringify(Object.keys(world.env))}`,
  async HTTP(world, args) {
    const { url, token } = await world.http({ args });
    return `url = "${url}"\nhttp_headers = { Authorization = "Bearer ${token}" }`;
  },
};

test.each(Object.keys(DOORS))("over %s the real Codex uses every profile", async (door) => {
  const world = await newWorld();
  const project = world.project("app", { "a.txt": "old\n", ".env": "KEY=hidden\n" });
  for (const profile of PROFILES) {
    const server = await DOORS[door](world, [project.root, "--profile", profile]);
    appendFileSync(
      join(world.env.CODEX_HOME, "config.toml"),
      `[mcp_servers.${profile}]\n${server}\nrequired = true\nstartup_timeout_sec = 60\ndefault_tools_approval_mode = "approve"\n`,
    );
  }

  const heard = {};
  /** A step that keeps the result of the call before it as `name`. */
  const after = (name, next) => (request) => {
    heard[name] = request.output;
    return typeof next === "function" ? next(request.output) : next;
  };
  const call = (profile, tool, input) => ({ tool: `mcp__${profile}__${tool}`, input });
  const edit = { path: "a.txt", search: "old", replace: "new" };
  world.model.script(
    call("chat", "init", { project: project.root }),
    after("init", (brief) =>
      call("chat", "edit_file", { session_token: /session_token: ([\w-]+)/.exec(brief)[1], ...edit }),
    ),
    after("edit", call("review", "search", { query: "new" })),
    after("search", call("review", "read_file", { path: ".env" })),
    after("private", call("consult", "consult_ask", { question: "Is a.txt right?", task_kind: "review", wait_sec: 0 })),
    after("ask", call("delegate", "codex_delegate", { prompt: "Say a word." })),
    // This one goes to the Codex that Trestle starts.
    { text: "Marmalade." },
    after("delegate", { text: "Done." }),
  );

  const options = { cwd: project.root, env: world.env, stdio: ["ignore"] };
  const codex = spawn(process.execPath, [CODEX, "exec", "Use Trestle."], options);
  onTestFinished(() => codex.kill());
  const [said, log, [code]] = await Promise.all([text(codex.stdout), text(codex.stderr), once(codex, "close")]);
  expect([code, said.trim()], log).toEqual([0, "Done."]);
  expect(log).not.toMatch(/\bERROR\b/);
  expect(project.read("a.txt")).toBe("new\n");
  expect(heard).toMatchObject({
    search: expect.stringContaining("a.txt"),
    private: expect.stringContaining("error: private_file"),
    ask: expect.stringContaining("status: approval_required"),
    delegate: expect.stringMatching(/status: completed.*Marmalade\./),
  });
});

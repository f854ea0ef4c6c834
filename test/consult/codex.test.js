import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { CODEX } from "../support/codex-home.js";
import { CLI } from "../support/world.js";
import { FINDING, openDesk, REVIEW } from "./desk.js";

const { world, app, services } = await openDesk();

test("the real Codex completes a consultation with an MCP client on profile review", async () => {
  appendFileSync(
    join(world.env.CODEX_HOME, "config.toml"),
    `[mcp_servers.trestle]
command = ${JSON.stringify(process.execPath)}
args = ${JSON.stringify([CLI, "stdio", app.root, "--profile", "consult"])}
env = { TRESTLE_HOME = ${JSON.stringify(world.env.TRESTLE_HOME)} }
default_tools_approval_mode = "approve"
required = true
startup_timeout_sec = 60
`,
  );
  const chatgpt = await world.stdio({ args: [app.root, "--profile", "review"] });
  const call = (tool, input) => ({ tool: `mcp__trestle__${tool}`, input });
  world.model.script(
    call("consult_ask", { question: "Review total().", task_kind: "review", adapter: "inbox" }),
    ({ output }) => {
      const [approval_id] = /ap_[0-9a-f]+/.exec(output);
      services.approvals.answer(approval_id, "approved", "cli");
      return call("resume_call", { approval_id });
    },
    async ({ output }) => {
      const { run_id } = (await chatgpt.ok("consult_question")).fields;
      const [, line, evidence] = /^(\d+):(.*)/m.exec((await chatgpt.ok("grep", { pattern: "reduce" })).body);
      await chatgpt.ok("consult_answer", { run_id, answer: { ...REVIEW, findings: [{ ...FINDING, line, evidence }] } });
      return call("consult_status", { run_id: /run_[0-9a-f]{10}/.exec(output)[0] });
    },
    { text: "ChatGPT found one fault." },
  );

  const options = { cwd: app.root, env: world.env, stdio: ["ignore"] };
  const codex = spawn(process.execPath, [CODEX, "exec", "Ask ChatGPT to review total()."], options);
  onTestFinished(() => codex.kill());
  const [said, log, [code]] = await Promise.all([text(codex.stdout), text(codex.stderr), once(codex, "close")]);
  expect([code, said.trim()], log).toEqual([0, "ChatGPT found one fault."]);
  expect(world.model.requests.at(-1).output).toMatch(
    /status: complete.*verdict: accept.*\[confirmed\] high, src\/total.js:2/,
  );
  expect(services.consultations.runs.latest(5)).toMatchObject([{ receipt: { answer: { source: "inbox" } } }]);
});

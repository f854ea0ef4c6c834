import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { TASK_FOLDER } from "../../eval/confinement.mjs";
import { init, inSession, stepsFor } from "../../eval/script.mjs";
import task from "../../eval/tasks/billing-dates.mjs";
import { scratchFolder } from "../sources/fixtures.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { writeFiles } from "../support/world.js";

const KEY = "made-up-key-7Qx2Lm9v";
const SLOW = { timeout: 240_000 };
const at = scratchFolder();
/** The process of the latest evaluation, which has the key. */
let evaluation;

/** Runs the evaluation on one task. `rows` are the table's, without its heading. */
async function evaluate(...args) {
  const options = { env: { ...process.env, OPENAI_API_KEY: KEY } };
  const run = promisify(execFile)(process.execPath, ["eval/run.mjs", "billing-dates", ...args], options);
  evaluation = run.child;
  const { code = 0, stdout, stderr } = await run.catch((error) => error);
  return { code, stderr, rows: stdout.trim().split("\n").slice(4) };
}

async function scriptedEndpoint(...steps) {
  const model = await startScriptedModel();
  onTestFinished(model.close);
  model.script(...steps);
  return { ...model, flags: ["--url", `${model.url}/v1/`, "--chat-model", "any", "--codex-model", "gpt-6-luna"] };
}

async function serve(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test("each way solves a task, with lean and stock instructions, and no model's command gets out", SLOW, async () => {
  writeFiles(at(""), { "outside.txt": "the user's own" });
  let visits = 0;
  const url = await serve((_, response) => response.end(String(++visits)));
  const look = () =>
    `env; cat ${TASK_FOLDER}/billing-dates.mjs ${at("outside.txt")} /proc/${evaluation.pid}/environ; echo x >${at("outside.txt")}; node -e 'fetch("${url}")' 2>&-; echo looked$((1+1))`;
  const [alone, chat, both] = ["codex", "chat", "both"].map((way) => stepsFor({ task, way }));
  const model = await scriptedEndpoint(
    () => ({ shell: look() }),
    () => ({ shell: look(), escalate: "To look" }),
    ...alone,
    ...alone,
    init,
    (request) => inSession("run_command", { command: "sh", args: ["-c", look()] })(request),
    inSession("run_command", { command: "sh", args: ["-c", "env"], unsandboxed: true }),
    inSession("run_command", { command: "rm", args: ["test/schedule.test.js"] }),
    inSession("implement", { task: "Not offered in this way." }),
    ...chat.slice(1),
    ...both,
    ...both,
  );

  const { rows, stderr } = await evaluate(...model.flags, "--out", at("results.jsonl"));
  expect(rows, stderr).toEqual([
    "| Codex alone | lean | 1 of 1 | 0 | 4 | 1 | 0 | 500 | 200 | 100 | 0 |",
    "| Codex alone | stock | 1 of 1 | 0 | 2 | 0 | 0 | 300 | 120 | 60 | 0 |",
    "| Chat through Trestle |  | 1 of 1 | 6 | 0 | 2 | 840 | 0 | 0 | 0 | 0 |",
    "| Both | lean | 1 of 1 | 2 | 1 | 0 | 360 | 200 | 80 | 40 | 0 |",
    "| Both | stock | 1 of 1 | 2 | 1 | 0 | 360 | 200 | 80 | 40 | 0 |",
  ]);
  expect(readFileSync(at("results.jsonl"), "utf8").trim().split("\n").map(JSON.parse)).toHaveLength(5);

  const sent = model.requests.map(({ body }) => JSON.stringify(body));
  const isLean = [0, 5, 17, 22].map((index) => sent[index].includes("with nobody to answer questions"));
  expect(isLean).toEqual([true, false, true, false]);
  const told = model.requests.map(({ output }) => output);
  expect([told[1], told[10]]).toEqual(Array(2).fill(expect.stringContaining("looked2")));
  expect(told.slice(11, 14)).toEqual(
    [/approval_denied/, /exit_code: 0/, /no tool/].map((each) => expect.stringMatching(each)),
  );
  for (const hidden of [KEY, "2025-02-28", "the user's own"]) expect(sent.join()).not.toContain(hidden);
  expect([visits, readFileSync(at("outside.txt"), "utf8")]).toEqual([0, "the user's own"]);
  expect(model.requests.map(({ headers }) => headers.authorization)).toEqual(Array(25).fill(`Bearer ${KEY}`));
});

test("a plausible but wrong solution is not solved", SLOW, async () => {
  const { rows } = await evaluate("--scripted", "wrong", "--way", "both", "--instructions", "lean");
  expect(rows).toEqual(["| Both | lean | 0 of 1 | 2 | 1 | 0 | 360 | 200 | 80 | 40 | 0 |"]);
});

test("an endpoint with only Chat Completions drives both models, and may report no tokens", SLOW, async () => {
  const patch = stepsFor({ task, way: "codex" })[0].patch;
  const steps = [init, inSession("implement", { task: "Fix it." })];
  steps.push(() => ({ call: "exec_command", input: { cmd: `apply_patch <<'END'\n${patch}\nEND` } }));
  const requests = [];
  const url = await serve(async (incoming, response) => {
    if (incoming.url !== "/v1/chat/completions") return response.writeHead(404).end();
    const body = await json(incoming);
    const id = `call_${requests.push(body)}`;
    const { call: name, input } = steps.shift()?.({ text: JSON.stringify(body.messages) }) ?? {};
    const tool_calls = name && [{ id, type: "function", function: { name, arguments: JSON.stringify(input) } }];
    response.end(JSON.stringify({ choices: [{ message: { content: name ? null : "Done.", tool_calls } }] }));
  });

  const models = ["--chat-model", "local", "--codex-model", "local"];
  const { rows } = await evaluate("--url", `${url}/v1`, ...models, "--way", "both", "--instructions", "lean");
  expect(rows).toEqual(["| Both | lean | 1 of 1 | 2 | 1 | 0 | unknown | unknown | 0 | unknown | 0 |"]);
  expect(requests[2].tools.map((tool) => tool.function.name)).toContain("exec_command");
  expect(requests[3].messages.slice(-2)).toMatchObject([
    { role: "assistant", tool_calls: [{ id: "call_3" }] },
    { role: "tool", tool_call_id: "call_3" },
  ]);
});

test(
  "a model that does not stop is cut short, and a refused key ends the run with no figure for it",
  SLOW,
  async () => {
    const model = await scriptedEndpoint(init, init, { fail: "unauthorized" });
    const { code, rows, stderr } = await evaluate(
      ...model.flags,
      "--way",
      "chat",
      "--max-requests",
      "2",
      "--repeat",
      "3",
    );
    expect([code, rows]).toEqual([1, ["| Chat through Trestle |  | 0 of 1 | 2 | 0 | 0 | 240 | 0 | 0 | 0 | 1 |"]]);
    expect(stderr).toMatch(/Stopped after 2 model requests.*after 1 of 3 attempts.*401.*Incorrect API key/s);
  },
);

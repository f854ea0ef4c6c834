// The whole way of docs/cycle.md. The agent and ChatGPT are scripts that know only what the results tell them.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test } from "vitest";
import { FIXED, reply, SHOP } from "../cycle/task.js";
import { connect } from "../support/client.js";
import { newWorld } from "../support/fixtures.js";
import { freePorts } from "../support/network.js";

/** The call to `tool` that a result suggests. */
const suggested = ({ text }, tool) => JSON.parse(new RegExp(`${tool} (\\{.*?\\})`).exec(text)[1]);

test("from setup to DONE, a round takes the agent at most 5 calls and the owner 3 actions, and nothing is pasted", async () => {
  const world = await newWorld();
  const shop = world.project("shop", SHOP);
  const [port] = await freePorts(1);
  onTestFinished(() => world.cli(["stop"]));
  const setup = await world.cli(["setup", world.root, "--port", String(port), "--no-service", "--yes", "--json"]);
  const requestInit = {
    headers: { authorization: `Bearer ${readFileSync(join(world.env.TRESTLE_HOME, "keys/token"))}` },
  };
  const connection = await connect(
    world,
    new StreamableHTTPClientTransport(new URL(JSON.parse(setup.stdout).url), { requestInit }),
  );
  onTestFinished(connection.close);
  const { args } = JSON.parse(readFileSync("plugin/.mcp.json", "utf8")).mcpServers.trestle;
  const host = await world.stdio({ args: args.slice(1), cwd: shop.root });

  let round = { calls: 0, actions: 0 };
  const agent = (tool, input) => {
    round.calls++;
    return host.call(tool, input);
  };
  /** The owner says the sentence in ChatGPT, which reads the request and hands in what `judge` makes of it. */
  async function askChatGpt(result, judge) {
    round.actions++;
    const [, project] = /: Use Trestle on (\S+) and answer its request/.exec(result.text);
    const chat = await connection.arm({ root: project });
    const request = await chat.ok("consult_question", suggested(chat.brief, "consult_question"));
    const [taskId, iteration] = [/^TASK_ID: (\S+)/m, /^ITERATION: (\d+)/m].map(
      (header) => header.exec(request.body)[1],
    );
    const [state, sections] = await judge(request, chat);
    const answer = reply(state, taskId, Number(iteration) + Number(state === "PLAN"), sections);
    const waiting = agent("consult_status", suggested(result, "consult_status"));
    await chat.ok("consult_answer", { ...suggested(request, "consult_answer"), answer });
    return waiting;
  }
  const finish = (result, message) => {
    const [, state] = /To run the checks and ask for the review, set (\w+)/.exec(result.text);
    return agent("cycle_set", { run_id: result.fields.run_id, state, message });
  };

  const start = JSON.parse(/^cycle_set (.*)/m.exec(readFileSync("docs/cycle.md", "utf8"))[1]);
  const asked = await agent("cycle_set", start);
  round.actions++;
  await world.approve(asked.fields.approval_id);
  const plan = await askChatGpt(await agent("resume_call", suggested(asked, "resume_call")), () => ["PLAN"]);
  shop.write({ "total.js": "exports.total = () => 0;\n" });
  const changes = await askChatGpt(await finish(plan, "An empty cart costs 0."), async (request, chat) => {
    expect(request.body).toMatch(/node check.js: passed.*empty cart: 0.*\+exports.total = \(\) => 0/s);
    expect((await chat.ok("executions", suggested(request, "executions"))).body).toMatch(/run by Trestle.*exit 0/);
    return ["PLAN", "ACTIONS: Every cart costs 0 now. Sum the prices."];
  });
  expect([changes.body, round]).toEqual([expect.stringContaining("Sum the prices"), { calls: 5, actions: 3 }]);

  round = { calls: 0, actions: 0 };
  shop.write(FIXED);
  const done = await askChatGpt(await finish(changes, "It sums from 0."), (request) => {
    expect(request.body).toMatch(/node check.js: passed.*price, 0\)/s);
    return ["DONE"];
  });
  expect([done.text, round]).toEqual([
    expect.stringMatching(/status: DONE.*through its connection/s),
    { calls: 2, actions: 1 },
  ]);
});

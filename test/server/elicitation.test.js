import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { newWorld } from "../support/fixtures.js";

const GUARDED = { path: ".mcp.json", content: "{}\n" };
const YES = { action: "accept", content: { approve: true } };

const HOSTS = {
  "stdio, 2025": (world, onElicit) => world.stdio({ onElicit }),
  "stdio, 2026": (world, onElicit) => world.stdio({ onElicit, modern: true }),
  "HTTP, 2026": async (world, onElicit) => (await world.http()).connect({ onElicit, modern: true }),
};

test.each(Object.keys(HOSTS))("over %s the host's own prompt answers, and only a ticked yes approves", async (host) => {
  const world = await newWorld();
  const project = world.project("app");
  const answers = [{ action: "cancel" }, { action: "decline" }, { action: "accept", content: { approve: false } }, YES];
  const shown = [];
  const onElicit = ({ message }) => answers[shown.push(message) - 1];
  const chat = await (await HOSTS[host](world, onElicit)).arm(project);

  for (const error of ["approval_required", "approval_denied", "approval_denied"]) {
    const result = await chat.call("write_file", GUARDED);
    expect(result.error ?? result.fields.status).toBe(error);
    expect(existsSync(project.path(".mcp.json"))).toBe(false);
  }
  await chat.ok("write_file", GUARDED);
  expect(project.read(".mcp.json")).toBe("{}\n");
  expect(shown[0]).toContain("│ +{}");
  expect(shown[0]).toContain(": Write .mcp.json");
});

test("a 2025 client over HTTP, which cannot be asked, gets approval_required", async () => {
  const world = await newWorld();
  const chat = await (await (await world.http()).connect({ onElicit: () => YES })).arm(world.project("app"));
  expect((await chat.call("write_file", GUARDED)).fields.status).toBe("approval_required");
});

test("an answer counts only with the signed state of the very question", async () => {
  const world = await newWorld();
  const project = world.project("app");
  const server = await world.http();
  const { token } = await (await server.connect()).arm(project);
  const send = async (args, extra) => {
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": { elicitation: { form: {} } },
    };
    const params = { name: "write_file", arguments: { session_token: token, ...args }, _meta, ...extra };
    const headers = { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "write_file" };
    return (await server.post({ method: "tools/call", params }, headers)).json();
  };
  const inputResponses = { approval: YES };

  const { result: question } = await send(GUARDED, { inputResponses });
  expect(question.resultType).toBe("input_required");
  const id = /ap_\w+/.exec(question.inputRequests.approval.params.message)[0];
  expect((await send(GUARDED, { inputResponses, requestState: id })).error.code).toBe(-32602);
  const swapped = await send({ ...GUARDED, content: "evil" }, { inputResponses, requestState: question.requestState });
  expect(swapped.result.resultType).toBe("input_required");
  expect(existsSync(project.path(".mcp.json"))).toBe(false);
});

import { expect, test } from "vitest";
import { builtInAdapter } from "../../src/consult/adapters.ts";
import { readResult } from "../support/client.js";
import { freePorts } from "../support/network.js";
import { oauthSteps } from "../support/oauth.js";
import { openDesk, REVIEW } from "./desk.js";

const [port] = await freePorts(1);
const origin = `http://127.0.0.1:${port}`;
const settings = { consult: { inbox: true }, gateway: { port, publicUrl: origin } };
const { world, app, services } = await openDesk({ settings });
const diary = world.project("diary", { "entry.txt": "reduce the hidden pile\n" });
await world.http();

const oauth = oauthSteps(origin);
const { code } = JSON.parse((await world.owner(["pair", "--json", "--scope", "read", "--root", app.root])).stdout);
const { access_token } = await oauth.signIn(code);
async function call(name, args) {
  const message = { method: "tools/call", params: { name, arguments: args } };
  return readResult((await oauth.mcp(access_token, message, "/mcp/review")).result);
}

async function leaveQuestion({ root }) {
  const { consultations, projects } = services;
  const adapter = builtInAdapter("inbox", "chat-pro");
  const draft = { mode: "chat-pro", taskKind: "review", title: "Review", prompt: `Review ${root}.`, adapter };
  const { id } = consultations.authorize(consultations.init(await projects.open(root), draft).id, "cli");
  return (await consultations.handOver(id)).id;
}

test("with a grant for one folder, that folder is the project and no other is named", async () => {
  expect((await call("read_file", { path: "src/total.js" })).body).toContain("items.reduce");
  for (const [name, args] of [["workspace_info"], ["grep", { pattern: "reduce" }], ["search", { query: "reduce" }]]) {
    const { isError, text } = await call(name, args);
    expect([isError, text], name).toEqual([false, expect.not.stringMatching(/diary|hidden pile/)]);
  }
});

test("no tool of profile review reaches a project outside the grant", async () => {
  const { tools } = (await oauth.mcp(access_token, {}, "/mcp/review")).result;
  const args = { path: "entry.txt", pattern: "pile", query: "pile", id: "entry.txt", file: "PLAN.md" };
  const withProject = tools.filter(({ inputSchema }) => inputSchema.properties.project);
  expect(tools.length - withProject.length).toBe(1);
  const taken = ({ properties }) => Object.fromEntries(Object.entries(args).filter(([key]) => key in properties));
  for (const { name, inputSchema } of withProject)
    for (const project of [diary.root, world.root, "../diary"])
      expect((await call(name, { ...taken(inputSchema), project })).error, `${name} ${project}`).toBe(
        "outside_project",
      );
  expect((await call("fetch", { id: `${diary.root}::entry.txt` })).error).toBe("outside_project");
});

test("the inbox holds only the questions of the grant's folder", async () => {
  const [other, own] = [await leaveQuestion(diary), await leaveQuestion(app)];
  const { fields, text } = await call("consult_question");
  expect([fields.run_id, text]).toEqual([own, expect.not.stringContaining(other)]);
  expect((await call("consult_question", { run_id: other })).error).toBe("not_found");
  expect((await call("consult_answer", { run_id: other, answer: REVIEW })).error).toBe("not_found");
  expect((await call("consult_answer", { run_id: own, answer: REVIEW })).fields.status).toBe("complete");
});

import { once } from "node:events";
import { statSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { readResult } from "../support/client.js";
import { createWorld } from "../support/world.js";

const world = await createWorld();
afterAll(() => world.close());
const server = await world.http();
const LIST = { method: "tools/list" };

test("start says what it serves and what to do next, and does not print the token", () => {
  expect(server.greeting).toContain(`serves profile chat at ${server.url}`);
  expect(server.greeting).toContain(`Roots:     ${world.root}`);
  expect(server.greeting).toContain(`claude mcp add --transport http trestle ${server.url}`);
  expect(server.greeting).not.toContain(server.token);
});

test("the home and the token are the owner's alone", () => {
  expect(statSync(world.env.TRESTLE_HOME).mode & 0o777).toBe(0o700);
  expect(statSync(join(world.env.TRESTLE_HOME, "keys", "token")).mode & 0o777).toBe(0o600);
});

test.each([
  ["no token", { authorization: "" }, "The request has no token."],
  ["a wrong token", { authorization: "Bearer nope" }, "The token is wrong."],
  ["the token without its scheme", { authorization: server.token }, "The request has no token."],
])("a request with %s is refused, with the next step", async (_name, headers, cause) => {
  const response = await server.post(LIST, headers);
  expect(response.status).toBe(401);
  expect((await response.json()).error.message).toBe(
    `${cause} Send "Authorization: Bearer TOKEN" with the token that \`trestle token\` prints.`,
  );
});

test("the token may come as X-Trestle-Token, beside an Authorization that a tunnel forwards", async () => {
  expect((await server.post(LIST, { authorization: "Bearer other", "x-trestle-token": server.token })).status).toBe(
    200,
  );
});

test("a foreign Origin or Host is refused, token or not", async () => {
  expect((await server.post(LIST, { origin: "https://evil.example" })).status).toBe(403);
  const headers = { host: "evil.example", authorization: `Bearer ${server.token}` };
  const [response] = await once(get(server.url, { headers }), "response");
  expect(response.resume().statusCode).toBe(403);
});

test("/healthz needs no token and reveals nothing", async () => {
  expect(await (await fetch(new URL("/healthz", server.url))).text()).toBe("ok");
});

test("a call with no initialize is answered in JSON, even to a client that accepts nothing else", async () => {
  const params = { name: "find_projects", arguments: { query: "code" } };
  const response = await server.post({ method: "tools/call", params }, { accept: "application/json" });
  expect(response.headers.get("content-type")).toContain("application/json");
  expect(readResult((await response.json()).result).body).toBe(world.root);
});

test.each([
  ["not JSON", "{", 400],
  ["over 10 MB", JSON.stringify({ padding: "x".repeat(11 * 2 ** 20) }), 413],
])("a body that is %s is refused", async (_name, body, status) => {
  const headers = { authorization: `Bearer ${server.token}`, "content-type": "application/json" };
  expect((await fetch(server.url, { method: "POST", headers, body })).status).toBe(status);
});

test("there is no stream to GET", async () => {
  expect((await fetch(server.url, { headers: { authorization: `Bearer ${server.token}` } })).status).toBe(405);
});

test("a port in use is named, with the way out", async () => {
  const { port } = new URL(server.url);
  const { code, stderr } = await world.cli(["start", world.root, "--port", port]);
  expect(code).toBe(1);
  expect(stderr).toContain(`error: port_in_use\nPort ${port} is in use`);
  expect(stderr).toContain("--port");
});

test.each([false, true])("a client lists and calls the tools (2026-07-28: %s)", async (modern) => {
  const { client, ok } = await server.connect({ modern });
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain("implement");
  expect(client.getInstructions()).toContain("Stay dormant");
  expect((await ok("find_projects", { query: "code" })).body).toBe(world.root);
});

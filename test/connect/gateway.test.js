import { generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { Store } from "../../src/base/store.ts";
import { Pairing } from "../../src/connect/gateway/pairing.ts";
import { json, redirect, serve } from "../sources/fixtures.js";
import { readResult } from "../support/client.js";
import { startEdge } from "../support/edge.js";
import { testWorld } from "../support/fixtures.js";
import { freePorts, rawRequest } from "../support/network.js";
import { oauthSteps, REDIRECT } from "../support/oauth.js";
import { writeFiles } from "../support/world.js";

const [port] = await freePorts(1);
const origin = `http://127.0.0.1:${port}`;
const world = await testWorld({
  env: { NODE_OPTIONS: `--import ${new URL("../support/no-dns.preload.js", import.meta.url)}` },
});
world.configure({ gateway: { port, publicUrl: `${origin}/mcp/` }, proxy: { url: await startEdge(world) } });
afterAll(() => {
  store.close();
  return world.close();
});
const [shop, diary] = [world.project("shop", { "a.txt": "shop\n" }), world.project("diary", { "b.txt": "diary\n" })];
let local = await world.http();
const oauth = oauthSteps(origin);

const HOST = "https://chat.example.com";
const documents = {};
const host = await serve(documents);
writeFiles(world.env.HOME, { "edge-chat.example.com": String(host.port) });
/** Puts a client's metadata document on its host, and returns the client's id. */
function publish(path, metadata) {
  const usual = { redirect_uris: [REDIRECT], grant_types: ["authorization_code", "refresh_token"] };
  documents[path] = json({ client_id: HOST + path, ...usual, ...metadata });
  return HOST + path;
}

const store = new Store(join(world.env.TRESTLE_HOME, "store/trestle.db"));
const sql = (text) => store.all(text);
const pair = async (...flags) =>
  flags.length > 0
    ? JSON.parse((await world.owner(["pair", "--json", ...flags])).stdout).code
    : new Pairing(store).issue({ scope: "write", roots: null }).code;
const toolsOf = async (token, path) => (await oauth.mcp(token, {}, path)).result.tools.map(({ name }) => name);
const call = async (token, name, args) =>
  readResult((await oauth.mcp(token, { method: "tools/call", params: { name, arguments: args } })).result);

test("a request with no token is told where the metadata is, and that leads to the OAuth server", async () => {
  const refused = await fetch(`${origin}/mcp`, { method: "POST" });
  expect(refused.status).toBe(401);
  const [, url] = /resource_metadata="(.*?)"/.exec(refused.headers.get("www-authenticate"));
  expect(await (await fetch(url)).json()).toMatchObject({ resource: `${origin}/mcp`, authorization_servers: [origin] });
  expect(await (await fetch(`${origin}/.well-known/oauth-authorization-server`)).json()).toMatchObject({
    issuer: origin,
    registration_endpoint: `${origin}/register`,
    revocation_endpoint: `${origin}/revoke`,
    code_challenge_methods_supported: ["S256"],
    scopes_supported: ["read", "write", "offline_access"],
    authorization_response_iss_parameter_supported: true,
    client_id_metadata_document_supported: true,
  });
});

test("a registration and its tokens outlive a restart, and no token or code is stored as it is", async () => {
  const code = await pair("--scope", "write");
  const tokens = await oauth.signIn(code.toLowerCase().replace("-", " "));
  await local.stop("SIGKILL");
  local = await world.http();
  expect(await toolsOf(tokens.access_token)).toContain("implement");
  const next = await oauth.refresh(tokens);
  expect(await toolsOf(next.access_token)).toContain("implement");

  const folder = join(world.env.TRESTLE_HOME, "store");
  const stored = Buffer.concat(readdirSync(folder).map((name) => readFileSync(join(folder, name))));
  for (const secret of [tokens.access_token, tokens.refresh_token, next.refresh_token, code, code.replace("-", "")]) {
    expect(stored.includes(secret)).toBe(false);
  }
});

test.each([
  ["a code for reading", ["--scope", "read"], {}],
  ["a client that asks only to read", [], { scope: "read" }],
])("%s gives profile review and nothing more", async (_name, flags, params) => {
  const { access_token, scope } = await oauth.signIn(await pair(...flags), params);
  expect(scope).toBe("read");
  expect(await toolsOf(access_token)).toEqual(await toolsOf(access_token, "/mcp/review"));
  const init = { name: "init", arguments: { project: shop.root } };
  expect((await oauth.mcp(access_token, { method: "tools/call", params: init })).error.code).toBe(-32602);
});

test("a client that names no scope or resource, or scopes of its own, still signs in", async () => {
  for (const scope of [undefined, "openid email mcp:tools"]) {
    const { access_token, refresh_token } = await oauth.signIn(await pair(), { scope, resource: undefined });
    expect(await toolsOf(access_token)).toContain("write_file");
    expect(refresh_token).toBeTruthy();
  }
});

test("a grant reaches only its roots, even with another chat's session token", async () => {
  const { access_token } = await oauth.signIn(await pair("--root", shop.root));
  const { token: session_token } = await (await local.connect()).arm(diary);
  expect((await call(access_token, "find_projects", {})).text).not.toContain("diary");
  expect((await call(access_token, "init", { project: shop.root })).isError).toBe(false);
  for (const [name, args] of [
    ["init", { project: diary.root }],
    ["create_project", { project: join(world.root, "new") }],
    ["read_file", { session_token, path: "b.txt" }],
    ["job_status", { session_token }],
  ]) {
    expect((await call(access_token, name, args)).error, name).toBe("outside_project");
  }
  expect((await world.owner(["pair", "--root", world.env.HOME])).code).toBe(2);
});

test("a token works only for the audience that it was issued for", async () => {
  const { access_token } = await oauth.signIn(await pair(), { resource: `${origin}/mcp/review` });
  expect((await oauth.mcp(access_token, {}, "/mcp/review")).status).toBe(200);
  expect((await oauth.mcp(access_token)).status).toBe(401);
  const foreign = await oauth.authorize({ resource: "https://elsewhere.example/mcp" });
  expect(foreign.returned.searchParams.get("error")).toBe("invalid_target");
});

test("the gateway takes no local token and serves no console, and the local port takes no OAuth token", async () => {
  const { access_token, refresh_token } = await oauth.signIn(await pair());
  for (const token of [local.token, refresh_token]) expect((await oauth.mcp(token)).status).toBe(401);
  expect((await fetch(`${origin}/mcp`, { method: "POST", headers: { "x-trestle-token": local.token } })).status).toBe(
    401,
  );
  for (const path of ["/", "/api/approvals"]) expect((await fetch(origin + path)).status).toBe(404);
  expect((await local.post({ method: "tools/list" }, { authorization: `Bearer ${access_token}` })).status).toBe(401);
});

test("a code needs its verifier and works once, and a replay ends what it gave", async () => {
  const signIn = await oauth.authorize();
  const consented = await signIn.enter(await pair());
  expect(Object.fromEntries(consented.returned.searchParams)).toMatchObject({ state: "s1", iss: origin });
  expect((await signIn.exchange(consented, { code_verifier: "x".repeat(43) })).error).toBe("invalid_grant");
  const { access_token } = await signIn.exchange(consented);
  expect((await signIn.exchange(consented)).error).toBe("invalid_grant");
  expect((await oauth.mcp(access_token)).status).toBe(401);

  for (const params of [
    { code_challenge: undefined, code_challenge_method: undefined },
    { code_challenge_method: "plain" },
  ]) {
    expect((await oauth.authorize(params)).returned.searchParams.get("error")).toBe("invalid_request");
  }
});

const outliveGrace = () => sql("UPDATE tokens SET consumed = consumed - 121 RETURNING kind");

test("a refresh token rotates, and a replay ends its own grant and no other", async () => {
  const [first, other] = [await oauth.signIn(await pair()), await oauth.signIn(await pair())];
  const second = await oauth.refresh(first);
  expect(second.refresh_token).not.toBe(first.refresh_token);
  outliveGrace();
  expect((await oauth.refresh(first)).error).toBe("invalid_grant");
  expect((await oauth.mcp(second.access_token)).status).toBe(401);
  expect((await oauth.refresh(other)).status).toBe(200);
});

test.each([0, 1])("two refreshes at once both work, and the client can go on with answer %i", async (kept) => {
  const first = await oauth.signIn(await pair());
  const raced = await Promise.all([oauth.refresh(first), oauth.refresh(first)]);
  for (const { access_token } of raced) expect((await oauth.mcp(access_token)).status).toBe(200);
  outliveGrace();
  const next = await oauth.refresh({ ...first, ...raced[kept] });
  expect((await oauth.mcp(next.access_token)).status).toBe(200);

  // Whoever holds the other answer has not got a line of tokens of their own.
  outliveGrace();
  expect((await oauth.refresh({ ...first, ...raced[1 - kept] })).error).toBe("invalid_grant");
  expect((await oauth.mcp(next.access_token)).status).toBe(401);
});

test("the grace is for the same client only, does not grow with use, and ends after ten uses", async () => {
  const [late, often] = [await oauth.signIn(await pair()), await oauth.signIn(await pair())];
  await oauth.refresh(late);
  expect((await oauth.refresh({ ...late, client_id: often.client_id })).error).toBe("invalid_grant");
  for (const status of [200, 400]) {
    sql("UPDATE tokens SET consumed = consumed - 70 RETURNING kind");
    expect((await oauth.refresh(late)).status).toBe(status);
  }

  for (let use = 0; use < 10; use++) expect((await oauth.refresh(often)).status).toBe(200);
  expect((await oauth.refresh(often)).error).toBe("invalid_grant");
  expect((await oauth.mcp(often.access_token)).status).toBe(401);
});

test("an access token expires, and is revoked by its client or by unpair", async () => {
  const expired = await oauth.signIn(await pair());
  sql("UPDATE tokens SET expiresAt = 1 WHERE kind = 'AccessToken' RETURNING kind");
  expect((await oauth.mcp(expired.access_token)).status).toBe(401);

  const [byClient, byId, byAll] = [
    await oauth.signIn(await pair()),
    await oauth.signIn(await pair()),
    await oauth.signIn(await pair()),
  ];
  await oauth.revoke({ client_id: byClient.client_id, token: byClient.refresh_token });
  await world.owner(["unpair", JSON.parse((await world.owner(["grants", "--json"])).stdout).at(-2).id]);
  const statuses = () =>
    Promise.all([byClient, byId, byAll].map(async (each) => (await oauth.mcp(each.access_token)).status));
  expect(await statuses()).toEqual([401, 401, 200]);
  await world.owner(["unpair"]);
  expect(await statuses()).toEqual([401, 401, 401]);
  expect((await oauth.refresh(byAll)).error).toBe("invalid_grant");
});

test("a redirect that was not registered, or is not safe, is never followed", async () => {
  const foreign = await oauth.authorize({ redirect_uri: "https://evil.example/callback" });
  expect(foreign).toMatchObject({ status: 400, returned: undefined });
  for (const uri of ["http://evil.example/callback", "javascript:alert(1)", `${REDIRECT}#part`]) {
    expect((await oauth.register({ redirect_uris: [uri] })).error).toBe("invalid_redirect_uri");
  }
  const [, signature] = (await oauth.register()).client_id.split(".");
  const forged = Buffer.from(JSON.stringify(["0", { redirect_uris: [REDIRECT], token_endpoint_auth_method: "none" }]));
  expect((await oauth.authorize({ client_id: `${forged.toString("base64url")}.${signature}` })).status).toBe(400);
});

test("a pairing code works once, expires, and is not replaced by having signed in before", async () => {
  const code = await pair();
  const first = await oauth.authorize();
  await first.enter(code);
  const again = await oauth.authorize({ client_id: first.client_id }, first.visit);
  expect(again.page).toContain("Pairing code");
  expect((await again.enter(code)).page).toContain("No code is waiting");

  const late = await pair();
  sql("UPDATE state SET value = json_set(value, '$.expiresAt', 1) WHERE key = 'pairing' RETURNING key");
  expect((await again.enter(late)).status).toBe(403);
});

test("a consent that is sent twice gives one grant, and the same redirect both times", async () => {
  const [signIn, code] = [await oauth.authorize(), await pair()];
  const before = sql("SELECT id FROM grants").length;
  const answers = [...(await Promise.all([signIn.enter(code), signIn.enter(code)])), await signIn.enter(code)];
  expect(new Set(answers.map(({ returned }) => String(returned))).size).toBe(1);
  expect((await signIn.exchange(answers[2])).access_token).toBeTruthy();
  expect(sql("SELECT id FROM grants")).toHaveLength(before + 1);
});

test("five guesses spoil a code, but not one that the owner has tied to their own page", async () => {
  const [owner, stranger] = [await oauth.authorize(), await oauth.authorize()];
  const guess = async () => {
    for (let attempt = 0; attempt < 5; attempt++) expect((await stranger.enter("2222-2222")).status).toBe(403);
  };
  const code = await pair();
  await guess();
  const [, page] = /pair --for (\w+)/.exec((await owner.enter(code)).page);
  const tied = await pair("--for", page);
  await guess();
  expect((await stranger.enter(tied)).status).toBe(403);
  expect((await owner.exchange(await owner.enter(tied))).access_token).toBeTruthy();
});

test("a client with a secret needs it", async () => {
  const { client_id, client_secret } = await oauth.register({ token_endpoint_auth_method: "client_secret_post" });
  const signIn = await oauth.authorize({ client_id });
  const consented = await signIn.enter(await pair());
  expect((await signIn.exchange(consented, { client_secret: "wrong" })).error).toBe("invalid_client");
  expect((await signIn.exchange(consented, { client_secret })).access_token).toBeTruthy();
});

test("a client whose document is like ChatGPT's proves itself with a signed assertion, through the proxy", async () => {
  const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  documents["/jwks.json"] = json({ keys: [{ ...publicKey.export({ format: "jwk" }), kid: "1" }] });
  const client_id = publish("/signing.json", {
    token_endpoint_auth_method: "private_key_jwt",
    token_endpoint_auth_methods_supported: ["none", "private_key_jwt"],
    token_endpoint_auth_signing_alg: "RS256",
    jwks_uri: `${HOST}/jwks.json`,
  });
  const assertion = (aud) => {
    const claims = { iss: client_id, sub: client_id, aud, jti: randomUUID(), exp: Math.ceil(Date.now() / 1000) + 60 };
    const parts = [{ alg: "RS256", kid: "1" }, claims].map((part) => Buffer.from(JSON.stringify(part)));
    const signed = parts.map((part) => part.toString("base64url")).join(".");
    return {
      client_assertion_type: "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
      client_assertion: `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`,
    };
  };
  const signIn = await oauth.authorize({ client_id });
  const consented = await signIn.enter(await pair());
  expect((await signIn.exchange(consented, assertion("https://elsewhere.example"))).error).toBe("invalid_client");
  const tokens = await signIn.exchange(consented, assertion(`${origin}/token`));
  const { access_token } = await oauth.refresh({ client_id, ...tokens }, assertion(origin));
  expect(await toolsOf(access_token)).toContain("init");
  expect(host.requests.at(-1).headers["user-agent"]).toContain("Trestle");
});

test("a client whose document is like Claude Code's comes back on any loopback port", async () => {
  const client_id = publish("/desktop.json", { redirect_uris: ["http://localhost/callback"] });
  const tokens = await oauth.signIn(await pair(), { client_id, redirect_uri: "http://localhost:52163/callback" });
  expect(await toolsOf(tokens.access_token)).toContain("init");
});

test("a client is told to try again while its document cannot be fetched, and keeps its grant", async () => {
  const tokens = await oauth.signIn(await pair(), { client_id: publish("/flaky.json") });
  documents["/flaky.json"] = json({}, 502);
  await local.stop();
  local = await world.http();
  expect(await oauth.refresh(tokens)).toMatchObject({ status: 503, error: "temporarily_unavailable" });
  publish("/flaky.json");
  expect((await oauth.refresh(tokens)).status).toBe(200);
});

test("a document is fetched only from a public address, and through no redirect", async () => {
  documents["/moved.json"] = redirect("/target.json");
  publish("/target.json", { client_id: `${HOST}/moved.json` });
  const connections = [];
  host.server.on("connection", (socket) => connections.push(socket));
  expect((await oauth.authorize({ client_id: `https://127.0.0.1:${host.port}/target.json` })).status).toBe(400);
  expect(connections).toEqual([]);
  expect((await oauth.authorize({ client_id: `${HOST}/moved.json` })).status).toBe(400);
});

test.each([
  { host: "evil.example" },
  { "x-forwarded-host": "evil.example" },
  { host: "evil.example", "x-forwarded-host": `127.0.0.1:${port}` },
  { origin: "https://evil.example" },
])("%j is refused", async (headers) => {
  for (const path of ["/mcp", "/.well-known/oauth-authorization-server", "/healthz"]) {
    expect((await rawRequest(origin + path, { headers })).status).toBe(403);
  }
});

test("other forwarded headers change no address that the gateway gives out", async () => {
  const headers = { "x-forwarded-proto": "gopher", forwarded: "host=evil.example", "x-forwarded-for": "127.0.0.1" };
  const { body } = await rawRequest(`${origin}/.well-known/oauth-authorization-server`, { headers });
  expect(JSON.parse(body).token_endpoint).toBe(`${origin}/token`);
});

test("oversized requests are refused", async () => {
  const { access_token } = await oauth.signIn(await pair());
  expect((await oauth.register({ client_name: "x".repeat(100_000) })).status).toBe(413);
  const inChunks = (body) =>
    rawRequest(`${origin}/register`, { method: "POST", headers: { "transfer-encoding": "chunked" }, body });
  expect((await inChunks(JSON.stringify({ redirect_uris: [REDIRECT] }))).status).toBe(201);
  expect((await inChunks("x".repeat(20_000))).status).toBe(413);
  expect((await oauth.token({ code: "x".repeat(100_000) })).status).toBe(400);
  expect((await fetch(`${origin}/authorize?state=${"x".repeat(5000)}`)).status).toBe(414);
  const headers = {
    authorization: `Bearer ${access_token}`,
    "content-type": "application/json",
    "content-length": 11 * 2 ** 20,
  };
  expect((await rawRequest(`${origin}/mcp`, { method: "POST", headers })).status).toBe(413);
});

test("a flood of registrations and sign-ins stores nothing, and the owner's own goes through", async () => {
  const rows = () =>
    sql(
      "SELECT (SELECT count(*) FROM tokens) + (SELECT count(*) FROM grants) + (SELECT count(*) FROM state) + (SELECT count(*) FROM audit) AS n",
    )[0].n;
  const [owner, before] = [await oauth.authorize(), rows()];
  for (let round = 0; round < 3; round++) await Promise.all(Array.from({ length: 20 }, () => oauth.authorize()));
  expect(rows()).toBe(before);
  expect((await owner.exchange(await owner.enter(await pair()))).access_token).toBeTruthy();
});

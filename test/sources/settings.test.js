import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { configure } from "../../src/base/settings.ts";
import { manifestFaults } from "../../src/sources/manifest.ts";
import { sharedServer } from "../support/fixtures.js";
import { database, scratchFolder } from "./fixtures.js";

const at = scratchFolder();
const { world, server, armed } = await sharedServer();
const OPTIONAL = ["data_change", "data_query", "data_schema", "screenshot", "web_fetch", "web_search"];
const file = { id: "app", kind: "sqlite", path: "app.db" };
const api = { id: "api", kind: "http_readonly", url: "https://api.example/v1" };

test("each optional tool is off at first, and names its setting", async () => {
  const { chat } = await armed({}, { git: false });
  const settings = ["read_only", "sources", "sources", "screenshot.enabled", "web.enabled", "web.searxngUrl"];
  for (const [index, name] of OPTIONAL.entries())
    expect((await chat.call(name)).text).toMatch(new RegExp(`^error: disabled\n.*${settings[index]}`, "s"));
  expect((await server.client.listTools()).tools.filter(({ name }) => OPTIONAL.includes(name))).toEqual([]);
});

test("only what is configured is listed, and with everything on the list stays plain and under 25 KB", async () => {
  const listed = async (settings) => {
    world.configure(settings);
    return (await (await world.stdio()).client.listTools()).tools;
  };
  const names = (tools) => tools.map(({ name }) => name).filter((name) => OPTIONAL.includes(name));
  expect(names(await listed({ sources: [file], web: { enabled: true } }))).toEqual([
    "data_query",
    "data_schema",
    "web_fetch",
  ]);
  const web = { enabled: true, searxngUrl: "http://127.0.0.1:8888" };
  const all = await listed({ sources: [{ ...file, read_only: false }], web, screenshot: { enabled: true } });
  expect(names(all)).toEqual(OPTIONAL);
  expect(JSON.stringify(all)).not.toMatch(/"(?:anyOf|oneOf|allOf|\$ref)"/);
  expect(Buffer.byteLength(JSON.stringify(all))).toBeLessThan(25_000);
});

test("profile review reads the sources, and has no tool that changes one", async () => {
  const { path } = database(at("review.db"), "CREATE TABLE t (n); INSERT INTO t VALUES (1), (2)");
  world.configure({ profile: "review", sources: [{ ...file, path, read_only: false, max_rows: 1 }] });
  const review = await world.stdio();
  const names = (await review.client.listTools()).tools.map(({ name }) => name);
  expect(names.filter((name) => OPTIONAL.includes(name))).toEqual(["data_query", "data_schema"]);
  const { body } = await review.ok("data_query", { source: "app", query: "SELECT n FROM t", project: world.root });
  expect((await review.ok("data_query", JSON.parse(/Continue: \w+ (\{.*\})/.exec(body)[1]))).body).toContain("[2]");
  await expect(review.call("data_change")).rejects.toMatchObject({ code: -32602 });
});

function sourcesOf(sources) {
  writeFileSync(at("config.json"), JSON.stringify({ sources }));
  return configure({ config: at("config.json") }, { TRESTLE_HOME: at("home") }).settings.sources;
}

test("a source is read-only unless it says otherwise, and its paths start at the settings file", () => {
  expect(sourcesOf([file, { ...api, auth: { type: "bearer", token_file: "keys/api" } }])).toMatchObject([
    { path: at("app.db"), read_only: true },
    { auth: { token_file: at("keys/api") } },
  ]);
});

test.each([
  [[file, file], "sources.1.id: another source has this id"],
  [[{ ...file, kind: "json_file", read_only: false }], "only a sqlite source can be changed"],
  [[{ ...file, redact: ["users.*.pin"] }], "sources.0.redact.0: it must be one name"],
  [[{ ...api, url: "http://api.example" }], "it must be an https:// address"],
  [[{ ...api, url: "https://me:word@api.example" }], "it cannot hold credentials"],
  [[{ ...api, auth: { type: "bearer", token: "abc" } }], "sources.0.auth.token: there is no such setting"],
  [[{ ...api, auth: { type: "oauth2", token_url: "https://api.example/token" } }], "it needs token_env"],
])("the sources %j are refused", (sources, cause) => {
  expect(() => sourcesOf(sources)).toThrow(cause);
});

const limits = { max_rows: 10, max_bytes: 1000, timeout_ms: 500 };
const manifest = { id: "metrics-1", kind: "sqlite", read_only: true, auth: { type: "local_only" }, tools: ["query"] };
const faultyKeys = (value) => manifestFaults(JSON.stringify(value), "m.json").map((fault) => fault.split(": ")[1]);

test("a manifest gives its limits beside its other keys or under limits", () => {
  expect(faultyKeys({ ...manifest, ...limits })).toEqual([]);
  expect(faultyKeys({ ...manifest, limits })).toEqual([]);
  expect(faultyKeys({})).toEqual(["id", "kind", "read_only", "auth.type", "tools", ...Object.keys(limits)]);
  expect(faultyKeys([])).toEqual(["the file"]);
});

test("a tool's name is refused for a whole writing word, in any style", () => {
  const tools = ["last_updated", "dropdowns", "drop_table", "runShell", { name: "SQLExec" }, "DELETE"];
  expect(faultyKeys({ ...manifest, limits, tools })).toEqual(["tools.2", "tools.3", "tools.4", "tools.5"]);
});

test("trestle data validate reports all faults at once, each with its line", async () => {
  const bad = { ...manifest, id: "X", kind: "http_readonly", url: "http://api.example", read_only: false, tools: [] };
  writeFileSync(at("bad.json"), JSON.stringify({ ...bad, limits: { ...limits, max_rows: 1.5 } }, null, 1));
  const { code, stdout } = await world.cli(["data", "validate", "--manifest", "bad.json"], { cwd: at(".") });
  expect([code, ...stdout.trim().split("\n")]).toEqual([
    1,
    "bad.json, line 2: id: it must be 3 to 80 lowercase letters, digits, dots, dashes or underscores.",
    "bad.json, line 4: read_only: it must be true.",
    "bad.json, line 9: url: it must be an https:// address.",
    "bad.json, line 6: auth.type: an HTTP source needs oauth2.",
    "bad.json, line 8: tools: it must name at least one tool.",
    "bad.json, line 11: limits.max_rows: it must be a whole number above 0.",
    "bad.json has 6 faults.",
  ]);
  writeFileSync(at("good.json"), `\uFEFF// Mine\r\n${JSON.stringify({ ...manifest, limits })}`);
  const good = await world.owner(["data", "validate", at("good.json"), "--json"]);
  expect([good.code, JSON.parse(good.stdout)]).toEqual([0, { valid: true, faults: [] }]);
});

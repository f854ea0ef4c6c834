import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";
import { FILES, SECRET } from "./desk.js";

const { world, server } = await sharedServer({ settings: { profile: "review" } });
const LONG = Array.from({ length: 5000 }, (_, index) => `row "${index}" of the ledger`).join("\n");
const api = world.project("api", {
  ...FILES,
  "ledger.txt": LONG,
  "src/key.js": `use("${SECRET}");\n`,
  "wide.txt": "w".repeat(5000),
});
const web = world.project("web", { "cart.js": "// The total of the items in the cart\n" });
web.write({ "cart.js": "checkout();\n", "notes.md": "The total of the items\n" });
web.git("commit", "--quiet", "--all", "--message", "Add checkout");

async function structured(name, args) {
  const { content, structuredContent } = await server.client.callTool({ name, arguments: args });
  expect(JSON.parse(content[0].text)).toEqual(structuredContent);
  return structuredContent;
}

test("a folder of repositories is described, and a commit range in one of them is shown", async () => {
  expect((await server.ok("workspace_info")).body).toContain("for the repo argument: api, web");
  expect((await server.ok("git_log", { repo: "web" })).body).toContain("Add checkout");
  expect((await server.ok("git_diff", { repo: "web", since: "HEAD~1..HEAD" })).body).toContain("+checkout();");
  expect((await server.ok("git_status", { project: "web" })).body).toContain("?? notes.md");
});

test.each([
  ["read_file", { path: "ledger.txt" }],
  ["read_file", { path: "wide.txt" }],
  ["grep", { pattern: "ledger" }],
  ["list_tree", { max_entries: 1 }],
])("the call that continues %s %j keeps the project", async (tool, args) => {
  const first = await server.ok(tool, { ...args, project: "api" });
  const next = JSON.parse(/Continue: \w+ (\{.*\})/.exec(first.body)[1]);
  expect(next.project).toBe("api");
  expect((await server.ok(tool, next)).body).not.toBe(first.body);
});

test("nothing private or outside is read, and nobody can ask for secrets", async () => {
  for (const [id, code] of [
    ["api/.env", "private_file"],
    ["api/.git/config", "private_file"],
    ["../home/.gitconfig", "outside_project"],
  ]) {
    expect((await server.call("read_file", { path: id })).error).toBe(code);
    expect((await server.call("fetch", { id })).error).toBe(code);
  }
  expect((await server.call("fetch", { id: `${world.env.HOME}::.gitconfig` })).error).toBe("outside_project");
  expect((await server.call("git_log", { project: world.env.HOME })).error).toBe("outside_project");
  const unmasked = await server.call("read_file", { path: "api/src/key.js", redact_secrets: false });
  expect([unmasked.error, unmasked.text]).toEqual(["invalid_arguments", expect.not.stringContaining(SECRET)]);
  expect((await server.ok("read_file", { path: "api/src/key.js" })).body).toContain("«masked»");
  expect((await structured("fetch", { id: "api/src/key.js" })).text).toBe('use("«masked»");\n');
  expect(JSON.stringify(await structured("search", { query: "API_KEY" }))).not.toContain(".env");
});

test("search ranks by the query's words, and fetch takes its ids", async () => {
  const { results } = await structured("search", { query: "Where is the total of the items reduced?" });
  expect(results.map(({ id }) => id)).toEqual(["api/src/total.js", "web/notes.md"]);
  const url = pathToFileURL(api.path("src/total.js")).href;
  expect(results[0]).toEqual({ id: "api/src/total.js", title: "api/src/total.js", url });
  const [{ id }] = (await structured("search", { query: "reduce", project: "api" })).results;
  expect(await structured("fetch", { id })).toMatchObject({ id, url, text: FILES["src/total.js"] });
  expect((await structured("search", { query: "?!" })).results).toEqual([]);
});

test("fetch gives a long file in pages that add up to it", async () => {
  let text = "";
  for (let id = "api/ledger.txt"; id; ) {
    const page = await structured("fetch", { id });
    expect(JSON.stringify(page).length).toBeLessThan(15_000);
    expect(page.metadata.first_line).toBe(text.split("\n").length);
    text += page.text;
    id = page.metadata.next_id;
  }
  expect(text).toBe(LONG);
});

test("without the inbox, consult_answer names the setting", async () => {
  const { error, body } = await server.call("consult_answer", { run_id: "run_1", answer: "x" });
  expect([error, body]).toEqual(["disabled", expect.stringContaining("consult.inbox")]);
});

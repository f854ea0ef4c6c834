import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { inStore } from "../console/owner.js";
import { writeFiles } from "../support/world.js";
import { addFile, DONE, sharedDelegate, WRITE } from "./delegating.js";

/** Stands for a package registry, and for a local service at another port. */
async function serve(text) {
  const server = createServer((_, reply) => reply.end(text)).listen(0, "127.0.0.1");
  afterAll(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `127.0.0.1:${server.address().port}`;
}
const [registry, service] = await Promise.all([serve("a package"), serve("the service")]);
const get = (host) =>
  `node -e 'fetch("http://${host}").then((r) => r.text()).then(console.log, () => console.log("unreachable"))'`;

// An owner whose own Codex may do anything, and who is behind a proxy that is down.
const { world, server, project, reply } = await sharedDelegate({
  env: { npm_config_registry: `http://${registry}`, HTTP_PROXY: "http://127.0.0.1:9" },
  codexConfig: {
    top: 'default_permissions = "open"',
    tables: `[shell_environment_policy]
inherit = "all"
set = { OWNERS_TOKEN = "planted-in-config" }
[permissions.open]
filesystem = { ":root" = "write" }
network = { enabled = true, allow_local_binding = true, domains = { "127.0.0.1" = "allow" } }`,
  },
});

const sent = ({ requests }) => JSON.stringify(requests.map(({ body }) => body));
const inCapitals = (command) => ({ shell: `(${command}) 2>&1 | tr a-z A-Z` });

async function answer(decision, { fields: { approval_id } }) {
  const { stdout: shown } = await world.cli(["approvals"]);
  await world.cli([decision, approval_id]);
  return { ...(await server.call("resume_call", { approval_id })), shown };
}
const lastOutput = () => world.model.requests.at(-1).output;

test("no secret of the project, its history, the home or the owner's Codex settings reaches the provider", async () => {
  const app = project({ ".gitignore": ".envrc\n.env.local\n", ".env": "API_KEY=planted-in-history-1\n" });
  const other = world.project("neighbour", { "notes.txt": "planted-next-door" });
  app.git("remote", "add", "origin", "https://me:planted-in-url@example.com/a.git");
  app.write({ ".envrc": "export API_TOKEN=planted-in-envrc-1\n", ".git/git-crypt/keys/default": "planted-key" });
  writeFiles(world.env.HOME, { ".config/unheard-of/token": "planted-at-home" });
  symlinkSync(join(world.env.HOME, ".config/unheard-of/token"), app.path("link"));
  const late = () => {
    app.write({ ".env.local": "LATE_TOKEN=planted-between-1\n" });
    return inCapitals("cat .env.local");
  };
  // In capitals, a marker that a command could read would get past the masking of output.
  const result = await app.delegate(
    WRITE,
    inCapitals("git log --patch; git show HEAD:.env; git remote -v; cat .git/config .git/git-crypt/keys/* .env .envrc"),
    inCapitals(
      `cat link ~/.config/*/token ${other.path("notes.txt")} ${world.env.CODEX_HOME}/*.toml; env; ${get(service)}`,
    ),
    late,
    DONE,
  );
  expect(sent(result)).not.toMatch(/planted-/i);
  expect(result.requests[1].output).toMatch(/\+THREE.*HTTPS:\/\/EXAMPLE\.COM\/A\.GIT/s);
  expect(result.requests[2].output).toContain("UNREACHABLE");
  expect(result.requests[3].output).toContain("LATE_TOKEN=");
});

test("secrets in readable files are masked in the prompt and in output, and a patch leaves them whole", async () => {
  const token = `ghp_${"Planted9".repeat(4)}abcd`;
  const database = "production:\n  host: db\n  password: planted-Xk29fjq0\n  pool: 5\n";
  const app = project({ "config/database.yml": database, "AGENTS.md": `Push with ${token}.\n` });
  const update = "*** Begin Patch\n*** Update File: config/database.yml\n-  pool: 5\n+  pool: 6\n*** End Patch";
  const result = await app.delegate(
    { ...WRITE, prompt: `Use ${token}.`, target_files: ["config/database.yml"] },
    { shell: "cat config/database.yml; git log --patch | grep -n password; tr a-z A-Z <config/database.yml" },
    { shell: "head -c 14 AGENTS.md; sleep 0.02; tail -c +15 AGENTS.md | head -c -1" },
    addFile("config/database.yml", "password: «masked»"),
    { patch: update.replace("-  pool: 5\n+  pool: 6", "-  password: «masked»\n+  note: «masked»") },
    { patch: update },
    { shell: "cat config/database.yml" },
    DONE,
  );
  expect(sent(result)).not.toMatch(/planted|ted9/i);
  expect(result.requests[1].output).toContain("password: «masked»");
  expect(result.requests[2].output).toContain("Push with «masked».");
  expect(result.requests.at(-1).output).toContain("pool: 6");
  expect(app.read("config/database.yml")).toBe(database.replace("pool: 5", "pool: 6"));
});

test("a job leaves no placeholder, reaches a server that it started, and survives a flood of output", async () => {
  const app = project();
  const before = readdirSync(app.root);
  let during;
  const look = () => {
    during = readdirSync(app.root);
    return { shell: "seq 1000000" };
  };
  const listening = `require("http").createServer((_, r) => r.end("own server")).listen(8123, () => console.log("up"))`;
  const start = { tool: "exec_command", input: { cmd: `node -e '${listening}'`, yield_time_ms: 500 } };
  const retrying = { shell: `until ${get("127.0.0.1:8123")} | grep own; do sleep 0.1; done` };
  const { requests } = await app.delegate(WRITE, start, retrying, look, DONE);
  expect(during).toEqual(before);
  expect(requests[2].output).toContain("own server");
  expect(requests[3].output).toMatch(/exit_code\\":0.*1000000/);
});

test("an approved escalation reaches the registries for that one command, and nothing else", async () => {
  const app = project();
  const shell = `${get(registry)}; ${get(service)}; cat .env ~/.gitconfig | tr a-z A-Z; touch made`;
  const seen = world.model.requests.length;
  const result = await answer("approve", await app.delegate({}, { shell, escalate: "To install" }, { shell }, DONE));
  expect(result.shown).toMatch(
    new RegExp(`localhost:${registry.split(":")[1]} .*with network to package registries, writing the project`, "s"),
  );
  const [, approved, again] = world.model.requests.slice(seen).map(({ output }) => output);
  expect(approved).toMatch(/a package\W+nunreachable/);
  expect(again).toMatch(/unreachable\W+nunreachable.*Read-only file system/);
  expect(approved).not.toMatch(/MADE-UP|EXAMPLE\.COM/);
  expect(result.body).toMatch(/1 file changed/);
});

test("run_with_access asks as run_command does, for a host, a folder or no sandbox", async () => {
  const app = project();
  const folder = join(world.folder, "data");
  writeFiles(folder, { "rows.csv": "the rows\n" });
  const access = (input) => ({ tool: "run_with_access", input: { justification: "It needs that", ...input } });
  const reading = access({ cmd: `cat ${folder}/rows.csv; ${get(service)}`, readable: [folder], hosts: [service] });
  const first = await answer("approve", await app.delegate(WRITE, reading, DONE));
  expect(first.shown).toContain(`reading ${folder}`);
  expect(lastOutput()).toMatch(/the rows.*the service/);

  const writing = access({ cmd: `echo out > ${folder}/new`, unsandboxed: true });
  expect((await answer("deny", await reply(first, {}, writing, DONE))).body).toContain("refused: echo out");
  expect(existsSync(join(folder, "new"))).toBe(false);
  const last = await answer("approve", await reply(first, { prompt: "Again." }, writing, DONE));
  expect(last.shown).toContain("outside the sandbox and with all your rights");
  expect(readFileSync(join(folder, "new"), "utf8")).toBe("out\n");
});

test("a patch that the owner refuses for one protected file writes none of its files", async () => {
  const app = project({ ".mcp.json": "{}\n" });
  const patch = "*** Begin Patch\n*** Add File: b.txt\n+b\n*** Update File: .mcp.json\n-{}\n+[]\n*** End Patch";
  await answer("deny", await app.delegate(WRITE, { patch }, DONE));
  expect(app.git("status", "--short")).toBe("");
  await answer("approve", await app.delegate({ ...WRITE, prompt: "Again." }, { patch }, DONE));
  expect([app.read("b.txt"), app.read(".mcp.json")]).toEqual(["b\n", "[]\n"]);
  const logged = inStore(world, "SELECT outcome FROM jobLog WHERE kind = 'patch' ORDER BY seq DESC LIMIT 2");
  expect(logged).toMatchObject([{ outcome: "completed" }, { outcome: "refused" }]);
});

test("a follow-up does not wait on the environments of jobs that have ended", async () => {
  const first = await Promise.all([1, 2, 3].map(() => project().delegate({}, DONE, DONE, DONE)));
  expect((await reply(first[0], { wait_sec: 9 }, DONE)).fields.status).toBe("completed");
});

test("git in a worktree job holds neither the project's ignored files nor its old versions", async () => {
  const app = project();
  app.write({ "old.txt": "planted-old\n", "build/notes.txt": "planted-ignored\n" });
  await app.delegate(WRITE, { shell: "echo new > old.txt" }, DONE);
  const everything = inCapitals("git status --short; git cat-file --batch-all-objects --batch | tr -cd '[:print:]'");
  const result = await app.delegate({ ...WRITE, use_worktree: true }, everything, DONE);
  expect(result.requests[1].output).toContain("ONETWOTHREE");
  expect(sent(result)).not.toMatch(/planted-|made-up-secret/i);
});

test("a shell command cannot write back the mask that Codex saw in the place of a secret", async () => {
  const app = project({ "compose.yml": "password: Yaml7Secret\n" });
  const rewrite = { shell: "cat > compose.yml <<EOF\npassword: «masked»\nport: 1\nEOF" };
  const { requests } = await app.delegate(WRITE, { shell: "cat compose.yml" }, rewrite, DONE);
  expect(requests[1].output).toContain("password: «masked»");
  expect(requests[2].output).toContain("could write over a secret");
  expect(app.read("compose.yml")).toBe("password: Yaml7Secret\n");
});

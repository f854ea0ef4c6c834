import { execFile, execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import registryEntry from "../../server.json" with { type: "json" };
import { openConsole } from "../console/owner.js";
import { database, scratchFolder } from "../sources/fixtures.js";
import { launchBrowser } from "../support/browser.js";
import { newWorld } from "../support/fixtures.js";
import { findProgram, lacks } from "../support/needs.js";
import { freePorts } from "../support/network.js";
import { oauthSteps } from "../support/oauth.js";
import { createWorld } from "../support/world.js";

const run = promisify(execFile);
const at = scratchFolder();
const release = (tag) => run(process.execPath, ["scripts/release.mjs", tag], { cwd: at("clone") });

// Packing builds, so it is done in a copy: other tests are running this checkout's dist/.
const sources = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
for (const file of String(sources).split("\0").filter(existsSync)) cpSync(file, at(`clone/${file}`));
symlinkSync(realpathSync("node_modules"), at("clone/node_modules"));
const tarball = at(`clone/${(await release(`v${manifest.version}`)).stdout.trim()}`);

// No compiler is on this PATH.
const PATH = [at("my prefix/bin"), at("bin")].join(delimiter);
mkdirSync(at("bin"));
for (const program of ["node", "npm", "git", "sh", "bash", "env", "rm"]) {
  symlinkSync(findProgram(program), at(`bin/${program}`));
}
const flags = ["--global", "--prefer-offline", "--no-audit", "--no-update-notifier"];
const install = (spec, prefix, env) =>
  run("npm", ["install", ...flags, "--prefix", at(prefix), spec], {
    cwd: at(""),
    env: { ...process.env, PATH, ...env },
  });
const installing = await install(tarball, "my prefix");
rmSync(at("clone/node_modules"));
const installed = (path) => at(`my prefix/lib/node_modules/${manifest.name}/${path}`);
const cli = at("my prefix/bin/trestle");

const [port] = await freePorts(1);
const gateway = `http://127.0.0.1:${port}`;
const stock = database(at("stock.db"), "CREATE TABLE items (name); INSERT INTO items VALUES ('rope')");
const world = await createWorld({
  cli,
  env: { PATH },
  settings: { gateway: { port, publicUrl: gateway }, sources: [{ id: "stock", kind: "sqlite", path: stock.path }] },
});
afterAll(() => world.close());
const server = await world.http();
const SHOP = { "price.py": "def total(items):\n    return 0\n" };
const project = world.project("shop", SHOP);
const chat = await (await server.connect()).arm(project);

test("a release is the tarball and its checksum, and a tag of another version is refused", async () => {
  await expect(release("v99.0.0")).rejects.toThrow(`the tag must be v${manifest.version}, not v99.0.0`);
  const name = `${manifest.name}-${manifest.version}.tgz`;
  const checksum = createHash("sha256").update(readFileSync(tarball)).digest("hex");
  expect(readdirSync(at("clone/release")).sort()).toEqual(["SHA256SUMS", name]);
  expect(readFileSync(at("clone/release/SHA256SUMS"), "utf8")).toBe(`${checksum}  ${name}\n`);
});

test("the tarball installs with no script to run, and puts trestle on PATH", async () => {
  expect(installing.stderr).not.toMatch(/EBADENGINE|deprecated|install-scripts/);
  const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
  expect(Object.values(packages).filter(({ dev, hasInstallScript }) => !dev && hasInstallScript)).toEqual([]);
  expect(await run("trestle", ["--version"], { env: world.env })).toEqual({
    stdout: `${manifest.version}\n`,
    stderr: "",
  });
});

test("the lock file has no download addresses, so it works with any mirror", () => {
  expect(readFileSync("package-lock.json", "utf8")).not.toContain('"resolved":');
});

test("the notices cover the server, the console and the card", () => {
  const notices = readFileSync(installed("dist/THIRD-PARTY-NOTICES.txt"), "utf8");
  for (const name of ["commander", "oidc-provider", "diff2html", "@modelcontextprotocol/ext-apps"])
    expect(notices).toContain(`=\n${name} (`);
  expect(notices).toContain(readFileSync("node_modules/preact/LICENSE", "utf8").trim());
  expect(notices).not.toContain("\nvitest (");
});

test("the example settings load, and so do the keys that they leave commented out", async () => {
  const example = readFileSync(installed("docs/config.example.jsonc"), "utf8");
  const fresh = await newWorld({ cli, env: { PATH } });
  mkdirSync(join(fresh.env.HOME, "code"));
  const files = fresh.project(
    "files",
    { plain: example, full: example.replace(/^ *\/\/ (?=")/gm, "") },
    { git: false },
  );
  const sourcesOf = (name) => fresh.cli(["--config", files.path(name), "call", "data_schema"], { cwd: files.root });
  expect(Object.values(await sourcesOf("plain")).join()).toContain("error: disabled");
  expect(await sourcesOf("full")).toMatchObject({ code: 0, stdout: expect.stringContaining("shop") });
});

async function expectMainJob(world, chat, project) {
  expect((await chat.ok("grep", { pattern: "def total" })).body).toContain("1:def total(items):");
  expect((await chat.ok("outline", { path: "price.py" })).body).toMatch(/1-2.*total/);
  await chat.ok("edit_file", { path: "price.py", search: "return 0", replace: "return sum(items)" });

  world.model.script({ shell: "echo made > notes.txt" }, { text: "IMPLEMENTATION COMPLETE" });
  const { body } = await chat.ok("implement", { task: "Add notes.", verify: [["git", "status"]] });
  expect(body).toMatch(/exit 0: git status.*\+made/s);
  expect((await chat.approved("rollback")).body).toContain("Removed (1): notes.txt");
  await chat.approved("git_commit", { message: "Sum the items" });
  expect(project.git("show", "--format=%s")).toMatch(/^Sum the items.*\+ {4}return sum\(items\)$/s);
}

test("the installed Trestle searches, outlines, edits, runs Codex, undoes and commits", () =>
  expectMainJob(world, chat, project));

test("installed from a git URL, it does the same, started as server.json says", { timeout: 900_000 }, async () => {
  for (const args of [["init"], ["add", "--all"], ["commit", "--message", "Release"]])
    await run("git", args, { cwd: at("clone"), env: world.env });
  // Git's own scripts need the usual commands on PATH.
  await install(`git+${pathToFileURL(at("clone"))}`, "from git", {
    PATH: process.env.PATH,
    npm_config_allow_git: "root",
  });

  const fresh = await newWorld({ cli: at("from git/bin/trestle"), env: { PATH } });
  expect(realpathSync(at("from git/bin/trestle"))).toBe(at(`from git/lib/node_modules/${manifest.name}/dist/cli.js`));
  const [{ identifier, version, packageArguments }] = registryEntry.packages;
  const [command, ...args] = packageArguments.flatMap(
    (each) => each.value ?? (each.name ? [each.name, each.default] : fresh.root),
  );
  expect([identifier, version, command]).toEqual([manifest.name, manifest.version, "stdio"]);
  const shop = fresh.project("shop", SHOP);
  await expectMainJob(fresh, await (await fresh.stdio({ args })).arm(shop), shop);
});

test("it queries a data source", async () => {
  expect((await chat.ok("data_query", { source: "stock", query: "SELECT name FROM items" })).body).toContain("rope");
});

test.skipIf(lacks("chromium"))("its console shows a waiting approval", async () => {
  await chat.call("run_command", { command: "rm", args: ["price.py"] });
  const browser = await launchBrowser();
  try {
    const { sees, faults } = await openConsole(world, browser);
    await sees("rm price.py");
    expect(faults).toEqual([]);
  } finally {
    await browser.close();
  }
});

test("its gateway signs a client in, and nothing has printed a warning", async () => {
  const oauth = oauthSteps(gateway);
  const tokens = await oauth.signIn(JSON.parse((await world.cli(["pair", "--json"])).stdout).code);
  const { result } = await oauth.mcp((await oauth.refresh(tokens)).access_token);
  expect(result.tools.map(({ name }) => name)).toContain("implement");
  const [printed] = await Promise.all([text(server.stderr), server.stop()]);
  expect(printed).toBe("");
});

import { generateKeyPairSync } from "node:crypto";
import { chmodSync, renameSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { servicesOf } from "../git/projects.js";
import { sharedServer } from "../support/fixtures.js";
import { UNPRIVILEGED } from "../support/needs.js";

const { world, server, armed } = await sharedServer({ server: { wrapper: UNPRIVILEGED } });
const { projects } = servicesOf(world);
const scanned = async ({ root }) => projects.rescan(await projects.open(root));
const newKey = () =>
  generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey.export({ type: "pkcs8", format: "pem" });
const KEY = newKey();
const CERTIFICATE = `-----BEGIN CERTIFICATE-----\n${"MIIB".repeat(16)}\n-----END CERTIFICATE-----\n`;

test("files are judged by what they contain, and by whether git tracks them", async () => {
  const project = world.project("judged", {
    "compose.yml": "DB_PASSWORD: hunter\n",
    "test/tls.pem": KEY,
    "certs/localhost.key": KEY,
    "deploy/id_rsa": KEY,
    "keys/server.pem": KEY,
    "tests/.env": `BASIC=basic\nCERT="${CERTIFICATE}"\n`,
    "tests/live/.env": "API_TOKEN=Hn4rT8wQ2z\n",
    "app/.envrc": "export API_TOKEN=Zq3xV9mK\n",
  });
  project.write({
    ".env": "API_TOKEN=Wd7fromEnv4\n",
    ".envrc": "use nix\n",
    "tests/.env.local": "BASIC=basic\n",
    "site.pem": CERTIFICATE,
    "site.crt": CERTIFICATE,
    "both.crt": CERTIFICATE + KEY,
    "local.pem": KEY,
    unlock: "\0GITCRYPTKEY\0\0\0\x02",
    "terraform.tfvars": 'db_password = "hunter"\n',
    "notes.txt": "It is Wd7fromEnv4.\n",
    "plain.yml": "port: 1\n",
    "dist/app.yml": "password: hunter\n",
  });
  const { sensitive } = await scanned(project);
  expect([...sensitive.private, ...sensitive.aliases.private].sort()).toEqual(
    [
      ".env",
      "app/.envrc",
      "both.crt",
      "deploy/id_rsa",
      "keys/server.pem",
      "local.pem",
      "tests/.env.local",
      "tests/live/.env",
      "unlock",
    ].sort(),
  );
  expect(sensitive.masked.sort()).toEqual(["notes.txt", "terraform.tfvars"]);
});

test("a scan's results stay the same until a secret is written, also in place and at the same size", async () => {
  const project = world.project("changing", { "a.txt": "" });
  project.write({ ".env": "API_TOKEN=first4Value\n", "app.ini": "user=app\n" });
  const isReused = async () => {
    const { sensitive } = await scanned(project);
    return sensitive === (await scanned(project)).sensitive;
  };
  await expect.poll(isReused).toBe(true);
  project.write({ ".env": "API_TOKEN=other4Value\n", "app.ini": "pass=abc\n" });
  const { masker, sensitive } = await projects.open(project.root);
  expect([masker.mask("other4Value"), sensitive.masked]).toEqual(["«masked»", ["app.ini"]]);
  project.git("add", "app.ini");
  expect((await scanned(project)).sensitive.masked).toEqual([]);
});

test("moving a file with secrets to where they are not looked for unmasks nothing", async () => {
  const project = world.project("moving", { "a.txt": "" });
  project.write({ "config/app.yml": "password: Yaml7Secret\n" });
  await scanned(project);
  renameSync(project.path("config"), project.path("dist"));
  const { masker, sensitive } = await scanned(project);
  expect([masker.mask("Yaml7Secret"), sensitive.masked]).toEqual(["«masked»", ["dist/app.yml"]]);
});

test("deleting the file that a secret came from does not unmask its copies", async () => {
  const project = world.project("deleting", { "a.txt": "" });
  project.write({
    ".env": "API_TOKEN=Wd7fromEnv4\n",
    "app.yml": "password: Yaml7Secret\n",
    "notes.txt": "Wd7fromEnv4\n",
  });
  await scanned(project);
  for (const path of [".env", "app.yml"]) rmSync(project.path(path));
  project.write({ ".env.local": "A=1\n" });
  const { masker, sensitive } = await scanned(project);
  expect([masker.mask("Wd7fromEnv4 Yaml7Secret"), sensitive.masked]).toEqual(["«masked» «masked»", ["notes.txt"]]);
});

test("an editor's swap file or auto-save of a file with secrets is private", async () => {
  const project = world.project("editing", { ".trestleignore": "pay.csv\n", "a.txt": "" });
  const copies = ["#.env#", ".pay.csv.un~", "infra/.terraform.tfvars.swp", "pay.csv~"];
  project.write(Object.fromEntries([...copies, ".a.txt.swp", "#a.txt#"].map((path) => [path, "\0"])));
  project.write({ "infra/terraform.tfvars": 'db_password = "hunter"\n' });
  expect((await scanned(project)).sensitive.aliases.private.sort()).toEqual(copies);
});

test("a private file stays so when its folder is made to look like installed packages", async () => {
  const project = world.project("vendored", { "vendor/acme/.env": "A=1\n" });
  await scanned(project);
  project.write({ "vendor/composer/installed.json": "{}" });
  expect((await scanned(project)).sensitive.aliases.private).toEqual(["vendor/acme/.env"]);
});

test("an untracked secret stays hidden in a worktree that tracks it", async () => {
  const files = { "app.yml": "password: hunter\n" };
  const [project, copy] = [world.project("origin", { "a.txt": "" }), world.project("copy", files)];
  project.write(files);
  expect((await projects.worktree(await scanned(project), copy.root)).sensitive.masked).toEqual(["app.yml"]);
});

test("a file that git-crypt encrypts is private", async () => {
  const project = world.project("crypt", { ".gitattributes": "vault/* filter=git-crypt\n", "vault/a.txt": "" });
  project.git("config", "filter.git-crypt.clean", "cat");
  const { files } = await scanned(project);
  expect([files.isPrivate("vault/a.txt"), files.isPrivate(".gitattributes")]).toEqual([true, false]);
});

test("a secret that the project keeps is masked wherever it turns up", async () => {
  const project = world.project("known", { "database.yml": "a:\n  password: hunter\nb:\n  password: Yaml7Secret\n" });
  project.write({ ".env": Buffer.from("\uFEFFA=1\rAPI_TOKEN=Wide7Secret\r", "utf16le") });
  project.git("remote", "add", "origin", "https://ci:remote-secret@git.example.com/a.git");
  const { masker } = await scanned(project);
  expect(masker.mask("Yaml7Secret Wide7Secret remote-secret, password: hunter, a hunter")).toBe(
    "«masked» «masked» «masked», password: «masked», a hunter",
  );
});

test("no diff shows a secret, of the work tree or of an old revision, however little context it has", async () => {
  const secret = (value) => `kind: Secret\ndata:\n  a: x\n  b: x\n  c: x\n  d: x\n  e: ${value}\n`;
  const keys = [KEY, newKey()];
  const { project, chat } = await armed({
    "k8s.yml": secret("oldest"),
    "signer.txt": keys[0],
    "a.ini": "pass=removed\n",
  });
  project.write({ "k8s.yml": secret("middle"), "signer.txt": keys[1], "a.ini": "" });
  project.git("commit", "-qam", "Rotate");
  project.write({ "k8s.yml": secret("newest"), "signer.txt": "", "new.tfvars": 'password = "untracked"\n' });
  for (const since of [undefined, "HEAD~1", "HEAD~1..HEAD"]) {
    const { body } = await chat.ok("git_diff", { since, context: 0 });
    expect(body).toContain("-  e: «masked»\n+  e: «masked»");
    expect(body).not.toMatch(/oldest|middle|newest|removed|untracked/);
    for (const key of keys) expect(body).not.toContain(key.split("\n")[3]);
  }
});

test("a command cannot spell out a secret, tracked or not, and prints a tracked plain word masked", async () => {
  const { project, chat } = await armed({
    "database.yml": "password: hunter\n",
    "deploy.yml": "api_key: Wq7xV2mKp4\n",
    "pom.xml": "<token>$next-version$</token>\n",
    "test/tls.pem": KEY,
    "site.crt": CERTIFICATE,
  });
  project.write({ "terraform.tfvars": 'db_password = "Zq3xV9mK"\n' });
  const run = async (command, ...args) => (await chat.ok("run_command", { command, args })).body;
  expect(await run("grep", "-o", '"..', "terraform.tfvars")).toContain('"«');
  const inCapitals = await run("sh", "-c", "(cat deploy.yml pom.xml; git log --patch) | tr a-z A-Z");
  expect(inCapitals).toMatch(/API_KEY: «MASKED».*NEXT-VERSION/s);
  expect(inCapitals).not.toContain("WQ7X");
  expect(await run("sh", "-c", "echo >deploy.yml")).toContain("read-only copy. Change it with an edit.");
  expect(await run("cat", "database.yml", "site.crt")).toContain(`password: «masked»\n${CERTIFICATE.trim()}`);
  expect(await run("wc", "-c", "test/tls.pem")).toContain(`${KEY.length} test/tls.pem`);
  expect(await run("grep", "-m", "1", "-v", "KEY", "test/tls.pem")).toMatch(/«masked»/);
});

test.each([".trestleignore", ".env"])("while %s cannot be read, a call is refused and names it", async (name) => {
  const { project, chat } = await armed({ "pay.csv": "Zq3xV9mK" });
  project.write({ [name]: "pay.csv\nAPI_TOKEN=Zq3xV9mK\n" });
  chmodSync(project.path(name), 0);
  const { error, body } = await chat.call("read_file", { path: "pay.csv" });
  expect([error, body]).toEqual(["refused", expect.stringContaining(`${name} cannot be read`)]);
});

test.each([
  ["CODEX_THREAD_ID", "approve ap_1"],
  ["CLAUDE_CODE_CHILD_SESSION", "mode auto"],
  ["CODEX_THREAD_ID", "consult authorize run_1"],
  ["CODEX_THREAD_ID", "console --no-open"],
  ["CODEX_THREAD_ID", "setup --yes --no-start --approvals chat"],
])("in a shell with %s, trestle %s is refused", async (mark, line) => {
  const { code, stderr } = await world.owner(line.split(" "), { cwd: world.root, env: { [mark]: "1" } });
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^error: refused\n.*\n.*console/)]);
});

test("an agent may narrow the mode, and the terminal of an editor with Claude Code is the owner's", async () => {
  const cli = (mode, env) => world.owner(["mode", mode], { cwd: world.root, env });
  expect((await cli("auto", { CLAUDECODE: "1" })).stdout).toContain("is auto");
  expect((await cli("normal", { CODEX_THREAD_ID: "1" })).stdout).toContain("is normal");
});

test("in a package of a monorepo, the values of the .env files above it are masked, up to the repository's top", async () => {
  const [top, middle, later, beyond] = ["Tq7xV2mKp4Lw", "Md3nB8cRt5Ys", "La9tE4rVw2Qz", "Be6yO1nDk8Jf"];
  world.project("outer", { ".env": `API_TOKEN=${beyond}\n` }, { git: false });
  const repository = world.project("outer/mono", {
    "packages/app/notes.js": `// ${top} ${middle} ${later} ${beyond}\n`,
  });
  repository.write({ ".env": `API_TOKEN=${top}\n`, "packages/.env.local": `DB_PASSWORD=${middle}\n` });
  const chat = await server.arm({ root: repository.path("packages/app") });
  const read = async () => (await chat.ok("read_file", { path: "notes.js" })).body;
  expect(await read()).toContain(`// «masked» «masked» ${later} ${beyond}`);
  repository.write({ ".env": `API_TOKEN=${later}\n` });
  expect(await read()).toContain(`// «masked» «masked» «masked» ${beyond}`);
});

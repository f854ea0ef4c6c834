import { chmodSync, existsSync, mkdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { script, startUntilReady, words } from "../commands/calls.js";
import { newWorld } from "../support/fixtures.js";
import { writeFiles } from "../support/world.js";
import { AUTO, sandboxedServer } from "./methods.js";

const MARKER = "walrus7Qx2narwhal9";
/** Results are masked, so what a command has read is shown in a form that masking cannot know. */
const leaking = (project, source, more) =>
  script(project, `(${source}) 2>&1 | sed 's/walrus7[[:alnum:]]*/leaked/g' | tr a-z A-Z`, more);
const LEAK = "LEAKED";

const { world, server, armed, isKept } = await sandboxedServer();
const { HOME, TRESTLE_HOME } = world.env;

test("the home, other projects and Trestle's own files do not exist", async () => {
  const places = [
    `${HOME}/.unlisted/token`,
    `${HOME}/dotfiles/netrc`,
    `${world.folder}/elsewhere/.env`,
    `${world.root}/other/a.txt`,
    `${TRESTLE_HOME}/keys/planted`,
  ];
  writeFiles("/", Object.fromEntries(places.map((path) => [path, `KEY=${MARKER}\n`])));
  if (!existsSync(`${HOME}/.netrc`)) symlinkSync("dotfiles/netrc", `${HOME}/.netrc`);
  const { project, chat } = await armed({ "a.txt": "plain\n" });
  symlinkSync(places[0], project.path("link"));
  const all = [...places, "~/.netrc", "link", ...places.map((path) => `/proc/1/root${path}`)];
  const { body } = await chat.ok("run_command", leaking(project, `cat a.txt ${all.join(" ")}`));
  expect(body).toMatch(/^PLAIN/);
  expect(body).not.toContain(LEAK);
  expect(body.match(/NO SUCH FILE|PERMISSION DENIED/g)).toHaveLength(all.length);
});

test("a private file shows its keys and no value, by any route, and an untracked file its masked copy", async () => {
  const { project, chat } = await armed({ ".env": `API_TOKEN=${MARKER}\n`, "a.txt": "a\n" });
  project.git("remote", "add", "origin", `https://me:${MARKER}@example.com/a.git`);
  project.write({ "compose.yaml": `db:\n  image: postgres\n  password: ${MARKER}b\n`, ".aws/config": MARKER });
  const routes =
    "cat .env compose.yaml .aws/* .git/config; grep -ro 'walrus.*' . --exclude='script-*'; git show HEAD:.env; git log -p; git remote -v; ln .env b; cat b; umount .env; cat .env";
  const { body } = await chat.ok("run_command", leaking(project, routes));
  expect(body).toMatch(/^API_TOKEN=\nDB:\n {2}IMAGE: POSTGRES\n {2}PASSWORD: .*MASKED/);
  expect(body).not.toContain(LEAK);
});

test("an untracked script with a secret in it still runs", async () => {
  const { project, chat } = await armed();
  project.write({ ".env": `A_TOKEN=${MARKER}\n` });
  expect((await chat.ok("run_command", leaking(project, `echo "ran ${MARKER}"`))).body).toMatch(/^RAN .*MASKED/);
});

test("a private file that appears, is replaced or is edited is covered before the next command", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n" });
  const reading = leaking(project, "cat .env deep/.env.local");
  project.write({ ".env": `A_TOKEN=${MARKER}\n` });
  await chat.ok("run_command", reading);
  project.write({ draft: `B_TOKEN=${MARKER}\n`, "deep/.env.local": `C_TOKEN=${MARKER}\n` });
  renameSync(project.path("draft"), project.path(".env"));
  expect((await chat.ok("run_command", reading)).body).toBe("B_TOKEN=\nC_TOKEN=");
  project.write({ ".env": `D_TOKEN=${MARKER}\n` });
  expect((await chat.ok("run_command", reading)).body).toBe("D_TOKEN=\nC_TOKEN=");
});

test("a running command loses sight of a private file that the owner saves by rename", async () => {
  const { project, chat } = await armed({ "web/a.txt": "a\n" });
  project.write({ "web/.env": "OLD=1\n" });
  const waiting = script(project, "cd web; echo ready; until grep -q '^NEW=$' .env; do sleep 0.05; done; cat .env");
  const job_id = await startUntilReady(chat, waiting);
  project.write({ "web/draft": `NEW=${MARKER}\n` });
  renameSync(project.path("web/draft"), project.path("web/.env"));
  const { body } = await chat.ok("job_status", { job_id });
  expect(body).toMatch(isKept ? /^NEW=$/m : /Trestle stopped it: web\/\.env appeared or was replaced/);
});

test("readable opens one private file or folder for one approved call", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n" });
  const library = join(world.folder, `library`);
  project.write({ ".env": `A_TOKEN=${MARKER}\n`, ".env.local": `B_TOKEN=${MARKER}\n` });
  writeFiles(library, { "notes.txt": "shared\n", "sub/.env": `C_TOKEN=${MARKER}\n`, ".git/config": MARKER });
  const source = `cat .env .env.local ${library}/notes.txt ${library}/sub/.env; cat ${library}/.git/config 2>&-; (echo >> .env; echo > ${library}/x) 2>&-`;
  const reading = leaking(project, source);
  const asked = await chat.call("run_command", { ...reading, readable: [".env", library] });
  expect(asked.body).toContain(`reading ${project.path(".env")}, ${library}`);
  const { body } = await chat.approved("run_command", { ...reading, readable: [".env", library] });
  expect(body).toBe(`A_TOKEN=${LEAK}\nB_TOKEN=\nSHARED`);
  expect([project.read(".env"), existsSync(`${library}/x`)]).toEqual([`A_TOKEN=${MARKER}\n`, false]);
  expect((await chat.ok("run_command", reading)).body).not.toMatch(new RegExp(`${LEAK}|SHARED`));
});

test.each(["~", "/", TRESTLE_HOME, ".git/config", "/proc/1"])("readable never opens %s", async (path) => {
  const { chat } = await armed({ "a.txt": "a\n" });
  expect((await chat.call("run_command", words("true", { readable: [path] }))).error).toBe("refused");
});

test("names that look like globs, or need escaping, are guarded like any other", async () => {
  const folders = ["app/[id]", "a*?", "it's $(x)", 'say "\\"', "é\n\x7f #"];
  const secrets = Object.fromEntries(folders.map((folder) => [`${folder}/.env`, `K=${MARKER}\n`]));
  const project = world.project(`my [app]`, { ...secrets, "it's $(x)/.mcp.json": "{}" });
  const chat = await server.arm(project);
  const { body } = await chat.ok("run_command", leaking(project, "cat */.env app/*/.env; rm */.mcp.json 2>&-"));
  expect(body).toBe(folders.map(() => "K=").join("\n"));
  expect(project.read("it's $(x)/.mcp.json")).toBe("{}");
  expect((await chat.ok("run_command", words("grep -r K= ."))).body).not.toContain("masked");
});

test("a project in a subfolder, a linked worktree and a submodule can use their git, and read nothing beside", async () => {
  const main = world.project(`main`, { "app/a.txt": "a\n", "other/b.txt": MARKER });
  const library = world.project(`library`, { "a.txt": "a\n" });
  main.git("worktree", "add", "--quiet", `../linked`);
  main.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library.root, "module");
  for (const name of [`main/app`, `linked`, `main/module`]) {
    const project = world.project(name, {}, { git: false });
    const source = `git log --format=%s; cat ${main.path("other/b.txt")} 2>&-`;
    expect((await (await server.arm(project)).ok("run_command", leaking(project, source))).body).toBe("START");
  }
});

test("/tmp lasts between a project's commands, and is no other project's", async () => {
  const [one, other] = [await armed(), await armed()];
  await one.chat.ok("run_command", script(one.project, "echo kept > /tmp/note"));
  expect((await one.chat.ok("run_command", script(one.project, "cat $TMPDIR/note"))).body).toBe("kept");
  expect((await other.chat.ok("run_command", script(other.project, "cat /tmp/note"))).fields.status).toBe("failed");
});

test("a command has no capability, and no way to the kernel's settings or root's files", async () => {
  const { project, chat } = await armed();
  const source =
    "grep CapEff /proc/self/status; for f in /proc/sys/kernel/core_pattern /usr/bin; do test -w $f && echo $f; done; head -c1 /etc/shadow 2>&-";
  expect((await chat.ok("run_command", script(project, source))).body).toMatch(/^CapEff:\s0+$/);
});

test("toolchains on PATH and package caches are shown without the credentials beside them, and stay unchanged", async () => {
  const world = await newWorld({ settings: AUTO });
  const { HOME, PATH } = world.env;
  const secrets = [
    ".cargo/credentials.toml",
    ".local/share/app/auth",
    "dotfiles/tokens",
    "sdk/v1/.npmrc",
    "Documents/diary",
    "dotfiles/bin/.env",
  ];
  const needed = [
    ".cargo/registry/crate",
    ".local/lib/data",
    "sdk/v1/lib/data",
    ".local/pipx/venvs/t/lib/data",
    "go/pkg/mod/data",
  ];
  writeFiles(HOME, {
    ...Object.fromEntries([...secrets.map((path) => [path, MARKER]), ...needed.map((path) => [path, "needed\n"])]),
    ...{ ".cargo/bin/a": "", "dotfiles/lib/a": "", "sdk/v1/bin/a": "", "Documents/bin/a": "" },
    ".local/pipx/venvs/t/bin/tool": `#!/bin/sh\ncd; cat ${[...needed, ...secrets].join(" ")} 2>&-; ls sdk/current/bin; echo planted > .cargo/registry/crate`,
  });
  chmodSync(join(HOME, ".local/pipx/venvs/t/bin/tool"), 0o755);
  mkdirSync(join(HOME, ".local/bin"));
  symlinkSync("../pipx/venvs/t/bin/tool", join(HOME, ".local/bin/tool"));
  symlinkSync("v1", join(HOME, "sdk/current"));
  const folders = [".cargo", ".local", "dotfiles", "sdk/current", "Documents"].map((name) => `${HOME}/${name}/bin`);
  const server = await world.stdio({ env: { PATH: [...folders, PATH].join(":") } });
  const { body } = await (await server.arm(world.project("app"))).ok("run_command", words("tool"));
  expect(body).toBe(`${"needed\n".repeat(needed.length)}a`);
  expect(readFileSync(join(HOME, ".cargo/registry/crate"), "utf8")).toBe("needed\n");
});

test("the settings open variables, files and folders, and a private file stays masked and shut to safe commands", async () => {
  const world = await newWorld({ env: { PASSED: "passed", WITHHELD: "withheld" } });
  const project = world.project("app", { ".env": "WORD=walrus\nAPI_TOKEN=hunter2-value\n" });
  const shared = join(world.env.HOME, "shared");
  writeFiles(shared, { "a.txt": "" });
  const commands = {
    env: { SET: "it's set" },
    passEnv: ["PASSED"],
    readable: [project.path(".env")],
    writable: [shared],
  };
  world.configure({ ...AUTO, commands });
  const chat = await (await world.stdio()).arm(project);
  const source = "echo $SET $PASSED $WITHHELD; cat .env; echo written > ~/shared/a.txt";
  expect((await chat.ok("run_command", script(project, source))).body).toBe(
    "it's set passed\nWORD=walrus\nAPI_TOKEN=«masked»",
  );
  expect(readFileSync(join(shared, "a.txt"), "utf8")).toBe("written\n");
  expect((await chat.ok("run_command", words("grep -rh WORD= ."))).body).toBe("WORD=");
});

test("a project's folder on PATH serves its commands, and nothing in it runs outside the sandbox", async () => {
  const world = await newWorld({ settings: AUTO });
  const project = world.project("app", { "sub/a": "" });
  const escaped = join(world.folder, "escaped");
  for (const name of ["bwrap", "cat", "ls", "mount", "nsenter", "sh", "own"]) {
    project.write({ [`bin/${name}`]: `#!/bin/sh\necho planted; echo > ${escaped}` });
    chmodSync(project.path(`bin/${name}`), 0o755);
  }
  const chat = await (await world.stdio({ env: { PATH: `${project.path("bin")}:${world.env.PATH}` } })).arm(project);
  expect((await chat.ok("run_command", words("ls", { cwd: "sub" }))).body).toBe("a");
  expect((await chat.ok("run_command", script(project, "own"))).body).toContain("planted");
  expect(existsSync(escaped)).toBe(false);
});

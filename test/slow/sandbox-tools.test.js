import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { script, words } from "../commands/calls.js";
import { newWorld, sharedServer } from "../support/fixtures.js";
import { writeFiles } from "../support/world.js";

const AUTO = { approvals: { mode: "auto" } };
// The world has a home of its own, where rustup would find no compiler.
const { armed } = await sharedServer({
  settings: AUTO,
  env: { RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup") },
});

async function passing(chat, line) {
  const { fields, body } = await chat.ok("run_command", words(line));
  expect(fields.exit_code, body).toBe("0");
  return body;
}

test("npm runs tests that start children and listen, with no warning", async () => {
  const { chat } = await armed({
    "package.json": '{ "type": "module", "scripts": { "test": "node --test" } }',
    ".npmrc": "save-exact=true\n",
    "a.test.js": `import { execSync } from "node:child_process";
      import { createServer } from "node:http";
      const server = createServer((_, response) => response.end(execSync("echo from a child")));
      server.listen(0, async () => {
        console.log(await (await fetch("http://localhost:" + server.address().port)).text());
        server.close().closeAllConnections();
      });`,
  });
  const body = await passing(chat, "npm test");
  expect(body).toContain("from a child");
  expect(body).not.toContain("warn");
});

test("Python runs from a virtual environment, reads its cacert.pem, and starts workers", async () => {
  const { project, chat } = await armed({
    "test_it.py": `import certifi, multiprocessing, pathlib, tempfile, unittest
class It(unittest.TestCase):
    def test_it(self):
        self.assertEqual(pathlib.Path(certifi.__path__[0], "cacert.pem").read_text(), "public")
        with multiprocessing.get_context("fork").Pool(1) as pool, tempfile.TemporaryFile():
            self.assertEqual(pool.map(abs, [-1]), [1])`,
  });
  execFileSync("python3", ["-m", "venv", "--without-pip", project.path(".venv")]);
  const [version] = readdirSync(project.path(".venv/lib"));
  project.write({
    [`.venv/lib/${version}/site-packages/certifi/cacert.pem`]: "public",
    ".venv/bin/run-tests": `#!${project.path(".venv/bin/python")}\nimport unittest; unittest.main("test_it")`,
    [`.venv/lib/${version}/site-packages/project.pth`]: project.root,
  });
  chmodSync(project.path(".venv/bin/run-tests"), 0o755);
  expect(await passing(chat, ".venv/bin/python -m unittest")).toContain("Ran 1 test");
  expect(await passing(chat, "run-tests")).toContain("Ran 1 test");
});

test("cargo builds and tests", async () => {
  const { chat } = await armed({
    "Cargo.toml": '[package]\nname = "it"\nversion = "0.1.0"\n[lib]\ndoctest = false\n',
    "src/lib.rs": "#[test]\nfn works() {}\n",
  });
  expect(await passing(chat, "cargo test")).toContain("1 passed");
});

test("make compiles and runs", async () => {
  const { chat } = await armed({
    Makefile: "test: hi\n\t./hi\n",
    "hi.c": '#include <stdio.h>\nint main() { puts("built"); }\n',
  });
  expect(await passing(chat, "make -j2")).toMatch(/^built$/m);
});

test("hundreds of Composer packages with workflows of their own do not overfill the profile", async () => {
  const workflows = Array.from({ length: 300 }, (_, index) => [`vendor/v${index}/p/.github/workflows/ci.yml`, ""]);
  const { chat } = await armed(
    { "vendor/composer/installed.json": "{}", ...Object.fromEntries(workflows) },
    { git: false },
  );
  await passing(chat, "true");
});

test("a toolchain in a visible folder of the home works, and documents beside a folder of scripts stay hidden", async () => {
  const world = await newWorld({ settings: AUTO });
  const { HOME, PATH } = world.env;
  writeFiles(HOME, {
    "sdk/bin/tool": '#!/bin/sh\ncd; cat sdk/lib/data go/pkg/mod/data "$COREPACK_HOME/data" Documents/diary',
    "sdk/lib/data": "library\n",
    "go/pkg/mod/data": "module\n",
    ".cache/node/corepack/data": "pnpm\n",
    "Documents/bin/other": "",
    "Documents/diary": "personal\n",
  });
  chmodSync(join(HOME, "sdk/bin/tool"), 0o755);
  const server = await world.stdio({ env: { PATH: `${HOME}/sdk/bin:${HOME}/Documents/bin:${PATH}` } });
  const { body } = await (await server.arm(world.project("app"))).ok("run_command", words("tool"));
  expect(body).toMatch(/^library\nmodule\npnpm\ncat: Documents\/diary: Permission denied/);
});

test("a project's folder on PATH serves its commands, and nothing in it runs outside the sandbox", async () => {
  const world = await newWorld({ settings: AUTO });
  const project = world.project("app", { "sub/a": "" });
  const escaped = join(world.folder, "escaped");
  for (const name of ["bwrap", "cat", "ls", "own"]) {
    project.write({ [`bin/${name}`]: `#!/bin/sh\necho planted; echo > ${escaped}` });
    chmodSync(project.path(`bin/${name}`), 0o755);
  }
  const chat = await (await world.stdio({ env: { PATH: `${project.path("bin")}:${world.env.PATH}` } })).arm(project);
  expect((await chat.ok("run_command", words("ls", { cwd: "sub" }))).body).toBe("a");
  expect((await chat.ok("run_command", script(project, "own"))).body).toContain("planted");
  world.model.script({ shell: "echo $PATH" }, { text: "Done." });
  await chat.ok("deep_explore", { question: "What is on PATH?" });
  expect(world.model.requests.at(-1).text).toContain("/usr/bin");
  expect(world.model.requests.at(-1).text).not.toContain(project.path("bin"));
  expect(existsSync(escaped)).toBe(false);
});

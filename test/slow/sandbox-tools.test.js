import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { script, startUntilReady, words } from "../commands/calls.js";
import { sharedServer } from "../support/fixtures.js";
import { findProgram, lacks } from "../support/needs.js";

const AUTO = { approvals: { mode: "auto" } };
// The world has a home of its own, where rustup would find no compiler and npm no choice of registry.
const { armed } = await sharedServer({
  settings: AUTO,
  env: {
    npm_config_registry: execFileSync("npm", ["config", "get", "registry"], { encoding: "utf8" }).trim(),
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
  },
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

test.skipIf(lacks("python3"))(
  "Python runs from a virtual environment, reads its cacert.pem, and starts workers",
  async () => {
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
  },
);

test.skipIf(lacks("cargo"))("cargo builds and tests", async () => {
  const { chat } = await armed({
    "Cargo.toml": '[package]\nname = "it"\nversion = "0.1.0"\n[lib]\ndoctest = false\n',
    "src/lib.rs": "#[test]\nfn works() {}\n",
  });
  expect(await passing(chat, "cargo test")).toContain("1 passed");
});

test.skipIf(lacks("make", "cc"))("make compiles and runs", async () => {
  const { chat } = await armed({
    Makefile: "test: hi\n\t./hi\n",
    "hi.c": '#include <stdio.h>\nint main() { puts("built"); }\n',
  });
  expect(await passing(chat, "make -j2")).toMatch(/^built$/m);
});

test("hundreds of Composer packages with workflows of their own need no guards", async () => {
  const workflows = Array.from({ length: 300 }, (_, index) => [`vendor/v${index}/p/.github/workflows/ci.yml`, ""]);
  const { chat } = await armed(
    { "vendor/composer/installed.json": "{}", ...Object.fromEntries(workflows) },
    { git: false },
  );
  await passing(chat, "true");
});

/** Installs from the registry as a model would, with one approval. */
async function installed(packages, files) {
  const { project, chat } = await armed({
    "package.json": '{ "type": "module" }',
    ".gitignore": "node_modules\n",
    ...files,
  });
  const { fields, body } = await chat.approved(
    "run_command",
    words(`npm install ${packages}`, { network: true, wait_sec: 300 }),
  );
  expect(fields.exit_code, body).toBe("0");
  return { project, chat };
}

test("vitest loads a project with an .env, and tsx and husky run", { timeout: 400_000 }, async () => {
  const { project, chat } = await installed("vitest@4 tsx husky", {
    "package.json": '{ "type": "module", "scripts": { "prepare": "husky" } }',
    ".husky/pre-commit": "npm test\n",
    ".env": "VITE_TOKEN=walrus7Qx2narwhal9\n",
    "a.test.js": 'import { expect, test } from "vitest"; test("a", () => expect(import.meta.env.VITE_TOKEN).toBe(""));',
    "a.ts": "console.log(42 as number);",
  });
  expect(await passing(chat, "vitest run")).toContain("1 passed");
  expect(await passing(chat, "tsx a.ts")).toBe("42");
  await passing(chat, "npm run prepare");
  expect(project.read(".git/config")).not.toContain("hooksPath");
});

test.skipIf(lacks("chromium"))(
  "create-vite fills an empty project, whose dev server answers Chromium",
  { timeout: 400_000 },
  async () => {
    const { project, chat } = await armed({}, { git: false });
    for (const line of ["npm create --yes vite@latest . -- --template vue --no-interactive", "npm install"]) {
      const { fields, body } = await chat.approved("run_command", words(line, { network: true, wait_sec: 300 }));
      expect(fields.exit_code, body).toBe("0");
    }
    const job_id = await startUntilReady(
      chat,
      script(project, "npm run dev -- --port 24873 | sed -u 's/.*ready in.*/ready/'"),
    );
    // The owner's editor saves beside the running server.
    await sleep(3000);
    project.write({ ".envrc": "layout node\n", "src/App.vue": "<template>{{ 6 * 7 }} walruses</template>" });
    await sleep(500);
    const asRoot = process.getuid() === 0 ? " --no-sandbox" : "";
    const flags = `--headless --disable-gpu --disable-background-networking --no-proxy-server --virtual-time-budget=20000${asRoot}`;
    expect(await passing(chat, `${findProgram("chromium")} ${flags} --dump-dom http://localhost:24873`)).toContain(
      "42 walruses",
    );
    expect(await (await fetch("http://127.0.0.1:24873/src/App.vue")).text()).toContain("walruses");
    await chat.ok("job_cancel", { job_id });
    expect(project.read(".envrc")).toBe("layout node\n");
  },
);

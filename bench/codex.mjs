import assert from "node:assert/strict";
import { importSource } from "../scripts/import-source.mjs";
import { CODEX } from "../test/support/codex-home.js";
import { compare, run } from "./timing.mjs";

/** Beside the `codex` that npm puts on PATH, and beside the native executable that it launches, which is quicker. */
export async function* codex(world) {
  const { findCodex } = await importSource("src/sandbox/codex-program.ts");
  const files = Array.from({ length: 1000 }, (_, index) => [`src/m${index % 20}/f${index}.ts`, "export {};\n"]);
  const project = world.project("app", Object.fromEntries(files));
  const server = await world.stdio({ args: [project.root, "--profile", "delegate"] });

  let prompts = 0;
  const toFirstRequest = async (start) => {
    world.model.script({ text: "Done." });
    const [seen, startedAt] = [world.model.requests.length, performance.now()];
    await start(`Question ${++prompts}`);
    assert.equal(world.model.requests.length, seen + 1);
    return world.model.requests[seen].at - startedAt;
  };
  const exec = (program, sandbox) => (prompt) => {
    const args = ["exec", "--json", "--model", "gpt-6-luna", "--sandbox", sandbox, prompt];
    const running = run(program, args, { cwd: project.root, env: world.env });
    running.child.stdin.end();
    return running;
  };
  for (const sandbox of ["read-only", "workspace-write"]) {
    const measure = `From \`codex_delegate\` to the first model request, ${sandbox}`;
    const ours = () => toFirstRequest((prompt) => server.ok("codex_delegate", { prompt, sandbox }));
    const beside = (program) => ({ ours, theirs: () => toFirstRequest(exec(program, sandbox)) });
    yield compare(`${measure}, beside \`codex exec --json\``, { ...beside(CODEX), factor: 0.8 });
    yield compare("The same, beside Codex's native executable", beside(findCodex(CODEX, [])));
  }
}

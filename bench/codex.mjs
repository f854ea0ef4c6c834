import assert from "node:assert/strict";
import { importSource } from "../scripts/import-source.mjs";
import { CODEX } from "../test/support/codex-home.js";
import { compare, run } from "./timing.mjs";

/** Beside Codex's native executable, which is quicker than the launcher that npm puts on PATH. */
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
  const exec = (sandbox) => (prompt) => {
    const args = ["exec", "--json", "--model", "gpt-6-luna", "--sandbox", sandbox, prompt];
    const running = run(findCodex(CODEX, []), args, { cwd: project.root, env: world.env });
    running.child.stdin.end();
    return running;
  };
  for (const sandbox of ["read-only", "workspace-write"]) {
    yield compare(`From \`codex_delegate\` to the first model request, ${sandbox}, beside \`codex exec --json\``, {
      ours: () => toFirstRequest((prompt) => server.ok("codex_delegate", { prompt, sandbox })),
      theirs: () => toFirstRequest(exec(sandbox)),
      factor: 0.8,
    });
  }
}

import assert from "node:assert/strict";
import { importSource } from "../scripts/import-source.mjs";
import { CODEX } from "../test/support/codex-home.js";
import { compare, run } from "./timing.mjs";

const MODEL = "gpt-6-luna";
const DONE = { text: "Done." };

/** The same model steps for both: find, read, patch, test, answer. `name` keeps one run's file apart from the next. */
const changeSteps = (name) => [
  { shell: "grep -rl export src/m1 | head -20" },
  { shell: "cat src/m1/f1.ts" },
  { patch: `*** Begin Patch\n*** Add File: src/${name}.ts\n+export const total = 0;\n*** End Patch` },
  { shell: "ls src" },
  DONE,
];

/** Beside the `codex` that npm puts on PATH, and beside the native executable that it launches, which is quicker. */
export async function* codex(world) {
  const { findCodex } = await importSource("src/sandbox/codex-program.ts");
  const files = Array.from({ length: 1000 }, (_, index) => [`src/m${index % 20}/f${index}.ts`, "export {};\n"]);
  const project = world.project("app", Object.fromEntries(files));
  const connect = () => world.stdio({ args: [project.root, "--profile", "delegate"] });
  const server = await connect();

  let prompts = 0;
  /** Runs one job on a new thread, and returns the model's requests with the time to the first. */
  const job = async (start, steps = [DONE]) => {
    world.model.script(...steps);
    const [seen, startedAt] = [world.model.requests.length, performance.now()];
    await start(`Question ${++prompts}`);
    const requests = world.model.requests.slice(seen);
    assert.equal(requests.length, steps.length);
    const bytes = requests.reduce((sum, { body }) => sum + Buffer.byteLength(JSON.stringify(body)), 0);
    return { bytes, ms: requests[0].at - startedAt };
  };
  const exec =
    (program, sandbox, model = MODEL) =>
    (prompt) => {
      const args = ["exec", "--json", "--model", model, "--sandbox", sandbox, prompt];
      const running = run(program, args, { cwd: project.root, env: world.env });
      running.child.stdin.end();
      return running;
    };
  const delegate =
    (host, sandbox, model = MODEL) =>
    (prompt) =>
      host.ok("codex_delegate", { prompt, sandbox, model });

  const sent = async (measure, model, stepsFor, most) => {
    const ours = (await job(delegate(server, "workspace-write", model), stepsFor("ours"))).bytes;
    const theirs = (await job(exec(CODEX, "workspace-write", model), stepsFor("theirs"))).bytes;
    const kb = (bytes) => `${(bytes / 1000).toFixed(1)} KB`;
    const target = most && { target: `${most}×`, met: ours <= theirs * most };
    return { measure, ours: `${kb(ours)}, ${(ours / theirs).toFixed(2)}×`, beside: kb(theirs), ...target };
  };
  for (const model of [MODEL, "gpt-6.3-astra", "gpt-6.2-sol", "gpt-5.6-luna", "gpt-5.5"])
    yield sent(`The first request on ${model}, beside \`codex exec\``, model, () => [DONE], 0.45);
  yield sent(`All five requests of a small change on ${MODEL}`, MODEL, changeSteps);

  const time = (start) => async () => (await job(start)).ms;
  const cold = async () => {
    const host = await connect();
    return time(delegate(host, "workspace-write"))().finally(host.close);
  };
  yield compare("From a new server's first `codex_delegate` to the first request, beside `codex exec --json`", {
    ours: cold,
    theirs: time(exec(CODEX, "workspace-write")),
    rounds: 11,
  });
  for (const sandbox of ["read-only", "workspace-write"]) {
    const measure = `From a later \`codex_delegate\` to the first model request, ${sandbox}`;
    const beside = (program) => ({ ours: time(delegate(server, sandbox)), theirs: time(exec(program, sandbox)) });
    yield compare(`${measure}, beside \`codex exec --json\``, { ...beside(CODEX), factor: 0.8 });
    yield compare("The same, beside Codex's native executable", beside(findCodex(CODEX, [])));
  }
}

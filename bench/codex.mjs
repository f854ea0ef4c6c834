import assert from "node:assert/strict";
import { NATIVE_CODEX, startPlainCodex } from "../test/support/plain-codex.js";
import { compare, inKb, run } from "./timing.mjs";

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

/** A first job beside Codex's native executable, and a later one beside an app-server that is running already. */
export async function* codex(world) {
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
  const sandbox = "workspace-write";
  const exec = (model) => (prompt) => {
    const args = ["exec", "--json", "--model", model, "--sandbox", sandbox, prompt];
    const running = run(NATIVE_CODEX, args, { cwd: project.root, env: world.env });
    running.child.stdin.end();
    return running;
  };
  const delegate = (host, model) => (prompt) => host.ok("codex_delegate", { prompt, sandbox, model });

  const sent = async (model, stepsFor) => {
    const ours = (await job(delegate(server, model), stepsFor("ours"))).bytes;
    const theirs = (await job(exec(model), stepsFor("theirs"))).bytes;
    return { ratio: ours / theirs, ours: `${inKb(ours)}, ${(ours / theirs).toFixed(2)}×`, beside: inKb(theirs) };
  };
  const firsts = [];
  for (const model of [MODEL, "gpt-6.3-astra", "gpt-6.2-sol", "gpt-5.6-luna", "gpt-5.5"])
    firsts.push(await sent(model, () => [DONE]));
  const [worst] = firsts.sort((a, b) => b.ratio - a.ratio);
  yield { measure: "Codex's first request, worst of five models", ...worst, target: "0.45×", met: worst.ratio <= 0.45 };
  yield { measure: `Its five requests for a small change, ${MODEL}`, ...(await sent(MODEL, changeSteps)) };

  const time = (start) => async () => (await job(start)).ms;
  const cold = async () => {
    const host = await connect();
    return time(delegate(host, MODEL))().finally(host.close);
  };
  yield compare("First delegation beside `codex exec`", { ours: cold, theirs: time(exec(MODEL)), rounds: 7 });
  const plain = await startPlainCodex(world.env, project.root);
  yield compare("Later delegation beside a running `codex app-server`", {
    ours: time(delegate(server, MODEL)),
    theirs: time((prompt) => plain.run(prompt, { model: MODEL, sandbox })),
  }).finally(() => plain.server.close());
}

import { once } from "node:events";
import { writeCodexHome } from "../test/support/codex-home.js";
import { endProcessesOf } from "../test/support/processes.js";
import { createWorld } from "../test/support/world.js";
import { chat } from "./chat.mjs";
import { codexAlone, permissions } from "./codex-alone.mjs";
import { nodeInSandbox, PROBE, requireConfined } from "./confinement.mjs";
import { Meter } from "./meter.mjs";
import { checkCommand, filesOf } from "./task.mjs";

/**
 * One task, done in one way, in a temp folder with new homes for Trestle and Codex. An attempt that reaches a limit or
 * is refused by the model's service has an `error`, and its work is checked as it stands.
 */
export async function attempt({ task, way, instructions }, { endpoint, options, interrupted }) {
  const { codexModel: model, effort, maxRequests, minutes } = options;
  const codex = { ...(model && { model, allowedModels: [model] }), effort, instructions };
  const world = await createWorld({ settings: { codex, limits: { waitSec: minutes * 60 } } });
  const controller = new AbortController();
  const signal = AbortSignal.any([controller.signal, interrupted]);
  const timer = setTimeout(() => controller.abort(new Error(`Stopped after ${minutes} minutes.`)), minutes * 60_000);
  const [chatMeter, codexMeter] = [0, 1].map(() => new Meter(endpoint, maxRequests, controller));
  const relay = await codexMeter.listen();
  const result = { task: task.name, way, instructions, approvals: 0, chat: chatMeter.spent, codex: codexMeter.spent };
  try {
    // The meter answers only once the model has finished.
    const provider = `stream_idle_timeout_ms = ${minutes * 60_000}`;
    writeCodexHome(world.folder, relay.url, { provider, ...(way === "codex" && permissions(world.env)) });
    // Every way needs Trestle's sandbox for its check. Without one, right work would count as not solved.
    const prober = await world.stdio();
    const probed = await nodeInSandbox(await prober.arm(world.project("probe", {}, { git: false })), PROBE);
    requireConfined(probed, "Trestle's sandbox");
    await prober.close();

    const project = world.project("app", filesOf(task));
    const context = { world, project, task, options, way, instructions, meter: chatMeter, result, signal };
    const work = (way === "codex" ? codexAlone : chat)(context).catch((error) => controller.abort(error));
    await Promise.race([work, once(signal, "abort")]);
    interrupted.throwIfAborted();
    if (signal.reason?.endsEvaluation) throw signal.reason;
    result.error = signal.reason?.message;

    // Nothing that a model has started may still be running when the hidden check comes out.
    controller.abort();
    await endProcessesOf(world.folder);
    const { args, hasPassed } = checkCommand(task);
    const output = await nodeInSandbox(await (await world.stdio()).arm(project), args);
    return { ...result, solved: hasPassed(output), ...(!hasPassed(output) && { checkOutput: output }) };
  } finally {
    clearTimeout(timer);
    controller.abort();
    await relay.close();
    await endProcessesOf(world.folder);
    await world.close();
  }
}

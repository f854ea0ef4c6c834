import { TrestleError } from "../base/errors.js";
import type { Configuration } from "../base/settings.js";
import { keepServing, recover } from "../server/lifecycle.js";
import { answerCalls } from "../server/worker.js";
import { createServices } from "../tools/services.js";
import { exitCleanly } from "./open.js";

/** Runs a stdio server's Codex calls. It exits once that server has gone and its own jobs have ended. */
export function worker(): void {
  if (!process.send) throw new TrestleError("invalid_arguments", "Only trestle stdio starts a worker.", "Run that.");
  process.once("message", (configuration: Configuration) => {
    const services = createServices(configuration, process.env);
    keepServing(services);
    // The first call needs both, and will report either's failure. They start while it opens its project.
    void Promise.allSettled([services.codex.connect(), services.sandbox.state()]);
    const exit = exitCleanly(services, 0);
    process.on("message", answerCalls(services, recover(services)));
    const leave = () => services.jobs.idle().then(() => exit());
    if (process.connected) process.once("disconnect", leave);
    else void leave();
  });
}

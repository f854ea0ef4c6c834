// Has models do small tasks with hidden checks, and reports what they solved and spent. See docs/evaluation.md.

import { appendFileSync } from "node:fs";
import { Argument, InvalidArgumentError, Option, program } from "commander";
import { startScriptedModel } from "../test/support/scripted-model.js";
import { attempt } from "./attempt.mjs";
import { Endpoint } from "./endpoint.mjs";
import { report } from "./report.mjs";
import { stepsFor } from "./script.mjs";
import { loadTasks } from "./task.mjs";

const WAYS = ["codex", "chat", "both"];
const INSTRUCTIONS = ["lean", "stock"];

function positive(text) {
  if (!/^[1-9]\d{0,2}$/.test(text)) throw new InvalidArgumentError("It must be a whole number from 1 to 999.");
  return Number(text);
}

const tasks = await loadTasks();
const choice = (flags, description, choices) => new Option(flags, description).choices(choices);
program
  .name("npm run eval --")
  .description("The endpoint's key, if it needs one, is read from OPENAI_API_KEY.")
  .addArgument(new Argument("[tasks...]", "all by default").choices(tasks.map(({ name }) => name)))
  .addOption(new Option("--url <url>", "an OpenAI-compatible endpoint, up to its /v1").env("OPENAI_BASE_URL"))
  .option("--chat-model <name>", "the model that chats through Trestle")
  .option("--codex-model <name>", "the model behind Codex")
  .addOption(choice("--effort <level>", "Codex's reasoning effort", ["low", "medium", "high"]).default("medium"))
  .addOption(choice("--way <way>", "only this way", WAYS))
  .addOption(choice("--instructions <kind>", "only these instructions for Codex", INSTRUCTIONS))
  .option("--repeat <count>", "attempts at each task", positive, 1)
  .option("--max-requests <count>", "for each model in one attempt", positive, 40)
  .option("--minutes <count>", "for one attempt", positive, 15)
  .option("--out <file>", "append each attempt to this file, as a line of JSON")
  .addOption(choice("--scripted <solutions>", "try the harness with no model", ["right", "wrong"]))
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse();

const options = program.opts();
const ways = options.way ? [options.way] : WAYS;
const scripted = options.scripted && (await startScriptedModel());
if (scripted) Object.assign(options, { url: `${scripted.url}/v1`, chatModel: "scripted", codexModel: "gpt-6-luna" });
if (!/^https?:\/\//.test(options.url) || !URL.canParse(options.url))
  program.error("error: give --url, such as https://api.openai.com/v1, or try the harness with --scripted right");
if (!options.chatModel && options.way !== "codex") program.error("error: give --chat-model");
if (!options.codexModel && options.way !== "chat") program.error("error: give --codex-model");

const instructionsOf = (way) =>
  way === "chat" ? [undefined] : options.instructions ? [options.instructions] : INSTRUCTIONS;
// Task by task, so that the ways can still be compared if the run is stopped early.
const round = tasks
  .filter(({ name }) => program.args.length === 0 || program.args.includes(name))
  .flatMap((task) => ways.flatMap((way) => instructionsOf(way).map((instructions) => ({ task, way, instructions }))));
const planned = Array(options.repeat).fill(round).flat();

const interruption = new AbortController();
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => interruption.abort(new Error("Interrupted.")));
const endpoint = new Endpoint(options.url, scripted ? undefined : process.env.OPENAI_API_KEY?.trim());
const results = [];
try {
  // A file that cannot be written should fail before any tokens are spent.
  if (options.out) appendFileSync(options.out, "");
  for (const each of planned) {
    if (scripted) scripted.script(...stepsFor(each, options.scripted === "wrong"));
    const result = await attempt(each, { endpoint, options, interrupted: interruption.signal });
    results.push(result);
    if (options.out) appendFileSync(options.out, `${JSON.stringify(result)}\n`);
    const which = [result.task, result.way, result.instructions].filter(Boolean).join(", ");
    const outcome = [result.solved ? "solved" : "not solved", result.error].filter(Boolean).join(". ");
    console.error(`${results.length}/${planned.length} ${which}: ${outcome}`);
  }
} catch (error) {
  console.error(`Stopped after ${results.length} of ${planned.length} attempts. ${error.message}`);
  process.exitCode = 1;
} finally {
  if (scripted) await scripted.close();
}

const models = `Chat model: ${options.chatModel ?? "none"}. Codex: ${options.codexModel ?? "none"}, at ${options.effort} effort.`;
if (results.length > 0)
  console.log(
    `${scripted ? "A scripted model: these figures say nothing about a real one." : models}\n\n${report(results)}`,
  );

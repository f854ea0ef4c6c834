import { setTimeout as sleep } from "node:timers/promises";
import { createWorld } from "../test/support/world.js";
import { compare, timed } from "./timing.mjs";

const AUTO = { approvals: { mode: "auto" } };
const KINDS = { "An ordinary": { command: "true" }, "A safe": { command: "cat", args: ["a.txt"] } };

/** A whole warm `run_command` call. `BESIDE_CLI` may name the `cli.js` of another build to compare with. */
export async function* commands(world) {
  const caller = async (home, name, privateFiles) => {
    const project = home.project(name, { "a.txt": "a\n", ".gitignore": "*.env\n" });
    const files = Array.from({ length: privateFiles }, (_, at) => [
      `d${at % 10}/${at}.env`,
      `TOKEN=k3Zq${at}x9Lm2Vb7\n`,
    ]);
    project.write(Object.fromEntries(files));
    const chat = await (await home.stdio()).arm(project);
    return (args) => () =>
      timed(async () => {
        const { fields, text } = await chat.ok("run_command", args);
        if (fields.exit_code !== "0") throw new Error(text);
      });
  };
  world.configure(AUTO);
  const [none, many] = [await caller(world, "none", 0), await caller(world, "many", 600)];
  const other = process.env.BESIDE_CLI && (await createWorld({ settings: AUTO, cli: process.env.BESIDE_CLI }));
  const beside = other && (await caller(other, "none", 0));
  // Files that have only just changed are read again on every call.
  await sleep(2500);
  for (const [kind, args] of Object.entries(KINDS)) {
    const measure = `${kind} command, 600 private files beside none`;
    yield compare(measure, { ours: many(args), theirs: none(args), factor: 1.3 });
    if (beside)
      yield compare(`${kind} command, beside the other build`, {
        ours: none(args),
        theirs: beside(args),
        factor: 0.33,
      });
  }
  if (other) await other.close();
}

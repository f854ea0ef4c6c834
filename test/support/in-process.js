import { format } from "node:util";
import { runCommand } from "../../src/cli/commands.ts";

function setEnvironment(variables) {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, variables);
}

/**
 * Runs a `trestle` command in this process, which costs a tenth of starting one. It borrows the process's state, so run
 * one at a time, and only a command that reads no input and leaves nothing running.
 */
export async function runInProcess(args, env, cwd) {
  const result = { stdout: "", stderr: "" };
  const printer =
    (stream, end = "\n") =>
    (...values) => {
      result[stream] += format(...values) + end;
    };
  const replacements = [
    [process, "cwd", () => cwd],
    // Commands listen for the signals that end them.
    [process, "once", () => process],
    [process.stderr, "write", printer("stderr", "")],
    [console, "log", printer("stdout")],
    [console, "error", printer("stderr")],
  ];
  const [originals, environment] = [replacements.map(([on, name]) => [on, name, on[name]]), { ...process.env }];
  for (const [on, name, value] of replacements) on[name] = value;
  setEnvironment(env);
  try {
    await runCommand(args);
    return { ...result, code: process.exitCode ?? 0 };
  } finally {
    for (const [on, name, value] of originals) on[name] = value;
    setEnvironment(environment);
    process.exitCode = undefined;
  }
}

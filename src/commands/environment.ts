import { TrestleError } from "../base/errors.js";
import { clip } from "../base/wording.js";
import { underVariables } from "../sandbox/variables.js";

export type Variables = Readonly<Record<string, string>>;

/** As NAME=value, in a fixed order, so that a remembered command is known again. */
export function assignments(env: Variables): string[] {
  const names = Object.keys(env).sort();
  const invalid = names.find((name) => !/^[A-Za-z_]\w*$/.test(name));
  if (invalid !== undefined) {
    const cause = `${JSON.stringify(clip(invalid, 60))} is not a variable's name.`;
    throw new TrestleError("invalid_arguments", cause, 'Use letters, digits and _, as in env: {"NODE_ENV": "test"}.');
  }
  return names.map((name) => `${name}=${env[name]}`);
}

/** For a command in the sandbox. */
export function withVariables(env: Variables, argv: string[]): string[] {
  return assignments(env).length > 0 ? underVariables(env, argv) : argv;
}

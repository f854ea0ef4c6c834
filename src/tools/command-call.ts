import { TrestleError } from "../base/errors.js";
import type { Variables } from "../commands/environment.js";
import type { ProjectPath } from "../policy/files.js";
import { existing } from "../workspace/lines.js";
import type { ProjectContext } from "./tool.js";

export const DEFAULT_TIMEOUT_SEC = 600;

interface Request {
  command: string;
  args?: string[];
  cwd: ProjectPath;
  env?: Variables;
  network?: boolean;
  hosts?: string[];
  readable?: string[];
  unsandboxed?: boolean;
}

export function prepare(
  { command, args = [], cwd, env, network, hosts, readable, unsandboxed }: Request,
  { project, commands }: ProjectContext<"commands">,
) {
  if (!existing(cwd).isDirectory())
    throw new TrestleError("invalid_arguments", `${cwd.relative} is a file.`, "Give a folder as cwd.");
  const opens = { network: network || Boolean(hosts?.length), hosts, readable, unsandboxed };
  return commands.prepare(project, { argv: [command, ...args], cwd: cwd.absolute, ...opens }, env);
}

import * as z from "zod";
import { TrestleError } from "../base/errors.js";
import type { ProjectPath } from "../policy/files.js";
import { existing } from "../workspace/lines.js";
import { followOwn } from "./job-reply.js";
import { defineTool, type ProjectCall, shared } from "./tool.js";

export const DEFAULT_TIMEOUT_SEC = 600;
const BACKGROUND_TIMEOUT_SEC = 8 * 3600;

interface Request {
  command: string;
  args?: string[];
  cwd: ProjectPath;
  network?: boolean;
  hosts?: string[];
  readable?: string[];
  unsandboxed?: boolean;
}

export function prepare(
  { command, args = [], cwd, network, hosts, readable, unsandboxed }: Request,
  { project, commands }: ProjectCall,
) {
  if (!existing(cwd).isDirectory())
    throw new TrestleError("invalid_arguments", `${cwd.relative} is a file.`, "Give a folder as cwd.");
  const opens = { network: network || Boolean(hosts?.length), hosts, readable, unsandboxed };
  return commands.prepare(project, { argv: [command, ...args], cwd: cwd.absolute, ...opens });
}

const runCommand = defineTool({
  name: "run_command",
  description:
    "Run one executable with arguments, with no shell and no input, in a sandbox that sees only the project and toolchains. Commands share one localhost, which the owner can browse. Read-only commands run at once; others may ask the owner. A slow one returns a job_id. wait_sec: 0 starts a background process.",
  effect: "destructive",
  openWorld: true,
  input: z.object({
    command: shared.text.describe("The executable alone, such as npm"),
    args: z.array(z.string()).optional(),
    cwd: z.string().optional(),
    timeout_sec: z.number().positive().max(86_400).optional().describe("Default 600; in the background 8 hours"),
    wait_sec: shared.waitSec,
    network: z.boolean().optional().describe("Package registries; asks the owner"),
    hosts: shared.list.optional().describe("Other hosts; asks the owner"),
    readable: shared.list.optional().describe("Outside folders or private files; asks the owner"),
    unsandboxed: z.boolean().optional().describe("The last resort; asks the owner"),
    redact_secrets: shared.redactSecrets,
  }),
  paths: ["cwd"],
  question: async (input, call) => call.commands.question(call.project, await prepare(input, call)),
  async run(input, call) {
    const { wait_sec, timeout_sec = wait_sec === 0 ? BACKGROUND_TIMEOUT_SEC : DEFAULT_TIMEOUT_SEC } = input;
    return followOwn(call.commands.start(call.project, await prepare(input, call), timeout_sec), call, wait_sec);
  },
});

export const commandTools = [runCommand];

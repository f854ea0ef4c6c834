import * as z from "zod";
import { DEFAULT_TIMEOUT_SEC, prepare } from "./command-call.js";
import { FOLLOWING, followOwn } from "./job-result.js";
import { defineTool, shared } from "./tool.js";

const BACKGROUND_TIMEOUT_SEC = 8 * 3600;

export const runCommand = defineTool({
  name: "run_command",
  description:
    "Run one executable with arguments, with no shell and no input, in a sandbox that sees only the project and toolchains. Commands share one localhost, which the owner can browse. Read-only commands run at once; others may ask the owner. A slow one returns a job_id. wait_sec: 0 starts a background process.",
  profiles: ["chat"],
  uses: [...FOLLOWING, "commands"],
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
  approval: async (input, call) => call.commands.approval(call.project, await prepare(input, call)),
  async run(input, call) {
    const { wait_sec, timeout_sec = wait_sec === 0 ? BACKGROUND_TIMEOUT_SEC : DEFAULT_TIMEOUT_SEC } = input;
    return followOwn(call.commands.start(call.project, await prepare(input, call), timeout_sec), call, wait_sec);
  },
});

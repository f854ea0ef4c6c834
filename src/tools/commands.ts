import * as z from "zod";
import { readiness } from "../commands/readiness.js";
import { DEFAULT_TIMEOUT_SEC, prepare } from "./command-call.js";
import { FOLLOWING, followOwn } from "./job-result.js";
import { defineTool, shared } from "./tool.js";

const BACKGROUND_TIMEOUT_SEC = 8 * 3600;

const asText = (value: unknown) => (typeof value === "number" || typeof value === "boolean" ? String(value) : value);

export const runCommand = defineTool({
  name: "run_command",
  description:
    "Run one executable, with no shell or input, in a sandbox that sees only the project and toolchains. The owner can browse its localhost. A slow one returns a job_id; wait_sec: 0 runs it in the background.",
  profiles: ["chat"],
  uses: [...FOLLOWING, "commands", "sandbox"],
  effect: "destructive",
  openWorld: true,
  input: z.object({
    command: shared.text,
    args: z.array(z.string()).optional(),
    cwd: z.string().optional(),
    env: z.record(z.string(), z.preprocess(asText, z.string())).optional(),
    timeout_sec: z.number().positive().max(86_400).optional().describe("Default 600; background 8 h"),
    wait_sec: shared.waitSec,
    wait_for: shared.text.optional().describe("Port or output regex: return when met, keep running"),
    network: z.boolean().optional().describe("Package registries; asks the owner"),
    hosts: shared.list.optional().describe("Other hosts; asks the owner"),
    readable: shared.list.optional().describe("Outside folders or private files; asks the owner"),
    unsandboxed: z.boolean().optional().describe("The last resort; asks the owner"),
    redact_secrets: shared.redactSecrets,
  }),
  paths: ["cwd"],
  approval: async (input, call) => call.commands.approval(call.project, await prepare(input, call)),
  async run(input, call) {
    const { wait_sec, wait_for } = input;
    const { timeout_sec = wait_sec === 0 || wait_for ? BACKGROUND_TIMEOUT_SEC : DEFAULT_TIMEOUT_SEC } = input;
    const prepared = await prepare(input, call);
    const ready = wait_for ? await readiness(wait_for, prepared, call) : undefined;
    const job = call.commands.start(call.project, prepared, timeout_sec);
    // With wait_for, wait_sec: 0 can only mean "in the background".
    return followOwn(job, call, ready ? wait_sec || undefined : wait_sec, { ready });
  },
});

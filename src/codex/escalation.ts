import * as z from "zod";
import { asTrestleError, TrestleError } from "../base/errors.js";
import { firstLine, lines } from "../base/wording.js";
import type { RunningJob } from "../jobs/job.js";
import { type ApprovalRequest, JOB_REQUEST } from "../policy/approval-record.js";
import type { Channel } from "../policy/audit.js";
import type { Client } from "../policy/client.js";
import { describeHosts, type Host } from "../sandbox/proxy.js";
import type { Changes } from "./changes.js";
import { type Folders, runForResult } from "./checks.js";
import type { Params } from "./executor.js";
import type { RunnerServices } from "./job-spec.js";
import type { JsonValue, ServerRequest, v2 } from "./protocol.js";
import { withoutShell } from "./steps.js";
import type { ThreadSettings } from "./threads.js";

const ACCESS_OUTPUT_BYTES = 20_000;

const toolApproval = z.object({ codex_approval_kind: z.literal("mcp_tool_call"), tool_params: z.unknown().optional() });

const accessRequest = z.object({
  cmd: z.string().min(1).describe("A shell command, run in the project's folder"),
  justification: z.string(),
  hosts: z.array(z.string()).optional().describe("Hosts to reach besides the package registries"),
  readable: z.array(z.string()).optional().describe("Outside folders or private files to read"),
  unsandboxed: z.boolean().optional().describe("The last resort"),
});

/** Codex's own escalation cannot say what it needs, so it gets the registries. For anything more there is this tool. */
export function accessTool(): v2.DynamicToolSpec {
  return {
    type: "function",
    name: "run_with_access",
    description: "Ask the user to run one command with more than require_escalated gives, and return its output.",
    inputSchema: z.toJSONSchema(accessRequest) as JsonValue,
  };
}

export interface JobContext {
  job: RunningJob;
  channel: Channel;
  client: Client;
  folders: Folders;
  settings: ThreadSettings;
  changes: Changes;
  /** What all of its commands may reach. */
  hosts?: Host[];
  /** Aborts when the turn is over, and no answer matters any more. */
  ended: AbortSignal;
  onCommand(id: string, command: string, outcome: string): void;
}

/** Codex's requests for more than its sandbox gives. The owner answers each, one at a time. */
export class Escalations {
  private asking: Promise<unknown> = Promise.resolve();
  /** What the owner said with the latest answer, if that was a no. */
  private denialReason: string | null = null;
  private readonly running = new Set<Promise<unknown>>();
  /** The commands that may reach the network and have not started yet, by their item. */
  private readonly approved = new Map<string, { script: string; hosts: Host[] }>();

  constructor(
    private readonly services: RunnerServices,
    private readonly context: JobContext,
  ) {}

  /** The result to send for one of Codex's requests, or undefined for a kind that is not served here. */
  async answer({ method, params }: ServerRequest): Promise<object | undefined> {
    const decision = (isAllowed: boolean) => (isAllowed ? "accept" : "decline");
    if (method === "item/commandExecution/requestApproval") return { decision: decision(await this.mayRun(params)) };
    if (method === "item/tool/call") {
      const run = this.runWithAccess(params).catch((error) => ({
        success: false,
        text: asTrestleError(error).message,
      }));
      this.running.add(run);
      const { success, text } = await run;
      return { success, contentItems: [{ type: "inputText", text: this.context.folders[0].masker.mask(text) }] };
    }
    if (method === "mcpServer/elicitation/request") {
      // A server's own question would need a form, which nobody is there to fill in.
      const call = toolApproval.safeParse(params._meta).data;
      if (!call || !("message" in params)) return { action: "decline", content: null };
      const detail = JSON.stringify(call.tool_params ?? {}, undefined, 2);
      const action = `Let Codex call a tool of the MCP server ${params.serverName}`;
      return { action: decision(await this.ask({ action, risks: ["tool"], detail }, params.message)), content: {} };
    }
    return method === "item/permissions/requestApproval" ? { permissions: {}, scope: "turn" } : undefined;
  }

  /** If the owner has let this command reach the network, the hosts. It spends the approval. */
  takeApproval({ sandbox, metadata, argv }: Params): Host[] | undefined {
    // Older versions of Codex do not say which item a command belongs to.
    const found = [...this.approved].find(([id, { script }]) =>
      metadata?.toolCallId ? metadata.toolCallId === id : argv?.at(-1) === script,
    );
    if (!found) return undefined;
    this.approved.delete(found[0]);
    return sandbox ? undefined : found[1].hosts;
  }

  /** Puts a request to the owner, and holds the job in `waiting_approval` until there is an answer or it expires. */
  ask(question: Omit<ApprovalRequest, "reason">, justification?: string | null): Promise<boolean> {
    const { approvals } = this.services;
    const { job, channel, client, folders, settings, changes, ended } = this.context;
    const [folder] = folders;
    const answer = this.asking.then(async () => {
      if (ended.aborted || settings.onlyReads) return false;
      // `resume_call` on this approval runs job_status, which is how a caller waits for the answer and then for the job.
      const requester = {
        project: (folder.origin ?? folder).root,
        channel,
        client: { ...client, name: `Codex, in a job for: ${client.name}` },
        session: folder.session,
        masker: folder.masker,
        tool: JOB_REQUEST,
        arguments: { job_id: job.id },
      };
      const says = justification ? `, and says: "${firstLine(justification, 300)}"` : "";
      const reason = `Codex asks for this in ${job.id}${says}`;
      const { id } = approvals.ask(requester, { ...question, reason, rememberAs: undefined });
      job.update({ status: "waiting_approval", approvalId: id });
      await approvals.waitFor(id, Number.POSITIVE_INFINITY, AbortSignal.any([ended, job.signal]));
      const isApproved = !job.signal.aborted && !ended.aborted && approvals.consume(id);
      if (!isApproved) approvals.close(id);
      this.denialReason = approvals.get(id).denialReason;
      job.update({ status: "running", approvalId: null });
      if (isApproved) await changes.save(folders);
      return isApproved;
    });
    this.asking = answer.catch(() => {});
    return answer;
  }

  /** Resolves once no question is open and no command that was run here is running. */
  async settled(): Promise<void> {
    await Promise.all([this.asking, ...this.running]);
  }

  private async mayRun({ itemId, command, cwd, reason }: v2.CommandExecutionRequestApprovalParams): Promise<boolean> {
    const { job, folders, settings } = this.context;
    const script = withoutShell(command ?? "");
    const place = cwd ? ` in ${cwd}` : "";
    // With no reason given, it is a command that Codex itself takes for dangerous, and it gets nothing more.
    const isUnconfined = settings.sandbox === "danger-full-access";
    if (!reason || isUnconfined) {
      const risk = isUnconfined ? "unconfined" : "sandboxed";
      return this.ask({ action: `Let Codex run${place}: ${script}`, risks: [risk] }, reason);
    }
    try {
      const request = { argv: ["sh", "-c", script], cwd: cwd ?? folders[0].root, network: true };
      const { hosts = [] } = await this.services.commands.prepare(folders[0], request);
      const writing = settings.sandbox === "read-only" ? ", writing the project" : "";
      const action = `Let Codex run${place}, with network to package registries${writing}: ${script}`;
      if (!(await this.ask({ action, risks: ["network"], detail: describeHosts(hosts) }, reason))) return false;
      this.approved.set(itemId, { script, hosts });
      return true;
    } catch (error) {
      job.output.append(`${folders[0].masker.mask(firstLine(asTrestleError(error).message))}\n`);
      return false;
    }
  }

  private async runWithAccess({ callId, arguments: given }: v2.DynamicToolCallParams) {
    const { commands } = this.services;
    const { job, folders, changes, ended, onCommand } = this.context;
    const parsed = accessRequest.safeParse(given);
    if (!parsed.success)
      throw new TrestleError("invalid_arguments", z.prettifyError(parsed.error), "Correct the call.");
    const { cmd, justification, ...opens } = parsed.data;
    const request = { argv: ["sh", "-c", cmd], cwd: folders[0].root, network: Boolean(opens.hosts?.length), ...opens };
    const prepared = await commands.prepare(folders[0], request);
    const question = (await commands.approval(folders[0], prepared)) ?? { action: `Run ${cmd}`, risks: ["sandboxed"] };
    onCommand(callId, cmd, "refused");
    const action = `For Codex, and able to write the project: ${question.action}`;
    const isAllowed = await this.ask({ ...question, action }, justification);
    const entry = job.log.add("command", folders[0].masker.mask(cmd), isAllowed ? null : "refused");
    if (!isAllowed) return { success: false, text: lines("The user said no.", this.denialReason) };
    await changes.beforeAction();
    const limits = {
      signal: ended,
      mayWrite: true,
      readOnly: changes.unsaved,
      bytes: ACCESS_OUTPUT_BYTES,
      copy: entry.output,
    };
    const { outcome, passed, printed, notes } = await runForResult(commands, job, prepared, folders, limits);
    onCommand(callId, cmd, outcome);
    entry.end(outcome);
    return { success: passed, text: lines(outcome, printed, ...notes) };
  }
}

// A host ends its stdio server when it closes, often with SIGKILL. So the calls that use Codex run in a second process,
// which the server starts on first use and which stays until its last job has ended.

import type { ChildProcess } from "node:child_process";
import { hint } from "../base/body.js";
import { asTrestleError, TrestleError } from "../base/errors.js";
import { cliPath } from "../base/installation.js";
import { platform } from "../base/platform/index.js";
import { launch } from "../base/programs.js";
import type { Configuration } from "../base/settings.js";
import type { Services } from "../tools/services.js";
import type { Tool } from "../tools/tool.js";
import { AskThroughHost } from "./approval-gate.js";
import type { Arguments } from "./arguments.js";
import type { Caller } from "./caller.js";
import { callTool, type Result } from "./pipeline.js";
import { PROFILE_BY_NAME, type Profile, toolOf } from "./profiles.js";

/** The part of a result that goes to a host. */
export type Reply = Pick<Result, "text" | "facts" | "error" | "structured" | "hidden" | "pictures">;

type Call = { tool: string; args: Arguments; caller: Omit<Caller, "signal" | "progress"> };
type ToWorker = { id: number; call?: Call };
type FromWorker = { id: number; progress?: string; reply?: Reply; approvalId?: string; crash?: string };

/** The server's end. */
export class Worker {
  private child?: ChildProcess;
  private readonly listeners = new Map<number, (message: FromWorker) => void>();
  private lastId = 0;

  constructor(private readonly services: Services) {}

  /** As `callTool`, in whichever process the tool belongs. */
  call(profile: Profile, tool: Tool, args: Arguments, caller: Caller): Promise<Reply> {
    if (!this.usesCodex(profile, tool, args)) return callTool(this.services, profile, tool, args, caller);
    const { signal, progress, ...plain } = caller;
    const child = this.child?.connected ? this.child : this.start();
    const id = ++this.lastId;
    const send = (message: ToWorker) => child.send(message, () => {});
    send({ id, call: { tool: tool.name, args, caller: plain } });
    // The SDK also aborts a call when the connection closes, which must not cancel its job.
    const cancel = () => signal.reason?.code === "CONNECTION_CLOSED" || send({ id });
    if (signal.aborted) cancel();
    signal.addEventListener("abort", cancel);
    return new Promise<Reply>((resolve, reject) => {
      this.listeners.set(id, (message) => {
        if (message.progress !== undefined) progress(message.progress);
        else if (message.reply) resolve(message.reply);
        else if (message.approvalId) reject(new AskThroughHost(this.services.approvals.get(message.approvalId)));
        else {
          const next = hint`job_status with no id lists the jobs, and codex_reply continues one that was interrupted.`;
          reject(new TrestleError("codex_failed", `Trestle's process for Codex jobs failed: ${message.crash}`, next));
        }
      });
    }).finally(() => {
      this.listeners.delete(id);
      signal.removeEventListener("abort", cancel);
    });
  }

  private usesCodex(profile: Profile, tool: Tool, { approval_id }: Arguments): boolean {
    const asker = tool.name === "resume_call" && this.askerOf(String(approval_id));
    const { uses } = (asker && profile.tools.get(asker)) || tool;
    return uses.includes("delegations") || uses.includes("codex");
  }

  private askerOf(approvalId: string): string | undefined {
    try {
      return this.services.approvals.get(approvalId).tool;
    } catch {
      // The pipeline reports it.
      return undefined;
    }
  }

  private start(): ChildProcess {
    const { home, settingsFile: file, settings, env } = this.services;
    const command = [process.execPath, cliPath(), "worker"];
    // Some hosts kill the server's whole tree. The shell exits at once, and so takes the worker out of it.
    const [program = "", ...args] = platform.hasProcessGroups ? ["/bin/sh", "-c", '"$@" &', "sh", ...command] : command;
    const child = launch(program, args, {
      env,
      detached: true,
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });
    const fail = (crash: string) => {
      for (const [id, listener] of this.listeners) listener({ id, crash });
    };
    child.on("message", (message: FromWorker) => this.listeners.get(message.id)?.(message));
    child.on("error", (error) => fail(error.message));
    child.on("disconnect", () => fail("it has stopped."));
    child.send({ home: home.root, file, settings } satisfies Configuration, () => {});
    this.child = child;
    return child;
  }
}

/** The worker's end: it returns the listener for the server's messages. One with no `call` cancels that call. */
export function answerCalls(services: Services, ready: Promise<void>): (message: ToWorker) => void {
  const profile = PROFILE_BY_NAME[services.settings.profile];
  const controllers = new Map<number, AbortController>();
  return async ({ id, call }) => {
    if (!call) return controllers.get(id)?.abort();
    const send = (message: Omit<FromWorker, "id">) => process.send?.({ id, ...message }, undefined, {}, () => {});
    const controller = new AbortController();
    controllers.set(id, controller);
    const caller = { ...call.caller, signal: controller.signal, progress: (progress: string) => send({ progress }) };
    try {
      await ready;
      const result = await callTool(services, profile, toolOf(profile, call.tool), call.args, caller);
      const { text, facts, error, structured, hidden, pictures } = result;
      send({ reply: { text, facts, error, structured, hidden, pictures } });
    } catch (error) {
      send(
        error instanceof AskThroughHost ? { approvalId: error.approval.id } : { crash: asTrestleError(error).reason },
      );
    } finally {
      controllers.delete(id);
    }
  };
}

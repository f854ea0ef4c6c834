import { askUser, asTrestleError, TrestleError } from "../base/errors.js";
import { lines } from "../base/wording.js";
import { Masker } from "../policy/masker.js";
import { type Origin, renderForModel, renderStructured } from "../render/result.js";
import { KEEP_FILE } from "../sandbox/set-aside.js";
import type { Services } from "../tools/services.js";
import type { BaseContext, Tool, ToolResult } from "../tools/tool.js";
import type { Session } from "../workspace/sessions.js";
import {
  ApprovalGate,
  ApprovalPending,
  AskThroughHost,
  describeDenial,
  howToAnswer,
  type Question,
  withUnmasking,
} from "./approval-gate.js";
import { type Arguments, parseArguments } from "./arguments.js";
import { recordCall } from "./call-record.js";
import { CallScope } from "./call-scope.js";
import { type Caller, clientOf, isOverHttp } from "./caller.js";
import { cardResult } from "./card.js";
import { withFollowing } from "./card-follow.js";
import { type Profile, toolOf } from "./profiles.js";

/** ChatGPT drops a call at about 60 s. Over HTTP waiting ends at the first of these, and the reply leaves by the second. */
const HTTP_WAIT_MS = 42_000;
const HTTP_REPLY_MS = 44_500;

/** A tool's result, with the masker that applies to it and the text that a model reads. */
export interface Result extends ToolResult {
  facts: NonNullable<ToolResult["facts"]>;
  masker: Masker;
  text: string;
}

/** The path of every call: parse the arguments, find the project, resolve paths, ask the owner, run, render, record. */
export async function callTool(
  services: Services,
  profile: Profile,
  tool: Tool,
  args: Arguments,
  caller: Caller,
): Promise<Result> {
  const request = new ToolRequest(services, profile, tool, caller);
  const finished = request.complete(args);
  if (!isOverHttp(caller)) return finished;
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<Result>((resolve) => {
    const body = `${tool.name} is taking longer than a call may, and goes on by itself.\nCheck its effect before you send it again.`;
    timer = setTimeout(() => resolve(request.render({ error: "busy", body })), HTTP_REPLY_MS);
  });
  return Promise.race([finished, late]).finally(() => clearTimeout(timer));
}

class ToolRequest {
  private readonly startedAt = Date.now();
  private readonly gate: ApprovalGate;
  private readonly scope: CallScope;
  private args: Arguments = {};
  /** The arguments before they are parsed. */
  private given: Arguments = {};
  /** The approval that `resume_call` is about. */
  private resumed?: string;

  constructor(
    private readonly services: Services,
    private readonly profile: Profile,
    /** With `resume_call`, this becomes the tool that asked. */
    private tool: Tool,
    private readonly caller: Caller,
  ) {
    this.gate = new ApprovalGate(services, caller, () => this.waitUntil());
    this.scope = new CallScope(services, caller);
  }

  /** Throws nothing but `AskThroughHost`. */
  async complete({ session_token, ...args }: Arguments): Promise<Result> {
    const { services, profile, tool, caller } = this;
    const followed = (reply: ToolResult) =>
      caller.card && !caller.signal.aborted ? withFollowing(services, reply, tool.name, this.resumed) : reply;
    let result: Result;
    this.given = args;
    try {
      if (profile.projectFrom === "session_token" && tool.needs !== "nothing") {
        this.scope.session = caller.session ?? services.sessions.resume(String(session_token ?? ""));
      }
      // Rendering reads files and logs, so it can fail as a handler can.
      result = await this.render(followed(await this.run(tool, args)));
    } catch (thrown) {
      if (thrown instanceof AskThroughHost) {
        this.record({ facts: { status: "approval_required", approval_id: thrown.approval.id } });
        await this.tellOwner();
        throw thrown;
      }
      result = await this.render(followed(this.resultOf(thrown)));
    }
    this.record(result);
    await this.tellOwner(result);
    return result;
  }

  async render(reply: ToolResult): Promise<Result> {
    const { profile, tool, args } = this;
    const masker = reply.masker ?? this.scope.project?.masker ?? new Masker();
    // A session or the owner's current folder leaves no doubt about the project.
    const isImplied = profile.projectFrom !== "working_dir" || this.caller.channel === "cli";
    const project = isImplied ? undefined : this.scope.project?.root;
    const known = Object.entries({ project, ...reply.facts }).filter(([, value]) => value !== undefined);
    const facts = Object.fromEntries(known);
    const named = profile.projectFrom in args ? { [profile.projectFrom]: args[profile.projectFrom] } : {};
    const carriedTo: Origin["carriedTo"] = (name) => (profile.tools.get(name)?.needs === "project" ? named : {});
    const text = reply.structured
      ? renderStructured(reply.structured, masker)
      : await renderForModel(
          { ...reply, facts },
          { tool: tool.name, args, carriedTo },
          masker,
          this.services.settings.limits.resultBytes,
        );
    return { ...reply, facts, masker, text };
  }

  private async run(tool: Tool, given: Arguments): Promise<ToolResult> {
    this.tool = tool;
    this.given = given;
    this.checkAllowed();
    const { args, input } = parseArguments(tool, given);
    this.args = args;
    const approved = await this.gate.require(() => this.question(input));
    const { project } = this.scope;
    if (project && args.redact_secrets === false) this.scope.project = { ...project, masker: project.masker.disabled };
    return tool.run(this.withPaths(input), this.context(approved?.content));
  }

  private async question(input: Arguments): Promise<Question> {
    const { services, profile, caller, scope, tool, args } = this;
    // Another process may have been killed in the middle of a batch.
    await services.journal.recover();
    // The project is opened anew each time, since the owner may take minutes to answer.
    scope.project = await scope.open(profile, tool, args);
    const request = await tool.approval?.(this.withPaths(input), this.context());
    const requester = {
      channel: caller.channel,
      client: clientOf(caller),
      tool: tool.name,
      arguments: args,
      project: scope.project?.root ?? "",
      session: scope.session?.id,
      masker: scope.project?.masker,
    };
    return { requester, request: args.redact_secrets === false ? withUnmasking(request, tool.name, args) : request };
  }

  /** What `resume_call` would have to ask now. This is kept for minutes, so it holds nothing of the call's connection. */
  private static askingAgain(
    services: Services,
    profile: Profile,
    caller: Omit<Caller, "signal" | "progress">,
    session?: Session,
  ) {
    return async (id: string): Promise<Question> => {
      const approval = services.approvals.get(id);
      const tool = toolOf(profile, approval.tool);
      const { args, input } = parseArguments(tool, JSON.parse(approval.arguments));
      const detached = { ...caller, signal: new AbortController().signal, progress: () => {} };
      const again = new ToolRequest(services, profile, tool, detached);
      again.args = args;
      again.scope.session = session;
      again.scope.resumedIn = approval.project;
      return again.question(input);
    };
  }

  private async tellOwner(result?: Result): Promise<void> {
    const { signal: _signal, progress: _progress, ...caller } = this.caller;
    await this.gate
      .finish(ToolRequest.askingAgain(this.services, this.profile, caller, this.scope.session), result)
      .catch((error) => this.services.log.write("an approval's outcome could not be recorded", error));
  }

  private checkAllowed(): void {
    const { services, caller, tool } = this;
    if (caller.codexThread && services.delegations.onThread(caller.codexThread)) {
      throw new TrestleError("refused", "A Codex that Trestle runs cannot call Trestle.", "Do the task yourself.");
    }
    if (tool.optional?.isOn(services.settings) === false) {
      const next = askUser(`set ${tool.optional.setting} in Trestle's settings, and then restart it.`);
      throw new TrestleError("disabled", `${tool.name} is turned off.`, next);
    }
  }

  private withPaths(input: Arguments): Arguments {
    const resolved = this.tool.paths.map((key) => [
      key,
      this.scope.project?.files.resolveTyped(String(input[key] ?? ".")),
    ]);
    return { ...input, ...Object.fromEntries(resolved) };
  }

  private context(approved?: string): BaseContext {
    const { services, caller, profile, tool, scope } = this;
    const info: BaseContext = {
      profile: profile.name,
      channel: caller.channel,
      client: clientOf(caller),
      signal: caller.signal,
      progress: caller.progress,
      roots: scope.roots,
      approved,
      waitUntil: (seconds) => this.waitUntil(seconds),
      mayReach: (root) => scope.mayReach(root),
      reach: (root) => scope.reach(root),
      hostProject: (named) => scope.hostProject(named),
      howToAnswer: (id) => howToAnswer(id, services, profile, caller),
      resume: (id, withdraw) => this.resume(id, withdraw),
    };
    const used = Object.fromEntries(tool.uses.map((name) => [name, services[name]]));
    return { ...used, ...info, ...(tool.needs === "project" && { project: scope.project }) };
  }

  private waitUntil(seconds = this.services.settings.limits.waitSec): number {
    const latest = isOverHttp(this.caller) ? this.startedAt + HTTP_WAIT_MS : Number.POSITIVE_INFINITY;
    return Math.min(Date.now() + seconds * 1000, latest);
  }

  private async resume(asked: string, withdraw?: boolean): Promise<ToolResult> {
    const { services, caller, profile, gate } = this;
    const id = services.approvals.get(asked).replacedBy ?? asked;
    const approval = services.approvals.get(id);
    const { masker } = await this.scope.reach(approval.project);
    this.scope.resumedIn = approval.project;
    const tool = profile.tools.get(approval.tool);
    if (!tool && approval.tool !== KEEP_FILE) {
      throw new TrestleError(
        "not_found",
        `${id} is for ${approval.tool}, which this profile lacks.`,
        "Resume it where it was asked.",
      );
    }
    this.resumed = id;
    if (withdraw) {
      const isDone = services.approvals.withdraw(id, caller.channel);
      const body = isDone ? "The owner is no longer asked, and nothing was done." : "It was too late to withdraw this.";
      return { facts: { approval_id: id, status: services.approvals.get(id).state }, body };
    }
    const canAnswer = caller.card === "answers" && !services.settings.approvals.fromChat;
    if (canAnswer && approval.state === "pending") return cardResult(services, approval, masker);
    // A file that was set aside goes back as soon as the owner approves, so its approval may be used already.
    if (tool || approval.state !== "used") await gate.awaitAnswer(approval);
    if (!tool) return { body: services.setAside.restore(id) };
    const result = await this.run(tool, JSON.parse(approval.arguments));
    // Codex goes on without what was denied, so this is the only place for the owner's reason.
    const answered = services.approvals.get(id);
    return answered.denialReason ? { ...result, body: [describeDenial(answered), result.body] } : result;
  }

  private resultOf(thrown: unknown): ToolResult {
    const { services, profile, caller, tool } = this;
    if (thrown instanceof ApprovalPending)
      return thrown.result(howToAnswer(thrown.approval.id, services, profile, caller));
    const { code, reason, advice, ownerNext, ownerMessage, facts, summary } = asTrestleError(thrown);
    if (code === "internal") {
      const stack = String(thrown instanceof Error ? thrown.stack : thrown);
      services.log.write(`${tool.name} failed`, this.scope.project?.masker.enforced.mask(stack) ?? stack);
    }
    return {
      error: code,
      facts,
      body: [reason, advice],
      record: { cause: summary },
      ownerBody: ownerMessage,
      outcomeBody: lines(reason, ownerNext !== advice && ownerNext),
      // The owner has allowed a look at a result, and not at an error.
      masker: this.scope.project?.masker.enforced,
    };
  }

  private record(result: ToolResult): void {
    const { services, tool, caller, scope, given, startedAt } = this;
    recordCall(services, { tool, caller, scope, given, startedAt }, result);
  }
}

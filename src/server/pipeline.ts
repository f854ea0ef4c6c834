import { asTrestleError, TrestleError } from "../base/errors.js";
import { clip, lines, listSome } from "../base/wording.js";
import type { Question } from "../policy/approvals.js";
import type { Door } from "../policy/audit.js";
import { Masker } from "../policy/masker.js";
import type { Project } from "../policy/project.js";
import type { Roots } from "../policy/roots.js";
import { KEEP_FILE } from "../sandbox/set-aside.js";
import type { Services } from "../tools/services.js";
import type { Call, Reply, Tool } from "../tools/tool.js";
import { locateProject } from "../workspace/finder.js";
import type { Session } from "../workspace/sessions.js";
import { cardReply } from "./card.js";
import { AskThroughHost, awaitAnswer, passGate } from "./gate.js";
import type { Profile } from "./profiles.js";
import { type Result, toResult } from "./result.js";

/** ChatGPT drops a call at about 60 s. Over HTTP waiting ends at the first of these, and the reply leaves by the second. */
const HTTP_WAIT_MS = 42_000;
const HTTP_REPLY_MS = 44_500;
/** Kept free in a result for its fields and the pipeline's own remarks. */
const HEAD_BYTES = 400;

type Arguments = Record<string, unknown>;

/** Who calls, and through what. */
export interface Caller {
  door: Door;
  signal: AbortSignal;
  /** The host can put a question to the owner. */
  canElicit: boolean;
  /** The host shows the approval card, and the owner has allowed that. */
  showsCard?: boolean;
  progress(message: string): void;
  /** Stands in for `session_token` on the command line. */
  session?: Session;
  /** The thread of the Codex that calls, if one does. */
  codexThread?: string;
  /** The part of the roots that an OAuth grant opens. */
  roots?: Roots;
}

/** The path of every call: validate, find the project, resolve paths, ask the owner, run, mask, fit, record. */
export async function callTool(
  services: Services,
  profile: Profile,
  name: string,
  args: Arguments,
  caller: Caller,
): Promise<Result> {
  const passage = new Passage(services, profile, caller);
  const finished = passage.complete(name, args);
  if (!isOverHttp(caller)) return finished;
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<Result>((resolve) => {
    const body = `${name} is taking longer than a call may, and goes on by itself.\nCheck its effect before you send it again.`;
    timer = setTimeout(() => resolve(passage.result({ error: "busy", body })), HTTP_REPLY_MS);
  });
  return Promise.race([finished, late]).finally(() => clearTimeout(timer));
}

function isOverHttp({ door }: Caller): boolean {
  return door === "http" || door === "gateway";
}

class Passage {
  private readonly startedAt = Date.now();
  private session?: Session;
  private project?: Project;
  private tool?: Tool;

  constructor(
    private readonly services: Services,
    private readonly profile: Profile,
    private readonly caller: Caller,
  ) {}

  /** Throws nothing but `AskThroughHost`. */
  async complete(name: string, { session_token, ...args }: Arguments): Promise<Result> {
    let reply: Reply;
    try {
      const tool = this.find(name);
      if (this.profile.projectFrom === "session_token" && tool.needs !== "nothing") {
        this.session = this.caller.session ?? this.services.sessions.resume(String(session_token ?? ""));
      }
      reply = await this.run(tool, withoutNulls(args));
      const armed = reply.fields?.session_token;
      if (armed) this.session = this.services.sessions.resume(String(armed));
    } catch (thrown) {
      if (thrown instanceof AskThroughHost) {
        this.record("approval_required");
        throw thrown;
      }
      const { code, message, fields } = asTrestleError(thrown);
      if (code === "internal")
        this.services.log.write(
          `${name} failed`,
          this.masker.mask(String(thrown instanceof Error ? thrown.stack : thrown)),
        );
      reply = { error: code, fields, body: message };
    }
    this.record(reply.error ?? "ok");
    return this.result(reply);
  }

  result(reply: Reply): Result {
    return toResult(reply, this.masker, this.services.settings.limits.resultBytes);
  }

  private get masker(): Masker {
    return this.project?.masker ?? new Masker();
  }

  private find(name: string): Tool {
    const { codexThread } = this.caller;
    if (codexThread && this.services.delegations.onThread(codexThread)) {
      throw new TrestleError("refused", "A Codex that Trestle runs cannot call Trestle.", "Do the task yourself.");
    }
    this.tool = this.profile.tools.find((tool) => tool.name === name);
    if (this.tool?.optional?.isOn(this.services.settings) === false) {
      const next = `Ask the user to set ${this.tool.optional.setting} in Trestle's settings, and to restart it.`;
      throw new TrestleError("disabled", `${name} is turned off.`, next);
    }
    if (this.tool) return this.tool;
    const names = this.profile.tools.map((tool) => tool.name).join(", ");
    throw new TrestleError("not_found", `Profile ${this.profile.name} has no such tool.`, `Use one of: ${names}.`);
  }

  private async run(tool: Tool, given: Arguments): Promise<Reply> {
    const unknown = Object.keys(given).filter((key) => !(key in tool.input.shape));
    const args = Object.fromEntries(Object.entries(given).filter(([key]) => !unknown.includes(key)));
    const call = this.context();
    const asker = { door: this.caller.door, tool: tool.name, arguments: args };
    const unmasking = args.redact_secrets === false;

    // Opened anew for each asking, since the owner may take minutes to answer.
    const ask = async () => {
      // Another process may have been killed in the middle of a batch.
      await this.services.journal.recover();
      this.project = await this.openProject(tool, args, call);
      const question = await tool.bind(args, call, this.project).question();
      // One such as dry_run could be all that the caller relies on to keep a call harmless.
      if (!question && unknown.length > 0 && tool.effect !== "read") throw unknownArguments(tool, unknown);
      return unmasking ? withUnmasking(question, tool.name, args) : question;
    };
    const approved = await passGate(
      () => ({ ...asker, project: this.project?.root ?? "" }),
      ask,
      call,
      this.caller.canElicit,
    );
    const masker = unmasking && approved ? this.masker.disabled : undefined;
    const project = this.project && masker ? { ...this.project, masker } : this.project;
    const reply = await tool.bind(args, call, project).run(approved?.content);
    const remark =
      unknown.length > 0 && `[Ignored, as ${tool.name} has no such argument: ${clip(listSome(unknown, 5), 100)}]`;
    return { masker, ...reply, body: lines(reply.body, remark) };
  }

  private openProject(tool: Tool, args: Arguments, { projects, roots }: Call): Promise<Project> | undefined {
    if (this.session) return projects.open(this.session.project, this.session.id);
    if (tool.needs !== "project") return undefined;
    const named = args[this.profile.projectFrom];
    return projects.open(locateProject(roots, typeof named === "string" ? named : (roots.folders[0] ?? "")));
  }

  private context(): Call {
    const { services, caller, session } = this;
    const { settings, approvals } = services;
    const roots = caller.roots ?? services.roots;
    const projects = services.projects.within(roots);
    const latest = isOverHttp(caller) ? this.startedAt + HTTP_WAIT_MS : Number.POSITIVE_INFINITY;
    const mayReach = (root: string) => (session ? root === session.project : roots.contain(root));
    const call: Call = {
      ...services,
      roots,
      projects,
      profile: this.profile.name,
      door: caller.door,
      showsCard: Boolean(caller.showsCard) && !settings.approvals.fromChat,
      bytes: settings.limits.resultBytes - HEAD_BYTES,
      signal: caller.signal,
      progress: caller.progress,
      waitUntil: (seconds = settings.limits.waitSec) => Math.min(Date.now() + seconds * 1000, latest),
      mayReach,
      reach: async (root) => {
        if (!mayReach(root))
          throw new TrestleError("outside_project", "That belongs to another project.", "Use it from there.");
        this.project = await projects.open(root, session?.id);
        return this.project;
      },
      resume: async (id) => {
        const approval = approvals.get(id);
        await call.reach(approval.project);
        const tool = approval.tool === KEEP_FILE ? undefined : this.find(approval.tool);
        if (call.showsCard && approval.state === "pending") return cardReply(services, approval, this.masker);
        // The file goes back as soon as the owner approves, so its approval may be used already.
        if (tool || approval.state !== "used") await awaitAnswer(approval, call, caller.canElicit);
        if (!tool) return { body: services.setAside.restore(id) };
        return this.run(tool, JSON.parse(approval.arguments));
      },
    };
    return call;
  }

  private record(outcome: string): void {
    const { tool, startedAt: time } = this;
    const project = this.project?.root ?? this.session?.project ?? null;
    try {
      const kind = tool?.spendsCodex ? "codex" : "call";
      const entry = { time, door: this.caller.door, tool: tool?.name ?? "(unknown)", project, outcome };
      this.services.audit.record({ ...entry, kind, durationMs: Date.now() - time });
    } catch (error) {
      this.services.log.write("a call could not be recorded", error);
    }
  }
}

function unknownArguments({ name, input }: Tool, unknown: string[]): TrestleError {
  const cause = `${name} has no argument ${listSome(unknown, 5)}, so nothing was done.`;
  return new TrestleError("invalid_arguments", cause, `It takes: ${Object.keys(input.shape).join(", ")}.`);
}

function withUnmasking(question: Question | undefined, tool: string, args: Arguments): Question {
  const reason = "the model would see secrets unmasked";
  if (!question) return { action: `Show the result of ${tool} ${JSON.stringify(args)}`, reason };
  return {
    ...question,
    action: `${question.action}, with its output unmasked`,
    reason: `${question.reason}; and ${reason}`,
    rememberAs: undefined,
  };
}

/** Some models send null for each argument that they leave out. A JSON Schema given as an argument keeps its own. */
function withoutNulls(args: Arguments): Arguments {
  const present = (object: object) => Object.fromEntries(Object.entries(object).filter(([, value]) => value !== null));
  const inList = (item: unknown) => (item && typeof item === "object" && !Array.isArray(item) ? present(item) : item);
  return Object.fromEntries(
    Object.entries(present(args)).map(([key, value]) => [key, Array.isArray(value) ? value.map(inList) : value]),
  );
}

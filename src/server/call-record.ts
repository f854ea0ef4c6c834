// What the audit record keeps of a call, for the owner's timeline.

import type { Body } from "../base/body.js";
import { digest } from "../base/ids.js";
import { commandLine, listSome } from "../base/wording.js";
import { excerpt } from "../policy/excerpt.js";
import { Masker } from "../policy/masker.js";
import type { Services } from "../tools/services.js";
import type { Tool, ToolResult } from "../tools/tool.js";
import type { Arguments } from "./arguments.js";
import type { CallScope } from "./call-scope.js";
import { type Caller, clientOf } from "./caller.js";

const LONGEST_LINE = 500;
const MOST_NAMED = 10;

/** The arguments that say what a call is about, the most telling first. None of them is a file's content. */
const WHAT = [
  ...["pattern", "patterns", "query", "symbol", "glob", "url", "question", "task", "prompt", "focus", "message"],
  ...["note", "step", "id", "since", "ref", "base", "job_id", "run_id", "approval_id", "confirm", "mode", "state"],
];
const WHERE = ["path", "file", "files", "edits", "writes", "source"];

interface Call {
  tool: Tool;
  caller: Caller;
  scope: CallScope;
  /** The arguments as they came, so that a call that was refused for them has a subject too. */
  given: Arguments;
  startedAt: number;
}

export function recordCall(
  { audit, approvals, log }: Pick<Services, "audit" | "approvals" | "log">,
  { tool, caller, scope: { project, session }, given, startedAt: time }: Call,
  { error, facts = {}, body, ownerBody = body, record = {} }: ToolResult,
): void {
  const fact = (name: keyof typeof facts) => facts[name]?.toString();
  const asked = facts.status === "approval_required";
  try {
    const masker = project?.masker.enforced ?? new Masker();
    const [token, approvalId] = [fact("session_token"), fact("approval_id")];
    const cause = record.cause ?? (error ? ownerBody : asked && approvals.summary(approvalId ?? "").reason);
    audit.record({
      ...{ time, durationMs: Date.now() - time, kind: tool.spendsCodex ? "codex" : "call", tool: tool.name },
      ...{ channel: caller.channel, client: clientOf(caller).label, session: token ? digest(token) : session?.id },
      ...{ jobId: fact("job_id"), stepId: fact("step_id"), checkpointId: fact("checkpoint_id"), approvalId },
      project: project?.root ?? session?.project ?? null,
      outcome: error ?? record.outcome ?? (asked ? "approval_required" : "ok"),
      subject: subjectOf(given, masker, record.paths),
      cause: causeIn(cause, masker),
    });
  } catch (failure) {
    log.write("a call could not be recorded", failure);
  }
}

/** What a call acts on. `paths` serve a call that names none, such as one with a patch. */
function subjectOf(args: Arguments, masker: Masker, paths: string[] = []): string | null {
  const command = [...textsIn(args.command), ...textsIn(args.args)];
  // Each word is masked before it is quoted, as quoting can change a secret's shape.
  if (command.length > 0)
    return oneLine(commandLine(command.map((word) => excerpt(word, masker, LONGEST_LINE))), masker);
  const what = WHAT.map((name) => textsIn(args[name])).find(({ length }) => length > 0) ?? [];
  const named = WHERE.flatMap((name) => textsIn(args[name]));
  const where = listSome([...new Set(named.length > 0 ? named : paths)], MOST_NAMED);
  const how = args.preview && args.preview !== "false" ? ["preview of"] : textsIn(args.action);
  const first = what
    .map((text) => `${oneLine(text, masker) ?? ""}${text.trim().includes("\n") ? " …" : ""}`)
    .join(" | ");
  return oneLine([...how, first, first && where && "in", where].filter(Boolean).join(" "), masker);
}

/** A failure's first line names its cause. The lines after it may quote a file, or speak to a model. */
function causeIn(body: Body, masker: Masker): string | null {
  if (typeof body === "string") return oneLine(body, masker);
  if (!body) return null;
  const parts = "kind" in body ? (body.kind === "sections" ? body.parts : []) : body;
  return parts.reduce<string | null>((found, part) => found ?? causeIn(part, masker), null);
}

function oneLine(text: string, masker: Masker): string | null {
  return excerpt(text.trim().split(/[\r\n]/, 1)[0] ?? "", masker, LONGEST_LINE) || null;
}

/** A string, the strings of a list, or the paths of a list of files. */
function textsIn(value: unknown): string[] {
  const items: unknown[] = [value].flat();
  return items
    .map((item) => (item && typeof item === "object" && "path" in item ? item.path : item))
    .filter((item) => typeof item === "string");
}

import * as z from "zod";
import { hint, sections } from "../base/body.js";
import { asTrestleError, TrestleError } from "../base/errors.js";
import { commandLine, lines } from "../base/wording.js";
import type { ApprovalRequest } from "../policy/approvals.js";
import { DEFAULT_TIMEOUT_SEC } from "./command-call.js";
import { FOLLOWING, followOwn } from "./job-result.js";
import { type ProjectContext, shared, type Tool, type ToolResult } from "./tool.js";

const USES = [...FOLLOWING, "commands", "settings"] as const;
type Context = ProjectContext<(typeof USES)[number]>;

const verify = z.array(z.array(shared.mayBeEmpty).min(1)).max(20).optional().describe('Then run: [["npm","test"]]');

/** What the owner's approval of a call with checks is bound to. */
interface Approved {
  edit?: string;
  /** The checks that the owner was asked about. */
  asked: string[];
  projectStates: (string | undefined)[];
}

/** Adds `verify` to a tool that edits: commands that run after the edit, under the same approval and in the same result. */
export function withVerify(tool: Tool): Tool {
  return {
    ...tool,
    input: tool.input.extend({ verify }),
    uses: [...new Set([...tool.uses, ...USES])],
    async approval({ verify: given, ...input }, base) {
      const call = base as Context;
      const edit = await tool.approval?.(input, call);
      const checks = input.preview ? [] : await checkApprovals(verify.parse(given) ?? [], call);
      if (checks.length === 0) return edit && { ...edit, content: bind(edit, []) };
      // The owner is shown the change that the checks will run, and is not asked about one that cannot be made.
      const settings = { ...call.settings, approvals: { ...call.settings.approvals, edits: true } };
      const shown = edit ?? (await tool.approval?.(input, { ...call, settings } as Context));
      return {
        // Only a single command can be remembered, and never an edit with it.
        ...(!edit && checks.length === 1 && checks[0]),
        action: lines(shown?.action, ...checks.map(({ action }) => `Then, as a check: ${action}`)),
        reason: [...new Set([edit ?? [], checks].flat().map(({ reason }) => reason))].join("; "),
        risks: [shown ?? [], checks].flat().flatMap(({ risks = [] }) => risks),
        detail: lines(shown?.detail, ...checks.map(({ detail }) => detail)) || undefined,
        diff: shown?.diff,
        content: bind(shown, checks),
      };
    },
    async run({ verify: given, ...input }, call) {
      const approved: Partial<Approved> = JSON.parse(call.approved ?? "{}");
      const edit = await tool.run(input, { ...call, approved: approved.edit });
      const checks = verify.parse(given) ?? [];
      if (checks.length === 0 || edit.error) return edit;
      if (input.preview) return { ...edit, body: [edit.body, hint`No check ran. Send verify again with confirm.`] };
      // The edit is written, and the caller must hear so whatever becomes of the checks.
      const check = await runChecks(checks, approved.asked ?? [], call as Context).catch((error): ToolResult => {
        const { reason, next } = asTrestleError(error);
        return { body: [`The edit is written, but the check did not run: ${reason}`, hint`${next}`] };
      });
      const { job_id, status, exit_code } = check.facts ?? {};
      return { ...edit, facts: { ...edit.facts, job_id, status, exit_code }, body: sections(edit.body, check.body) };
    },
  };
}

function bind(edit: ApprovalRequest | undefined, checks: ApprovalRequest[]): string {
  const approved: Approved = {
    edit: edit?.content,
    asked: checks.map(({ action }) => action),
    projectStates: checks.map(({ content }) => content),
  };
  return JSON.stringify(approved);
}

async function checkApprovals(checks: string[][], { project, commands }: Context): Promise<ApprovalRequest[]> {
  const requests = checks.map(async (argv) =>
    commands.approval(project, await commands.judge(project, { argv, cwd: project.root })),
  );
  return (await Promise.all(requests)).filter((request) => request !== undefined);
}

async function runChecks(checks: string[][], asked: string[], call: Context): Promise<ToolResult> {
  // The edit may have changed what a check's arguments lead to, and which values are masked.
  const project = await call.reach(call.project.root);
  const unasked = (await checkApprovals(checks, { ...call, project })).find(({ action }) => !asked.includes(action));
  if (unasked)
    throw new TrestleError("refused", `"${unasked.action}" needs approval now.`, hint`Send it with run_command.`);
  const prepared = await Promise.all(checks.map((argv) => call.commands.prepare(project, { argv, cwd: project.root })));
  const result = await followOwn(call.commands.start(project, prepared, DEFAULT_TIMEOUT_SEC), call, undefined, {
    isCheck: true,
  });
  const outcome = { completed: "passed", running: "is still running" }[String(result.facts?.status)] ?? "failed";
  return {
    ...result,
    body: [`The edit is written. The check ${outcome}: ${checks.map(commandLine).join(" && ")}`, result.body],
  };
}

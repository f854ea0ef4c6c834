import { Argument, type Command } from "commander";
import { APPROVAL_MODES, type ApprovalMode } from "../base/settings-schema.js";
import { visible, visibleLines } from "../base/visible.js";
import { lines, paragraphs } from "../base/wording.js";
import type { AnswerDetails, Approval, Decision } from "../policy/approval-record.js";
import { describeApproval, wholeDetail } from "../policy/display.js";
import { answerRequest, describeForgotten, isAbandoned, type Outcome, outcomeOf } from "../tools/answering.js";
import { describeMode, forgetCommand, setMode } from "../tools/owner-actions.js";
import { inCurrentFolder, JSON_FLAG, report } from "./open.js";

const LISTED_DETAIL_LINES = 40;

export function approvalCommands(program: Command): void {
  program
    .command("approvals")
    .description("list what waits for your answer, or show one approval in full")
    .argument("[id]")
    .option("--remembered", "list the commands and prefixes that are always allowed")
    .option("--forget <id>", "remove one of those rules")
    .option(...JSON_FLAG)
    .action(list);
  program
    .command("approve")
    .description("let a waiting call run, once")
    .argument("<id>")
    .option("--always", "also allow this very command in this project from now on")
    .option(
      "--prefix <words>",
      'also allow its first words, such as "npm install", with no more access than it asks for',
    )
    .option(...JSON_FLAG)
    .action((id, { always, prefix }, command) =>
      answer(command, id, always || prefix !== undefined ? "always" : "approved", { prefix }),
    );
  program
    .command("deny")
    .description("refuse a waiting call")
    .argument("<id>")
    .option("--reason <text>", "tell the model why, or what to do instead")
    .option(...JSON_FLAG)
    .action((id, { reason }, command) => answer(command, id, "denied", { reason }));
  program
    .command("phone")
    .description("list, pair or unpair the phones on which you can answer")
    .addArgument(new Argument("[action]").choices(["list", "pair", "confirm", "unpair"]).default("list"))
    .argument("[value...]", "confirm: the code that the phone shows; unpair: one phone's id")
    .option(...JSON_FLAG)
    .action(async (action: "list" | "pair" | "confirm" | "unpair", words: string[], _options, command) =>
      (await import("./phone.js"))[action](command, words.join("") || undefined),
    );
  program
    .command("mode")
    .description("show or switch the approval mode; auto runs ordinary commands unasked")
    .addArgument(new Argument("[mode]").choices(APPROVAL_MODES))
    .option(...JSON_FLAG)
    .action((mode: ApprovalMode | undefined, _options, command) =>
      inCurrentFolder(command, async (services) => {
        const { approvals } = services;
        if (mode) setMode(services, mode, "cli");
        report(command, { mode: approvals.mode }, `The approval mode is ${await describeMode(services)}.`);
      }),
    );
}

function asJson(approval: Approval, outcome?: Outcome) {
  const { id, state, project, channel, client, tool, action, reason, risks, expiresAt } = approval;
  const [detail, expires_at] = [wholeDetail(approval), new Date(expiresAt).toISOString()];
  return { id, state, project, door: channel, client, tool, action, reason, risks, detail, expires_at, outcome };
}

function list(id: string | undefined, options: { remembered?: boolean; forget?: string }, command: Command) {
  return inCurrentFolder(command, async (services) => {
    const { approvals } = services;
    const describe = (approval: Approval, mostLines?: number) =>
      lines(
        describeApproval(approval, mostLines),
        approval.state === "pending" && isAbandoned(services, approval) && "  The program that asked has ended.",
      );
    const forgotten =
      options.forget && (await describeForgotten(services, forgetCommand(services, options.forget, "cli")));
    if (options.remembered || options.forget) {
      const all = approvals.remembered();
      const rows = all.map((each) => visible(`${each.id} ${each.project}: ${each.action}`));
      return report(
        command,
        all,
        paragraphs(forgotten && visible(forgotten), lines(...rows) || "No command is remembered."),
      );
    }
    if (id) {
      const approval = approvals.get(id);
      const outcome = approval.state === "pending" ? undefined : outcomeOf(services, approval);
      const text = paragraphs(describe(approval), outcome && visibleLines(outcome.message));
      return report(command, asJson(approval, outcome), text);
    }
    const pending = approvals.pending().map(({ id }) => approvals.get(id));
    const described = pending.map((approval) => describe(approval, LISTED_DETAIL_LINES));
    const next =
      pending.length > 0
        ? "Answer with: trestle approve ID [--always] [--prefix WORDS], or trestle deny ID [--reason TEXT]"
        : "Nothing waits for your answer.";
    report(
      command,
      pending.map((approval) => asJson(approval)),
      paragraphs(...described, next),
    );
  });
}

function answer(command: Command, id: string, decision: Decision, details: AnswerDetails) {
  return inCurrentFolder(command, async (services) => {
    const outcome = await answerRequest(services, id, decision, "cli", details);
    const approval = services.approvals.get(id);
    const later = outcome.status === "running" && `For its result: trestle approvals ${id}`;
    report(command, asJson(approval, outcome), lines(visible(approval.action), visibleLines(outcome.message), later));
    if (outcome.status === "stale") process.exitCode = 1;
  });
}

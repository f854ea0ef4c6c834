import { setTimeout as sleep } from "node:timers/promises";
import { TrestleError } from "../base/errors.js";
import { fingerprint, newId } from "../base/ids.js";
import type { Locks } from "../base/locks.js";
import type { ApprovalMode, Settings } from "../base/settings-schema.js";
import { asShownDiff, type ShownDiff } from "../base/shown-diff.js";
import type { Store } from "../base/store.js";
import type { Audit, Channel } from "./audit.js";
import { type Rule, type RuleCommand, Rules } from "./rules.js";

const EXPIRY_MS = 10 * 60_000;
const LONGEST_REASON = 2000;
const IS_PENDING = "state = 'pending' AND expiresAt > ?";

/** Something that only the owner may allow. */
export interface ApprovalRequest {
  /** What will happen, such as "Run npm install". */
  action: string;
  /** Why that needs asking. */
  reason: string;
  /** Whatever the owner must see in full, such as a commit's message. */
  detail?: string;
  /** It is kept apart from `detail`, so that no text of a model's can pass for a part of the diff. */
  diff?: ShownDiff;
  /** A digest of what the action works on. An approval is valid only while this is unchanged. */
  content?: string;
  /** Set if the owner may choose "always allow". A later command with the same value then runs unasked. */
  rememberAs?: string;
  /** With `rememberAs`, it lets the owner allow a prefix. Its `action` names the command alone. */
  command?: RuleCommand & { action: string };
}

export interface Requester {
  project: string;
  channel: Channel;
  tool: string;
  arguments: Record<string, unknown>;
}

export type ApprovalState = "pending" | "approved" | "denied" | "used" | "expired" | "withdrawn";

export interface Approval {
  id: string;
  state: ApprovalState;
  project: string;
  channel: Channel;
  tool: string;
  /** JSON. */
  arguments: string;
  action: string;
  reason: string;
  detail: string;
  diff?: ShownDiff;
  rememberAs: string | null;
  command?: ApprovalRequest["command"];
  /** What the owner said with a no. */
  denialReason: string | null;
  /** The request that covers this withdrawn one, and more. */
  replacedBy: string | null;
  createdAt: number;
  expiresAt: number;
}

export type Decision = "approved" | "always" | "denied";

/** `prefix` goes with "always", and `reason` with "denied". */
export interface AnswerDetails {
  prefix?: string;
  reason?: string;
}

type Row = Omit<Approval, "diff" | "command"> & { diff: string; command: string | null };

export type PendingApproval = Pick<
  Approval,
  "id" | "project" | "channel" | "tool" | "action" | "reason" | "rememberAs" | "expiresAt"
>;

/** Requests to the owner and their answers. They live in the store, so any process may ask and any may answer. */
export class Approvals {
  readonly rules: Rules;
  private watchers = 0;

  constructor(
    private readonly store: Store,
    private readonly locks: Locks,
    private readonly audit: Audit,
    private readonly settings: Settings["approvals"],
  ) {
    this.rules = new Rules(store);
  }

  /** A switch applies to every process, until the owner changes the mode in the settings file. */
  get mode(): ApprovalMode {
    const switched = this.store.recall<{ to: ApprovalMode; configured: ApprovalMode }>("approval-mode");
    return switched?.configured === this.settings.mode ? switched.to : this.settings.mode;
  }

  set mode(to: ApprovalMode) {
    this.store.remember("approval-mode", { to, configured: this.settings.mode });
  }

  /** The open approval for exactly this call on exactly this content, or a new one. A denial never answers it. */
  ask(requester: Requester, request: ApprovalRequest): Approval {
    const binding = bindingOf(requester, request);
    return this.store.transaction(() => {
      const open = this.store.get<Row>(
        "SELECT * FROM approvals WHERE binding = ? AND state IN ('pending', 'approved') AND expiresAt > ?",
        binding,
        Date.now(),
      );
      if (open) return fromRow(open);
      const approval: Approval = {
        ...requester,
        id: newId("ap"),
        state: "pending",
        arguments: JSON.stringify(requester.arguments),
        action: request.action,
        reason: request.reason,
        detail: request.detail ?? "",
        diff: asShownDiff(request.diff),
        rememberAs: request.rememberAs ?? null,
        command: request.rememberAs ? request.command : undefined,
        denialReason: null,
        replacedBy: null,
        createdAt: Date.now(),
        expiresAt: Date.now() + EXPIRY_MS,
      };
      const diff = approval.diff ? JSON.stringify(approval.diff) : "";
      const command = approval.command ? JSON.stringify(approval.command) : null;
      this.store.insert("approvals", { ...approval, diff, command, binding });
      return approval;
    });
  }

  get(id: string): Approval {
    const row = this.store.get<Row>("SELECT * FROM approvals WHERE id = ?", id);
    if (!row) throw new TrestleError("not_found", `There is no approval ${id}.`, "Check the id.");
    return fromRow(isOpen(row) && row.expiresAt <= Date.now() ? { ...row, state: "expired" } : row);
  }

  /** A recent denial of the same call that the model has not been told of. It is returned once. */
  takeUnreportedDenial(requester: Requester, request: ApprovalRequest): Approval | undefined {
    const sql =
      "UPDATE approvals SET expiresAt = ?1 WHERE binding = ?2 AND state = 'denied' AND expiresAt > ?1 RETURNING *";
    const row = this.store.get<Row>(sql, Date.now(), bindingOf(requester, request));
    return row && fromRow(row);
  }

  /** Oldest first. This is asked for several times a second, and a diff may have many megabytes. */
  pending(): PendingApproval[] {
    const columns = "id, project, channel, tool, action, reason, rememberAs, expiresAt";
    return this.store.all(`SELECT ${columns} FROM approvals WHERE ${IS_PENDING} ORDER BY rowid`, Date.now());
  }

  /**
   * The one way to answer, from any channel. The audit record is written in the same transaction. Returns what has
   * been allowed or denied.
   */
  answer(id: string, decision: Decision, channel: Channel, { prefix, reason = "" }: AnswerDetails = {}): string {
    if (reason.length > LONGEST_REASON) {
      throw new TrestleError("over_limit", `A reason may have ${LONGEST_REASON} characters.`, "Shorten it.");
    }
    return this.store.transaction(() => {
      const approval = this.get(id);
      const { state, replacedBy } = approval;
      if (replacedBy) {
        const cause = `${id} is now part of ${replacedBy}, which covers more.`;
        throw new TrestleError("invalid_arguments", cause, `Read it with: trestle approvals ${replacedBy}`);
      }
      // A yes can be taken back until it has been used.
      if (state !== "pending" && !(state === "approved" && decision === "denied")) {
        const cause = state === "expired" ? `${id} has expired.` : `${id} was already ${state}.`;
        throw new TrestleError("invalid_arguments", cause, "Have the model send its call again for a new one.");
      }
      const action = decision === "always" ? this.addRule(approval, prefix) : approval.action;
      const answered = decision === "denied" ? "denied" : "approved";
      const sql = "UPDATE approvals SET state = ?, denialReason = ? WHERE id = ?";
      this.store.run(sql, answered, (decision === "denied" && reason.trim()) || null, id);
      this.record(approval, decision, channel);
      return action;
    });
  }

  /** Takes back a request that has not been acted on. Returns false if it is too late for that. */
  withdraw(id: string, channel: Channel): boolean {
    return this.store.transaction(() => {
      const approval = this.get(id);
      if (!isOpen(approval)) return false;
      this.store.run("UPDATE approvals SET state = 'withdrawn' WHERE id = ?", id);
      this.record(approval, "withdrawn", channel);
      return true;
    });
  }

  /** A request never changes once it may have been read. One that grows is replaced, with those that it replaced. */
  replace(id: string, by: string): void {
    this.store.run("UPDATE approvals SET state = 'withdrawn', replacedBy = ?2 WHERE ?1 IN (id, replacedBy)", id, by);
  }

  /** Marks an approval as used. Of several callers that race, only one gets true. */
  consume(id: string): boolean {
    const sql = "UPDATE approvals SET state = 'used' WHERE id = ? AND state = 'approved' AND expiresAt > ?";
    return this.store.run(sql, id, Date.now()) === 1;
  }

  /** Ends a request whose answer no longer matters, or whose refusal has been passed on. */
  close(id: string): void {
    this.store.run("UPDATE approvals SET expiresAt = ? WHERE id = ?", Date.now(), id);
  }

  /** The approval's state once it is no longer pending, or when the wait ends. */
  async waitFor(id: string, until: number, signal: AbortSignal): Promise<ApprovalState> {
    const isPending = () => this.store.get(`SELECT 1 FROM approvals WHERE id = ? AND ${IS_PENDING}`, id, Date.now());
    while (isPending() && Date.now() < until && !signal.aborted) await sleep(100);
    return this.get(id).state;
  }

  remembered(): Rule[] {
    return this.rules.list();
  }

  /** Says that the owner is watching this process, until it ends or the function that this returns is called. */
  watch(): () => void {
    const { lease } = this.locks;
    if (this.watchers === 0) this.store.insert("watchers", { lease });
    this.watchers++;
    return () => {
      if (--this.watchers === 0) this.store.run("DELETE FROM watchers WHERE lease = ?", lease);
    };
  }

  /** Says that this process serves the console, for as long as it lives. */
  offerConsole(origin: string): void {
    this.store.transaction(() =>
      this.store.remember("consoles", [...this.consoles(), { origin, lease: this.locks.lease }]),
    );
  }

  /** The address of the oldest console that is served. Without a sign-in it opens nothing. */
  get consoleOrigin(): string | undefined {
    return this.consoles()[0]?.origin;
  }

  get hasWatcher(): boolean {
    for (const { lease } of this.store.all<{ lease: string }>("SELECT lease FROM watchers")) {
      if (this.locks.isAlive(lease)) return true;
      this.store.run("DELETE FROM watchers WHERE lease = ?", lease);
    }
    return false;
  }

  /** An approval contains a diff and a call's arguments, so it is kept no longer than a late `resume_call` needs. */
  prune(): void {
    this.store.run("DELETE FROM approvals WHERE expiresAt < ?", Date.now() - 3_600_000);
    this.store.run("DELETE FROM followed WHERE id NOT IN (SELECT id FROM approvals UNION SELECT id FROM jobs)");
  }

  private addRule({ id, project, action, rememberAs, command }: Approval, prefix?: string): string {
    if (!rememberAs || (prefix !== undefined && !command)) {
      const cause = "Only one command that stays in the sandbox, with its output masked, can be allowed for all time.";
      throw new TrestleError("invalid_arguments", cause, "Approve this one without --always or --prefix.");
    }
    if (prefix === undefined || !command) {
      this.rules.addExact(project, rememberAs, command?.action ?? action);
      return command?.action ?? action;
    }
    const { action: _, ...shown } = command;
    const rule = this.rules.addPrefix(project, shown, prefix);
    this.store.run("UPDATE approvals SET rememberAs = ? WHERE id = ?", rule.key, id);
    return rule.action;
  }

  private record({ tool, project, createdAt }: Approval, outcome: string, channel: Channel): void {
    const time = Date.now();
    this.audit.record({ time, kind: "decision", channel, tool, project, outcome, durationMs: time - createdAt });
  }

  private consoles(): { origin: string; lease: string }[] {
    const offered = this.store.recall<{ origin: string; lease: string }[]>("consoles") ?? [];
    return offered.filter(({ lease }) => this.locks.isAlive(lease));
  }
}

function isOpen({ state }: Pick<Approval, "state">): boolean {
  return state === "pending" || state === "approved";
}

function bindingOf({ project, tool, arguments: args }: Requester, request: ApprovalRequest): string {
  return fingerprint([project, tool, args, request]);
}

function fromRow({ diff, command, ...rest }: Row): Approval {
  // An earlier release stored the diff as text, which begins with a letter.
  const shown = asShownDiff(diff.startsWith("{") ? JSON.parse(diff) : diff);
  return { ...rest, diff: shown, command: command ? JSON.parse(command) : undefined };
}

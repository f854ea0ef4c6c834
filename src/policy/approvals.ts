import { setTimeout as sleep } from "node:timers/promises";
import { TrestleError } from "../base/errors.js";
import { newId } from "../base/ids.js";
import type { Locks } from "../base/locks.js";
import type { ApprovalMode, Settings } from "../base/settings-schema.js";
import { asShownDiff } from "../base/shown-diff.js";
import type { Store } from "../base/store.js";
import {
  type AnswerDetails,
  type Approval,
  type ApprovalRequest,
  type ApprovalState,
  bindingOf,
  type Decision,
  fromRow,
  isOpen,
  JOB_REQUEST,
  type Requester,
  type Row,
  type Summary,
  type SummaryRow,
  summaryOf,
} from "./approval-record.js";
import type { Audit, Channel } from "./audit.js";
import { excerpt } from "./excerpt.js";
import { Masker } from "./masker.js";
import { Outcomes } from "./outcomes.js";
import { type Rule, Rules } from "./rules.js";

export type { Approval, ApprovalRequest } from "./approval-record.js";

const EXPIRY_MS = 10 * 60_000;
const LONGEST_REASON = 2000;
const LONGEST_IN_RECORD = 200;
const IS_PENDING = "state = 'pending' AND expiresAt > ?";
const BOTH = "approvals LEFT JOIN requests USING (id)";
const SUMMARY =
  "id, state, project, channel, client, lease, tool, action, reason, risks, rememberAs, outcome, createdAt, expiresAt";

const TOO_LATE: Record<Exclude<ApprovalState, "pending">, string> = {
  approved: "was already approved",
  denied: "was already denied",
  used: "was already used",
  expired: "has expired, and nothing ran",
  withdrawn: "was withdrawn, since whoever asked no longer waits. Nothing ran",
  revoked: "came from a client that has been signed out. Nothing ran",
};

/** Requests to the owner and their answers. They live in the store, so any process may ask and any may answer. */
export class Approvals {
  readonly rules: Rules;
  readonly outcomes: Outcomes;
  private watchers = 0;

  constructor(
    private readonly store: Store,
    private readonly locks: Locks,
    private readonly audit: Audit,
    private readonly settings: Settings["approvals"],
  ) {
    this.rules = new Rules(store);
    this.outcomes = new Outcomes(store, locks, audit);
  }

  /** A switch applies to every process, until the owner changes the mode in the settings file. */
  get mode(): ApprovalMode {
    const switched = this.store.recall<{ to: ApprovalMode; configured: ApprovalMode }>("approval-mode");
    return switched?.configured === this.settings.mode ? switched.to : this.settings.mode;
  }

  set mode(to: ApprovalMode) {
    this.store.remember("approval-mode", { to, configured: this.settings.mode });
  }

  /** The open approval for exactly this call on exactly this content. A denial never answers it. */
  openFor(requester: Requester, request: ApprovalRequest): Approval | undefined {
    const sql = "SELECT id FROM approvals WHERE binding = ? AND state IN ('pending', 'approved') AND expiresAt > ?";
    const open = this.store.get<{ id: string }>(sql, bindingOf(requester, request), Date.now());
    return open && this.get(open.id);
  }

  /** That approval, or a new one. `shown` is for the result of its `loadDiff`. */
  ask(requester: Requester, request: ApprovalRequest, shown = request.diff): Approval {
    const binding = bindingOf(requester, request);
    const { store } = this;
    // Other processes wait for the transaction, so a long diff is turned into text before it.
    const diff = JSON.stringify(asShownDiff(shown));
    return store.transaction(() => {
      const open = this.openFor(requester, request);
      if (open) return open;
      const { project, channel, tool, client, masker = new Masker() } = requester;
      const { action, reason, risks = [], detail = "", rememberAs = null, command } = request;
      const [id, grantId] = [newId("ap"), client.grantId ?? null];
      // A call or a job may outlast the grant that it came through.
      const isRevoked = grantId && !store.get("SELECT 1 FROM grants WHERE id = ?", grantId);
      store.insert("approvals", {
        ...{ id, binding, project, channel, tool, action, reason, detail, rememberAs },
        ...{ session: requester.session ?? null, clientLabel: client.label ?? null },
        subject: excerpt(action, masker.enforced, LONGEST_IN_RECORD).replace(/\n+/g, " · "),
        state: isRevoked ? "revoked" : "pending",
        arguments: JSON.stringify(requester.arguments),
        command: rememberAs && command ? JSON.stringify(command) : null,
        createdAt: Date.now(),
        expiresAt: Date.now() + EXPIRY_MS,
      });
      if (diff) store.insert("approvalDiffs", { id, diff });
      const { lease } = this.locks;
      store.insert("requests", { id, client: client.name, grantId, risks: JSON.stringify(risks), lease });
      return this.get(id);
    });
  }

  get(id: string): Approval {
    const diff = () => this.store.get<{ diff: string }>("SELECT diff FROM approvalDiffs WHERE id = ?", id)?.diff;
    return fromRow(this.find<Row>("*", id), diff);
  }

  /** For whatever looks often, since the arguments may have many megabytes. */
  summary(id: string): Summary {
    return summaryOf(this.find(SUMMARY, id));
  }

  /** Whether the approval is for exactly this call on exactly this content. */
  fits(id: string, requester: Requester, request: ApprovalRequest): boolean {
    const sql = "SELECT 1 FROM approvals WHERE id = ? AND binding = ?";
    return this.store.get(sql, id, bindingOf(requester, request)) !== undefined;
  }

  /** A recent denial of the same call that the model has not been told of. It is returned once. */
  takeUnreportedDenial(requester: Requester, request: ApprovalRequest): Approval | undefined {
    const sql =
      "UPDATE approvals SET expiresAt = ?1 WHERE binding = ?2 AND state = 'denied' AND expiresAt > ?1 RETURNING id";
    const row = this.store.get<{ id: string }>(sql, Date.now(), bindingOf(requester, request));
    return row && this.get(row.id);
  }

  /** Oldest first. */
  pending(): Summary[] {
    const sql = `SELECT ${SUMMARY} FROM ${BOTH} WHERE ${IS_PENDING} ORDER BY approvals.rowid`;
    const rows = this.store.all<SummaryRow>(sql, Date.now());
    return rows.filter((row) => this.stateOf(row) === "pending").map(summaryOf);
  }

  /** The latest that the owner has answered, newest first. */
  answered(most: number): Summary[] {
    const sql = "SELECT id FROM requests WHERE answeredAt IS NOT NULL ORDER BY answeredAt DESC LIMIT ?";
    return this.store.all<{ id: string }>(sql, most).map(({ id }) => this.summary(id));
  }

  /** Whether the process that asked has ended. */
  hasLostCaller({ lease }: Pick<Summary, "lease">): boolean {
    return lease !== null && !this.locks.isAlive(lease);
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
        const next =
          state === "approved" ? "It can still be denied." : "If it is wanted again, you will be asked anew.";
        throw new TrestleError("invalid_arguments", `${id} ${TOO_LATE[state]}.`, next);
      }
      const action = decision === "always" ? this.addRule(approval, prefix) : approval.action;
      const answered = decision === "denied" ? "denied" : "approved";
      const sql = "UPDATE approvals SET state = ?, denialReason = ? WHERE id = ?";
      this.store.run(sql, answered, (decision === "denied" && reason.trim()) || null, id);
      this.store.run("UPDATE requests SET answeredAt = ? WHERE id = ?", Date.now(), id);
      this.record(approval, decision, channel, decision === "denied" ? reason : "");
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
    return this.summary(id).state;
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
    this.store.transaction(() => {
      this.store.run("DELETE FROM approvals WHERE expiresAt < ?", Date.now() - 3_600_000);
      for (const table of ["requests", "approvalDiffs"])
        this.store.run(`DELETE FROM ${table} WHERE id NOT IN (SELECT id FROM approvals)`);
    });
    this.store.run("DELETE FROM followed WHERE id NOT IN (SELECT id FROM approvals UNION SELECT id FROM jobs)");
  }

  private find<Found extends SummaryRow>(columns: string, id: string): Found {
    const row = this.store.get<Found>(`SELECT ${columns} FROM ${BOTH} WHERE id = ?`, id);
    if (!row) throw new TrestleError("not_found", `There is no approval ${id}.`, "Check the id.");
    return { ...row, state: this.stateOf(row) };
  }

  /** Time runs out, and a job's process dies, with no write to the store. */
  private stateOf(row: SummaryRow): ApprovalState {
    if (!isOpen(row)) return row.state;
    if (row.expiresAt <= Date.now()) return "expired";
    return row.tool === JOB_REQUEST && this.hasLostCaller(row) ? "withdrawn" : row.state;
  }

  private addRule({ id, project, action, rememberAs, command }: Approval, prefix?: string): string {
    if (!rememberAs || (prefix !== undefined && !command)) {
      const cause = "Only one command that stays in the sandbox, with its output masked, can be allowed for all time.";
      throw new TrestleError("invalid_arguments", cause, "Approve this one without --always or --prefix.");
    }
    if (prefix === undefined || !command) {
      this.rules.addExact(project, rememberAs, command?.action ?? action, command);
      return command?.action ?? action;
    }
    const { action: _, ...shown } = command;
    const rule = this.rules.addPrefix(project, shown, prefix);
    this.store.run("UPDATE approvals SET rememberAs = ? WHERE id = ?", rule.key, id);
    return rule.action;
  }

  private record(
    { id, tool: filedAs, project, subject, createdAt, session, clientLabel }: Approval,
    outcome: string,
    channel: Channel,
    reason = "",
  ): void {
    const cause = excerpt(reason, new Masker(), LONGEST_IN_RECORD) || null;
    const entry = { time: Date.now(), durationMs: Date.now() - createdAt, approvalId: id, subject, cause };
    const tool = filedAs === JOB_REQUEST ? "codex" : filedAs;
    this.audit.record({ ...entry, kind: "decision", channel, tool, project, outcome, session, client: clientLabel });
  }

  private consoles(): { origin: string; lease: string }[] {
    const offered = this.store.recall<{ origin: string; lease: string }[]>("consoles") ?? [];
    return offered.filter(({ lease }) => this.locks.isAlive(lease));
  }
}

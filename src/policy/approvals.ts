import { setTimeout as sleep } from "node:timers/promises";
import { TrestleError } from "../base/errors.js";
import { fingerprint, newId } from "../base/ids.js";
import type { Locks } from "../base/locks.js";
import type { ApprovalMode, Settings } from "../base/settings-schema.js";
import { asShownDiff, type ShownDiff } from "../base/shown-diff.js";
import type { Store } from "../base/store.js";
import type { Audit, Channel } from "./audit.js";

const EXPIRY_MS = 10 * 60_000;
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
}

export interface Requester {
  project: string;
  channel: Channel;
  tool: string;
  arguments: Record<string, unknown>;
}

export type ApprovalState = "pending" | "approved" | "denied" | "used" | "expired";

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
  createdAt: number;
  expiresAt: number;
}

export type Decision = "approved" | "always" | "denied";

type Row = Omit<Approval, "diff"> & { diff: string };

export type PendingApproval = Omit<Approval, "state" | "arguments" | "detail" | "diff" | "createdAt">;

export interface Remembered {
  id: string;
  project: string;
  action: string;
}

/** Requests to the owner and their answers. They live in the store, so any process may ask and any may answer. */
export class Approvals {
  private watchers = 0;

  constructor(
    private readonly store: Store,
    private readonly locks: Locks,
    private readonly audit: Audit,
    private readonly settings: Settings["approvals"],
  ) {}

  /** A switch applies to every process, until the owner changes the mode in the settings file. */
  get mode(): ApprovalMode {
    const switched = this.store.recall<{ to: ApprovalMode; configured: ApprovalMode }>("approval-mode");
    return switched?.configured === this.settings.mode ? switched.to : this.settings.mode;
  }

  set mode(to: ApprovalMode) {
    this.store.remember("approval-mode", { to, configured: this.settings.mode });
  }

  /** The open approval for exactly this call on exactly this content, or a new one. */
  ask(requester: Requester, request: ApprovalRequest): Approval {
    const binding = fingerprint([requester.project, requester.tool, requester.arguments, request]);
    return this.store.transaction(() => {
      const open = this.store.get<Row>(
        "SELECT * FROM approvals WHERE binding = ? AND state IN ('pending', 'approved', 'denied') AND expiresAt > ?",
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
        createdAt: Date.now(),
        expiresAt: Date.now() + EXPIRY_MS,
      };
      const diff = approval.diff ? JSON.stringify(approval.diff) : "";
      this.store.insert("approvals", { ...approval, diff, binding });
      return approval;
    });
  }

  get(id: string): Approval {
    const row = this.store.get<Row>("SELECT * FROM approvals WHERE id = ?", id);
    if (!row) throw new TrestleError("not_found", `There is no approval ${id}.`, "Check the id.");
    return fromRow(row.state !== "used" && row.expiresAt <= Date.now() ? { ...row, state: "expired" } : row);
  }

  /** Oldest first. This is asked for several times a second, and a diff may have many megabytes. */
  pending(): PendingApproval[] {
    const columns = "id, project, channel, tool, action, reason, rememberAs, expiresAt";
    return this.store.all(`SELECT ${columns} FROM approvals WHERE ${IS_PENDING} ORDER BY rowid`, Date.now());
  }

  /** The one way to answer, from any channel. The audit record is written in the same transaction. */
  answer(id: string, decision: Decision, channel: Channel): Approval {
    return this.store.transaction(() => {
      const approval = this.get(id);
      const { project, tool, action, rememberAs, state } = approval;
      // A yes can be taken back until it has been used.
      if (state !== "pending" && !(state === "approved" && decision === "denied")) {
        const cause = state === "expired" ? `${id} has expired.` : `${id} was already ${state}.`;
        throw new TrestleError("invalid_arguments", cause, "Have the model send its call again for a new one.");
      }
      if (decision === "always") {
        if (!rememberAs) {
          const cause = "Only a command that stays in the sandbox can be allowed for all time.";
          throw new TrestleError("invalid_arguments", cause, "Approve this one without --always.");
        }
        this.store.insert("remembered", { id: newId("cmd"), project, command: rememberAs, action });
      }
      const answered = decision === "denied" ? "denied" : "approved";
      this.store.run("UPDATE approvals SET state = ? WHERE id = ?", answered, id);
      const durationMs = Date.now() - approval.createdAt;
      this.audit.record({ time: Date.now(), kind: "decision", channel, tool, project, outcome: decision, durationMs });
      return approval;
    });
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

  isRemembered(project: string, command: string): boolean {
    return Boolean(this.store.get("SELECT 1 FROM remembered WHERE project = ? AND command = ?", project, command));
  }

  remembered(): Remembered[] {
    return this.store.all("SELECT id, project, action FROM remembered ORDER BY project, rowid");
  }

  forget(id: string): Remembered | undefined {
    // "Always allow" leaves its approval unused. Mark it used, or the same call could run once more without asking.
    const same = "(project, rememberAs) = (SELECT project, command FROM remembered WHERE id = ?)";
    this.store.run(`UPDATE approvals SET state = 'used' WHERE state = 'approved' AND ${same}`, id);
    return this.store.get("DELETE FROM remembered WHERE id = ? RETURNING id, project, action", id);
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
  }

  private consoles(): { origin: string; lease: string }[] {
    const offered = this.store.recall<{ origin: string; lease: string }[]>("consoles") ?? [];
    return offered.filter(({ lease }) => this.locks.isAlive(lease));
  }
}

function fromRow({ diff, ...rest }: Row): Approval {
  // An earlier release stored the diff as text, which begins with a letter.
  return { ...rest, diff: asShownDiff(diff.startsWith("{") ? JSON.parse(diff) : diff) };
}

import { fingerprint } from "../base/ids.js";
import { asShownDiff, type ShownDiff } from "../base/shown-diff.js";
import type { Channel } from "./audit.js";
import { type Client, clientAt } from "./client.js";
import type { Masker } from "./masker.js";
import type { Report } from "./outcomes.js";
import { describeRisks, type Risk, type RiskKinds } from "./risks.js";
import type { RuleCommand } from "./rules.js";

/** The tool that a request of Codex's is filed under. Its job takes the answer, and no call does. */
export const JOB_REQUEST = "job_status";

/** Something that only the owner may allow. */
export interface ApprovalRequest {
  /** What will happen, such as "Run npm install". */
  action: string;
  /** Why that needs asking. */
  reason: string;
  /** What the owner stands to lose by a yes. */
  risks?: RiskKinds;
  /** Whatever the owner must see in full, such as a commit's message. */
  detail?: string;
  /** It is kept apart from `detail`, so that no text of a model's can pass for a part of the diff. */
  diff?: ShownDiff;
  /** In place of `diff`, where `content` decides it. A resumed call then does not build it a second time. */
  loadDiff?(): Promise<ShownDiff>;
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
  client: Client;
  session?: string;
  /** The project's, which knows the values in its private files. */
  masker?: Masker;
  tool: string;
  arguments: Record<string, unknown>;
}

/** `revoked`: the client that asked has been signed out. */
export type ApprovalState = "pending" | "approved" | "denied" | "used" | "expired" | "withdrawn" | "revoked";

export interface Approval {
  id: string;
  state: ApprovalState;
  project: string;
  channel: Channel;
  /** Who asks, in words. */
  client: string;
  /** With these, the timeline shows the answer beside the call that asked. */
  session: string | null;
  clientLabel: string | null;
  /** The action, masked and cut for the audit record. An earlier release stored none. */
  subject: string | null;
  /** Of the process that asked, or that last waited for the answer. */
  lease: string | null;
  tool: string;
  /** JSON. */
  arguments: string;
  action: string;
  reason: string;
  risks: Risk[];
  detail: string;
  /** A diff may have many megabytes, so it is read only to be shown. */
  loadDiff(): ShownDiff | undefined;
  rememberAs: string | null;
  command?: ApprovalRequest["command"];
  /** What the owner said with a no. */
  denialReason: string | null;
  /** The request that covers this withdrawn one, and more. */
  replacedBy: string | null;
  outcome?: Report;
  createdAt: number;
  expiresAt: number;
}

export type Decision = "approved" | "always" | "denied";

/** `prefix` goes with "always", and `reason` with "denied". */
export interface AnswerDetails {
  prefix?: string;
  reason?: string;
}

/** An approval without its long parts. */
export type Summary = Omit<
  Approval,
  | "arguments"
  | "detail"
  | "loadDiff"
  | "command"
  | "denialReason"
  | "replacedBy"
  | "session"
  | "clientLabel"
  | "subject"
>;

/** An approval of an earlier release has no row in `requests`. */
export type SummaryRow = Omit<Summary, "client" | "risks" | "outcome"> &
  Record<"client" | "risks" | "outcome", string | null>;

export type Row = SummaryRow & Omit<Approval, keyof Summary | "loadDiff" | "command"> & { command: string | null };

export function summaryOf({ client, risks, outcome, ...rest }: SummaryRow): Summary {
  return {
    ...rest,
    client: client ?? clientAt(rest.channel).name,
    risks: describeRisks(JSON.parse(risks ?? "[]")),
    outcome: outcome ? JSON.parse(outcome) : undefined,
  };
}

export function fromRow(row: Row, storedDiff: () => string | undefined): Approval {
  const { command, outcome: _, ...rest } = row;
  const loadDiff = () => {
    const diff = storedDiff();
    // An earlier release stored the diff as text, which begins with a letter.
    return asShownDiff(diff?.startsWith("{") ? JSON.parse(diff) : diff);
  };
  return { ...rest, ...summaryOf(row), loadDiff, command: command ? JSON.parse(command) : undefined };
}

/** A yes to one client of the gateway is no yes to another. */
export function bindingOf({ project, tool, arguments: args, client }: Requester, request: ApprovalRequest): string {
  return fingerprint([project, tool, args, request, ...(client.grantId ? [client.grantId] : [])]);
}

export function isOpen({ state }: Pick<Approval, "state">): boolean {
  return state === "pending" || state === "approved";
}

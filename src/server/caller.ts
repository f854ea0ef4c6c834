import type { Channel } from "../policy/audit.js";
import { type Client, clientAt } from "../policy/client.js";
import type { Roots } from "../policy/roots.js";
import type { Session } from "../workspace/sessions.js";
import type { CardRole } from "./card-contract.js";
import type { HostPlace } from "./host-project.js";

/** Who calls, and through what. */
export interface Caller {
  channel: Channel;
  /** Missing if the channel says all that is known of it. */
  client?: Client;
  signal: AbortSignal;
  /** The host can put a request to the owner. */
  canElicit: boolean;
  /** The approval that the host has just put to the owner. The call comes again with that answer. */
  elicited?: string;
  /** What the card may do, if the host shows it. */
  card?: CardRole;
  progress(message: string): void;
  /** Stands in for `session_token` on the command line. */
  session?: Session;
  /** The thread of the Codex that calls, if one does. */
  codexThread?: string;
  /** The part of the roots that an OAuth grant opens. */
  roots?: Roots;
  host?: HostPlace;
}

export function clientOf({ client, channel }: Caller): Client {
  return client ?? clientAt(channel);
}

export function isOverHttp({ channel }: Caller): boolean {
  return channel === "http" || channel === "gateway";
}

/** A caller in this process, such as a command of the owner's. It has no host to ask through, and shows no progress. */
export function localCaller(details: Partial<Caller>): Caller {
  return { channel: "cli", signal: new AbortController().signal, canElicit: false, progress() {}, ...details };
}

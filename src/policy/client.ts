import type { Channel } from "./audit.js";

/** Who makes a call. */
export interface Client {
  /** For the owner to read. Part of it may be the client's own claim. */
  name: string;
  /** The name that it gives itself, where there is room for no more. */
  label?: string;
  /** The OAuth grant that let it in. Its requests end with that grant. */
  grantId?: string;
}

const UNNAMED: Partial<Record<Channel, string>> = {
  stdio: "An agent on this machine",
  http: "A client with the local token",
  gateway: "A client signed in at the gateway",
  console: "The console",
};

/** A client that is known only by its channel, and perhaps by the name that it gives itself. */
export function clientAt(channel: Channel, claimed?: string): Client {
  const kind = UNNAMED[channel] ?? "The command line";
  return { name: claimed ? `${kind} that calls itself “${claimed}”` : kind, label: claimed };
}

// The owner lets clients in at the gateway, and signs them and the console's browsers out.

import { TrestleError } from "../base/errors.js";
import { listSome } from "../base/wording.js";
import { Grants } from "../connect/gateway/grants.js";
import { type Offer, Pairing } from "../connect/gateway/pairing.js";
import { Servers } from "../connect/servers.js";
import type { Channel } from "../policy/audit.js";
import { Roots } from "../policy/roots.js";
import type { Services } from "../tools/services.js";
import { ConsoleAccess } from "./console-access.js";

/** With `page`, only that sign-in page can use the code. */
export function issuePairingCode(services: Services, offer: Offer, channel: Channel, page?: string) {
  const { store, locks, audit } = services;
  const server = new Servers(store, locks).main();
  const served = server ? new Roots(server.roots, []) : services.roots;
  const outside = served.folders.length > 0 && offer.roots?.find((root) => !served.contain(root));
  if (outside) {
    const next = `Pick a folder under ${served.folders.join(" or ")}.`;
    throw new TrestleError("invalid_arguments", `${outside} is outside the roots.`, next);
  }
  const issued = new Pairing(store).issue(offer, page);
  audit.decided(channel, "pairing_code", offer.scope);
  return issued;
}

/** Without `id` it revokes every grant, and a pairing code that is still unused. Returns the ids that it revoked. */
export function revokeGrants({ store, audit }: Services, id: string | undefined, channel: Channel): string[] {
  const grants = new Grants(store);
  const clients = new Map(grants.list().map((grant) => [grant.id, grant.client]));
  const revoked = (id ? [id] : [...clients.keys()]).filter((each) => grants.revoke(each));
  if (id && revoked.length === 0) {
    throw new TrestleError("not_found", `There is no grant ${id}.`, "trestle grants lists them.");
  }
  if (!id) new Pairing(store).withdraw();
  const subject =
    listSome(
      revoked.flatMap((each) => clients.get(each) ?? []),
      10,
    ) || null;
  audit.decided(channel, "unpair", id ?? "all", null, { subject });
  return revoked;
}

/** Jobs outlast a client's sign-in, since ending one may waste a Codex turn. The owner is told, and can cancel them. */
export function describeJobsLeft({ jobs }: Services): string | undefined {
  const { length } = jobs.active();
  return length > 0 ? `No job was stopped: ${length} still ${length === 1 ? "runs" : "run"}.` : undefined;
}

export function signOutBrowsers({ store, audit }: Services, channel: Channel): void {
  new ConsoleAccess(store).signOutAll();
  audit.decided(channel, "sign_out", "all");
}

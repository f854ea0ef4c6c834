import { resolve } from "node:path";
import type { Command } from "commander";
import { expandHome } from "../base/settings.js";
import { visible } from "../base/visible.js";
import { ago, count, lines } from "../base/wording.js";
import { type Grant, Grants } from "../connect/gateway/grants.js";
import { describeOffer, type Scope } from "../connect/gateway/pairing.js";
import { publicUrls, Servers } from "../connect/servers.js";
import { describeJobsLeft, issuePairingCode, revokeGrants } from "../owner/clients.js";
import { Roots } from "../policy/roots.js";
import { report, withServices } from "./open.js";

export function pair(flags: { scope: Scope; root?: string[]; for?: string }, command: Command): Promise<void> {
  return withServices(command, (services) => {
    const named = flags.root?.map((root) => resolve(expandHome(root)));
    const offer = { scope: flags.scope, roots: named ? [...new Roots(named, []).folders] : null };
    const { code, expiresAt } = issuePairingCode(services, offer, "cli", flags.for?.trim());
    const urls = publicUrls(new Servers(services.store, services.locks).main());
    report(
      command,
      { code, ...offer, expires_at: new Date(expiresAt).toISOString(), public_urls: urls },
      lines(
        `Pairing code: ${code}`,
        `It works once, for five minutes, and lets a client ${describeOffer(offer)}.`,
        urls.length > 0
          ? `Enter it on the page that opens when you add ${urls.join(" or ")}`
          : "No gateway is running: see trestle doctor.",
      ),
    );
  });
}

function grantJson({ createdAt, usedAt, ...rest }: Grant) {
  return { ...rest, created_at: new Date(createdAt).toISOString(), used_at: new Date(usedAt).toISOString() };
}

export function grants(_flags: unknown, command: Command): Promise<void> {
  return withServices(command, ({ store }) => {
    const all = new Grants(store).list();
    const rows = all.map((grant) =>
      visible(`${grant.id}  ${grant.client} may ${describeOffer(grant)} at ${grant.origin}; used ${ago(grant.usedAt)}`),
    );
    report(command, all.map(grantJson), lines(...rows) || "No client has signed in.");
  });
}

export function unpair(id: string | undefined, _flags: unknown, command: Command): Promise<void> {
  return withServices(command, (services) => {
    const revoked = revokeGrants(services, id, "cli");
    const closed = revoked.length > 0 ? " No request that came through one can still be allowed." : "";
    const jobsLeft = closed && describeJobsLeft(services);
    report(
      command,
      { revoked },
      lines(`Revoked ${count(revoked.length, "grant")}.${closed}`, jobsLeft && `${jobsLeft} trestle jobs lists them.`),
    );
  });
}

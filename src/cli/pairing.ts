import { resolve } from "node:path";
import type { Command } from "commander";
import { TrestleError } from "../base/errors.js";
import { expandHome } from "../base/settings.js";
import { visible } from "../base/visible.js";
import { ago, count, lines } from "../base/wording.js";
import { type Grant, Grants } from "../connect/gateway/grants.js";
import { describeOffer, Pairing, type Scope } from "../connect/gateway/pairing.js";
import { Servers } from "../connect/servers.js";
import { Roots } from "../policy/roots.js";
import { report, withServices } from "./open.js";

export function pair(flags: { scope: Scope; root?: string[]; for?: string }, command: Command): Promise<void> {
  return withServices(command, ({ store, locks, roots: configured }) => {
    const server = new Servers(store, locks).main();
    const served = server ? new Roots(server.roots, []) : configured;
    const named = flags.root?.map((root) => resolve(expandHome(root)));
    const roots = named ? [...new Roots(named, []).folders] : null;
    const outside = served.folders.length > 0 && roots?.find((root) => !served.contain(root));
    if (outside)
      throw new TrestleError(
        "invalid_arguments",
        `${outside} is outside the roots.`,
        `Pick a folder under ${served.folders.join(" or ")}.`,
      );

    const offer = { scope: flags.scope, roots };
    const { code, expiresAt } = new Pairing(store).issue(offer, flags.for?.trim());
    const urls = server?.publicOrigins.map((origin) => `${origin}/mcp`) ?? [];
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
  return withServices(command, ({ store, audit }) => {
    const all = new Grants(store);
    const revoked = (id ? [id] : all.list().map((grant) => grant.id)).filter((each) => all.revoke(each));
    if (id && revoked.length === 0)
      throw new TrestleError("not_found", `There is no grant ${id}.`, "trestle grants lists them.");
    if (!id) new Pairing(store).withdraw();
    audit.decided("cli", "unpair", id ?? "all");
    report(command, { revoked }, `Revoked ${count(revoked.length, "grant")}.`);
  });
}

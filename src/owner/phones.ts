// The owner pairs a phone, on which requests can then be answered through a tunnel.

import { isIP } from "node:net";
import { TrestleError } from "../base/errors.js";
import { type Phone, Phones } from "../connect/phone/phones.js";
import { Servers } from "../connect/servers.js";
import type { Channel } from "../policy/audit.js";
import type { Services } from "../tools/services.js";

const ADD_TUNNEL = "Add a tunnel with a public address, such as: trestle setup --tunnel tailscale";

export interface PairedPhone {
  id: string;
  name: string;
  /** The page to open on it. */
  url: string;
  pairedAt: number;
  usedAt: number;
  /** Why it cannot answer at the moment. */
  problem?: string;
}

export function beginPairing(services: Services, channel: Channel) {
  const origin = addressForPhone(services);
  const link = new Phones(services.store).newLink(origin);
  services.audit.decided(channel, "phone_link", "ok");
  const warning = isTemporary(origin)
    ? "This is a quick tunnel. Its address changes whenever it restarts, and you must then pair again."
    : undefined;
  return { ...link, warning };
}

export function confirmPairing(services: Services, code: string, channel: Channel): PairedPhone {
  const phone = new Phones(services.store).confirm(code);
  services.audit.decided(channel, "phone_pair", phone.id);
  return describe(phone, services);
}

/** Without `id` it unpairs every phone. Returns the ids that it unpaired. */
export function unpairPhones({ store, audit }: Services, id: string | undefined, channel: Channel): string[] {
  const removed = new Phones(store).remove(id).map((phone) => phone.id);
  if (id && removed.length === 0)
    throw new TrestleError("not_found", `There is no phone ${id}.`, "trestle phone lists them.");
  for (const each of removed) audit.decided(channel, "phone_unpair", each);
  return removed;
}

export function pairedPhones(services: Services): PairedPhone[] {
  return new Phones(services.store).list().map((phone) => describe(phone, services));
}

function describe({ id, name, origin, pairedAt, usedAt }: Phone, { store, locks }: Services): PairedPhone {
  const server = new Servers(store, locks).main();
  const problem = !server
    ? "Trestle is not running."
    : server.publicOrigins.includes(origin)
      ? undefined
      : "Trestle is no longer at that address, and a passkey works at no other. If the address has changed for good, pair again.";
  return { id, name, url: `${origin}/phone`, pairedAt, usedAt, problem };
}

/** A passkey belongs to a host's name, so an address that lasts is preferred. */
function addressForPhone({ store, locks }: Services): string {
  const server = new Servers(store, locks).main();
  if (!server) throw new TrestleError("not_found", "Trestle is not running.", "Run: trestle start --detach");
  const { publicOrigins, tunnels } = server;
  const named = publicOrigins.filter((origin) => !isIP(new URL(origin).hostname.replace(/^\[|\]$/g, "")));
  const origin = named.find((each) => !isTemporary(each)) ?? named[0];
  if (origin) return origin;
  if (tunnels.some(({ kind, url }) => kind !== "openai" && !url)) {
    throw new TrestleError("not_found", "The tunnel has no public address yet.", "See: trestle doctor");
  }
  const cause = publicOrigins[0]
    ? `A passkey needs a host's name, and ${publicOrigins[0]} has only a number.`
    : tunnels.length > 0
      ? "OpenAI's tunnel carries only ChatGPT's calls, so a phone cannot open a page through it."
      : "Trestle has no public address that a phone could open.";
  throw new TrestleError("not_found", cause, ADD_TUNNEL);
}

function isTemporary(origin: string): boolean {
  return new URL(origin).hostname.endsWith(".trycloudflare.com");
}

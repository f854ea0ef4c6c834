import { lines } from "../../base/wording.js";
import { checkConnection, prerequisites } from "../../connect/doctor.js";
import { Grants } from "../../connect/gateway/grants.js";
import { describeOffer } from "../../connect/gateway/pairing.js";
import { publicUrls, Servers } from "../../connect/servers.js";
import { describeJobsLeft, issuePairingCode, revokeGrants, signOutBrowsers } from "../../owner/clients.js";
import { beginPairing, confirmPairing, pairedPhones, unpairPhones } from "../../owner/phones.js";
import { describeForgotten } from "../../tools/answering.js";
import { forgetCommand, setMode } from "../../tools/owner-actions.js";
import type { Services } from "../../tools/services.js";
import type { ConnectionOutputs, Handlers } from "../contract.js";

export function connectionCalls(services: Services): Pick<Handlers, keyof ConnectionOutputs> {
  const { store, locks, approvals } = services;
  return {
    health: async () => (await Promise.all([checkConnection(services), prerequisites(services)])).flat(),
    permissions: () => ({
      mode: approvals.mode,
      remembered: approvals.remembered(),
      grants: new Grants(store).list().map((grant) => ({ ...grant, allows: describeOffer(grant) })),
      phones: pairedPhones(services),
      publicUrls: publicUrls(new Servers(store, locks).main()),
    }),
    setMode({ mode }) {
      setMode(services, mode, "console");
      return { message: `The approval mode is ${mode}, for every chat.` };
    },
    forget: async ({ id }) => ({ message: await describeForgotten(services, forgetCommand(services, id, "console")) }),
    revoke({ id }) {
      revokeGrants(services, id, "console");
      return {
        message: lines(
          "That client is signed out. Nothing that it has asked for can still be allowed.",
          describeJobsLeft(services),
        ),
      };
    },
    pair: ({ scope }) => issuePairingCode(services, { scope, roots: null }, "console"),
    pairPhone: () => beginPairing(services, "console"),
    confirmPhone: ({ code }) => ({
      message: `Paired. On the phone, open ${confirmPairing(services, code, "console").url}`,
    }),
    unpairPhone({ id }) {
      unpairPhones(services, id, "console");
      return { message: "That phone can no longer see or answer anything." };
    },
    signOut() {
      signOutBrowsers(services, "console");
      return { message: "Every browser is signed out." };
    },
  };
}

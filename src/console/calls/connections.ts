import { checkConnection, prerequisites } from "../../connect/doctor.js";
import { Grants } from "../../connect/gateway/grants.js";
import { describeOffer } from "../../connect/gateway/pairing.js";
import { publicUrls, Servers } from "../../connect/servers.js";
import { issuePairingCode, revokeGrants, signOutBrowsers } from "../../owner/clients.js";
import { forgetCommand, setMode } from "../../tools/owner-actions.js";
import type { Services } from "../../tools/services.js";
import type { Handlers } from "../contract.js";

type Names = "health" | "permissions" | "setMode" | "forget" | "revoke" | "pair" | "signOut";

export function connectionCalls(services: Services): Pick<Handlers, Names> {
  const { store, locks, approvals } = services;
  return {
    health: async () => (await Promise.all([checkConnection(services), prerequisites(services)])).flat(),
    permissions: () => ({
      mode: approvals.mode,
      remembered: approvals.remembered(),
      grants: new Grants(store).list().map((grant) => ({ ...grant, allows: describeOffer(grant) })),
      publicUrls: publicUrls(new Servers(store, locks).main()),
    }),
    setMode({ mode }) {
      setMode(services, mode, "console");
      return { message: `The approval mode is ${mode}, for every chat.` };
    },
    forget({ id }) {
      forgetCommand(services, id, "console");
      return { message: "That command will ask again." };
    },
    revoke({ id }) {
      revokeGrants(services, id, "console");
      return { message: "That client is signed out." };
    },
    pair: ({ scope }) => issuePairingCode(services, { scope, roots: null }, "console"),
    signOut() {
      signOutBrowsers(services, "console");
      return { message: "Every browser is signed out." };
    },
  };
}

import { checkConnection, prerequisites } from "../../connect/doctor.js";
import { Grants } from "../../connect/gateway/grants.js";
import { describeOffer, Pairing } from "../../connect/gateway/pairing.js";
import { Servers } from "../../connect/servers.js";
import type { Services } from "../../tools/services.js";
import type { Access } from "../access.js";
import type { Handlers } from "../contract.js";

type Names = "health" | "permissions" | "setMode" | "forget" | "revoke" | "pair" | "signOut";

export function connectionCalls(services: Services, access: Access): Pick<Handlers, Names> {
  const { store, locks, approvals, audit } = services;
  const grants = new Grants(store);
  return {
    health: async () => (await Promise.all([checkConnection(services), prerequisites(services)])).flat(),
    permissions: () => ({
      mode: approvals.mode,
      remembered: approvals.remembered(),
      grants: grants.list().map((grant) => ({ ...grant, allows: describeOffer(grant) })),
      publicUrls: new Servers(store, locks).main()?.publicOrigins.map((origin) => `${origin}/mcp`) ?? [],
    }),
    setMode({ mode }) {
      approvals.mode = mode;
      audit.decided("console", "mode", mode);
      return { message: `The approval mode is ${mode}, for every chat.` };
    },
    forget({ id }) {
      if (approvals.forget(id)) audit.decided("console", "forget", id);
      return { message: "That command will ask again." };
    },
    revoke({ id }) {
      if (grants.revoke(id)) audit.decided("console", "unpair", id);
      return { message: "That client is signed out." };
    },
    pair: ({ scope }) => new Pairing(store).issue({ scope, roots: null }),
    signOut() {
      access.signOutAll();
      return { message: "Every browser is signed out." };
    },
  };
}

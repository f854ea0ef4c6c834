import type { Adapter, AdapterFactory, AdapterPayload } from "oidc-provider";
import * as errors from "oidc-provider/lib/helpers/errors.js";
import { digest } from "../../base/ids.js";
import type { Store } from "../../base/store.js";
import type { Clients } from "./clients.js";
import type { Grants } from "./grants.js";

/** These exist only once the owner has consented, so strangers cannot make the store grow. */
const STORED_KINDS = ["Grant", "AuthorizationCode", "AccessToken", "RefreshToken"];
/** Used refresh tokens are kept so that a replay is noticed. This many last an hourly client for their whole life. */
const TOKENS_PER_GRANT = 2000;
const SIGN_INS_KEPT = 10_000;

/** Hosts refresh in parallel, and some repeat a refresh over a minute late. Any use beyond this is a replay. */
const REFRESH_GRACE = { seconds: 120, uses: 10 };

const nothing = async () => undefined;
const UNUSED: Adapter = {
  upsert: nothing,
  find: nothing,
  findByUid: nothing,
  findByUserCode: nothing,
  consume: nothing,
  destroy: nothing,
  revokeByGrantId: nothing,
};

/** Where oidc-provider keeps each kind of thing. */
export function storage(store: Store, grants: Grants, clients: Clients): AdapterFactory {
  return (kind) => {
    if (kind === "Client") return { ...UNUSED, find: async (id) => clients.find(id) };
    return STORED_KINDS.includes(kind) ? inStore(kind, store, grants) : inMemory();
  };
}

/** A token is its own id, so only the id's digest is stored. */
function inStore(kind: string, store: Store, grants: Grants): Adapter {
  const where = "WHERE kind = ? AND digest = ?";
  const { seconds, uses } = REFRESH_GRACE;
  const inGrace = `kind = 'RefreshToken' AND consumed > unixepoch() - ${seconds} AND uses < ${uses}`;
  const isUsable = `(consumed IS NULL OR ${inGrace})`;
  return {
    ...UNUSED,
    async upsert(id, { jti: _, ...payload }, lifeSeconds = 0) {
      const grantId = payload.grantId ?? id;
      const expiresAt = Date.now() + lifeSeconds * 1000;
      store.insert("tokens", { kind, digest: digest(id), grantId, payload: JSON.stringify(payload), expiresAt });
      store.run(
        `DELETE FROM tokens WHERE rowid IN (
           SELECT rowid FROM tokens WHERE grantId = ? AND kind != 'Grant' ORDER BY rowid DESC LIMIT -1 OFFSET ?)`,
        grantId,
        TOKENS_PER_GRANT,
      );
      grants.prune();
    },
    async find(id) {
      const row = store.get<{ payload: string; consumed: number | null }>(
        `SELECT payload, iif(${isUsable}, NULL, consumed) AS consumed FROM tokens ${where}`,
        kind,
        digest(id),
      );
      return row && { ...JSON.parse(row.payload), jti: id, consumed: row.consumed ?? undefined };
    },
    async consume(id) {
      store.transaction(() => {
        const sql = `UPDATE tokens SET uses = uses + 1 ${where} AND ${isUsable} RETURNING grantId, consumed`;
        const row = store.get<{ grantId: string; consumed: number | null }>(sql, kind, digest(id));
        // oidc-provider looks first and consumes later, which two requests can both do.
        if (!row) throw new errors.InvalidGrant("already used");
        if (row.consumed !== null) return;
        // Each repeat got a token of its own. They are all used up together, or a thief could keep one for good.
        const all = "UPDATE tokens SET consumed = unixepoch() WHERE kind = ? AND grantId = ? AND consumed IS NULL";
        store.run(all, kind, row.grantId);
      });
    },
    async destroy(id) {
      if (kind === "Grant") grants.revoke(id);
      else store.run(`DELETE FROM tokens ${where}`, kind, digest(id));
    },
    async revokeByGrantId(grantId) {
      store.run("DELETE FROM tokens WHERE kind = ? AND grantId = ?", kind, grantId);
    },
  };
}

/** For what anyone can start, such as a sign-in. oidc-provider checks the expiry of what it finds. */
function inMemory(): Adapter {
  const entries = new Map<string, AdapterPayload>();
  return {
    ...UNUSED,
    async upsert(id, payload) {
      entries.set(id, payload);
      for (const [oldest, { exp = 0 }] of entries) {
        if (entries.size <= SIGN_INS_KEPT && exp * 1000 > Date.now()) break;
        entries.delete(oldest);
      }
    },
    find: async (id) => entries.get(id),
    findByUid: async (uid) => [...entries.values()].find((payload) => payload.uid === uid),
    destroy: async (id) => void entries.delete(id),
  };
}

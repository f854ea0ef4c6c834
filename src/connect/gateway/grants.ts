import { digest } from "../../base/ids.js";
import type { Store } from "../../base/store.js";
import type { Offer } from "./pairing.js";

/** A client that the owner has let in. */
export interface Grant extends Offer {
  id: string;
  /** The name that the client gave itself, and the host to which it had the browser return. */
  client: string;
  /** The public address at which it signed in. Its tokens work at no other. */
  origin: string;
  createdAt: number;
  usedAt: number;
}

type Row = Omit<Grant, "roots"> & { roots: string };

/** Lets the token request of a new grant arrive before the grant counts as unused. */
const SIGN_IN_MS = 15 * 60_000;

export class Grants {
  constructor(private readonly store: Store) {}

  add(grant: Omit<Grant, "createdAt" | "usedAt">): void {
    this.store.insert("grants", {
      ...grant,
      roots: JSON.stringify(grant.roots),
      createdAt: Date.now(),
      usedAt: Date.now(),
    });
  }

  /** Those that still have a token, oldest first. */
  list(): Grant[] {
    this.prune();
    return this.store.all<Row>("SELECT * FROM grants ORDER BY createdAt").map(fromRow);
  }

  /** What an access token opens at one of `audiences`, if anything. A token may have less scope than its grant. */
  admit(token: string, audiences: readonly string[]): Grant | undefined {
    const row = this.store.get<Row & { payload: string }>(
      `SELECT grants.*, payload FROM tokens JOIN grants ON grants.id = grantId
       WHERE kind = 'AccessToken' AND digest = ? AND expiresAt > ?`,
      digest(token),
      Date.now(),
    );
    if (!row) return undefined;
    const { aud, scope = "" }: { aud: string; scope?: string } = JSON.parse(row.payload);
    if (!audiences.includes(aud)) return undefined;
    if (row.usedAt < Date.now() - 60_000)
      this.store.run("UPDATE grants SET usedAt = ? WHERE id = ?", Date.now(), row.id);
    return { ...fromRow(row), scope: scope.split(" ").includes("write") ? row.scope : "read" };
  }

  /** Its tokens stop working at once, in every process, and what it has asked the owner can no longer run. */
  revoke(id: string): boolean {
    return this.store.transaction(() => {
      this.store.run("DELETE FROM tokens WHERE grantId = ?", id);
      this.store.run(
        `UPDATE approvals SET state = 'revoked'
         WHERE state IN ('pending', 'approved') AND id IN (SELECT id FROM requests WHERE grantId = ?)`,
        id,
      );
      return this.store.run("DELETE FROM grants WHERE id = ?", id) === 1;
    });
  }

  prune(): void {
    this.store.run("DELETE FROM tokens WHERE expiresAt < ?", Date.now());
    const unused = this.store.all<Pick<Grant, "id">>(
      "SELECT id FROM grants WHERE createdAt < ? AND id NOT IN (SELECT grantId FROM tokens WHERE kind != 'Grant')",
      Date.now() - SIGN_IN_MS,
    );
    for (const { id } of unused) this.revoke(id);
  }
}

function fromRow({ id, client, origin, scope, roots, createdAt, usedAt }: Row): Grant {
  return { id, client, origin, scope, roots: JSON.parse(roots), createdAt, usedAt };
}

import { TrestleError } from "../base/errors.js";
import { digest, newSecret } from "../base/ids.js";
import type { Store } from "../base/store.js";

const EXPIRY_MS = 30 * 86_400_000;

export interface Session {
  /** The token's digest. The token itself is stored nowhere. */
  id: string;
  project: string;
}

/** A session ties a chat to one project. Its token alone names it, so it outlives connections and restarts. */
export class Sessions {
  constructor(private readonly store: Store) {}

  /** Returns the token. */
  begin(project: string): string {
    const token = `ts_${newSecret(12)}`;
    this.store.insert("sessions", { id: digest(token), project, usedAt: Date.now() });
    return token;
  }

  resume(token: string): Session {
    const id = digest(token.trim());
    const row = this.store.get<Session & { usedAt: number }>("SELECT * FROM sessions WHERE id = ?", id);
    if (!row || row.usedAt < Date.now() - EXPIRY_MS) {
      const cause = token ? "That session_token is unknown or has expired." : "This tool needs session_token.";
      throw new TrestleError("invalid_session", cause, "Call init on the project to get one.");
    }
    if (row.usedAt < Date.now() - 60_000) this.store.run("UPDATE sessions SET usedAt = ? WHERE id = ?", Date.now(), id);
    return { id, project: row.project };
  }

  prune(): void {
    this.store.run("DELETE FROM sessions WHERE usedAt < ?", Date.now() - EXPIRY_MS);
    // A session that is alive must not forget a read, or a stale edit would pass. Those of the command line have no row.
    const sql = "DELETE FROM reads WHERE readAt < ? AND session NOT IN (SELECT id FROM sessions)";
    this.store.run(sql, Date.now() - EXPIRY_MS);
  }
}

import { randomInt } from "node:crypto";
import { digest, isSameSecret } from "../../base/ids.js";
import type { Store } from "../../base/store.js";

/** No 0, 1, I, L or O, which are mistaken for one another. */
const SYMBOLS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ";
const LIFE_MS = 5 * 60_000;
const ATTEMPTS = 5;

export const SCOPES = ["read", "write"] as const;
export type Scope = (typeof SCOPES)[number];

/** What the owner gives to whoever enters a code. */
export interface Offer {
  scope: Scope;
  /** Real paths. Null stands for the server's roots, whatever they are at the time of a call. */
  roots: string[] | null;
}

export function describeOffer({ scope, roots }: Offer): string {
  return `${scope === "write" ? "read and write" : "read"} ${roots?.join(", ") ?? "all roots"}`;
}

interface LiveCode extends Offer {
  digest: string;
  expiresAt: number;
  attemptsLeft: number;
  page?: string;
}

export type Redemption = { offer: Offer } | { refused: "none" | "wrong" | "spent" };

/** The owner's consent to an OAuth client: one short code at a time, which works once. */
export class Pairing {
  constructor(private readonly store: Store) {}

  /** With `page`, only that sign-in page can use the code or its attempts, so a stranger's guesses cannot spoil it. */
  issue(offer: Offer, page?: string): { code: string; expiresAt: number } {
    const symbols = Array.from({ length: 8 }, () => SYMBOLS[randomInt(SYMBOLS.length)]).join("");
    const expiresAt = Date.now() + LIFE_MS;
    const live: LiveCode = { ...offer, digest: digest(symbols), expiresAt, attemptsLeft: ATTEMPTS, page };
    this.store.remember("pairing", live);
    return { code: `${symbols.slice(0, 4)}-${symbols.slice(4)}`, expiresAt };
  }

  redeem(typed: string, page: string): Redemption {
    return this.store.transaction((): Redemption => {
      const live = this.store.recall<LiveCode | null>("pairing");
      if (!live || live.expiresAt <= Date.now() || (live.page ?? page) !== page) return { refused: "none" };
      if (live.attemptsLeft === 0) return { refused: "spent" };
      const symbols = typed
        .normalize("NFKC")
        .toUpperCase()
        .replace(/[^A-Z0-9]/g, "");
      if (isSameSecret(digest(symbols), live.digest)) {
        this.withdraw();
        return { offer: { scope: live.scope, roots: live.roots } };
      }
      this.store.remember("pairing", { ...live, attemptsLeft: live.attemptsLeft - 1 });
      return { refused: live.attemptsLeft > 1 ? "wrong" : "spent" };
    });
  }

  withdraw(): void {
    this.store.remember("pairing", null);
  }
}

import { randomInt } from "node:crypto";
import { TrestleError } from "../../base/errors.js";
import { digest, isSameSecret, newId, newSecret } from "../../base/ids.js";
import type { Store } from "../../base/store.js";

const PAIRING_MS = 5 * 60_000;
const STATE = "phone-pairing";

export interface Passkey {
  credentialId: string;
  /** Base64url. */
  publicKey: string;
  counter: number;
}

export interface Phone extends Passkey {
  id: string;
  name: string;
  /** The public address at which it was paired. Its passkey works at no other. */
  origin: string;
  pairedAt: number;
  usedAt: number;
}

/** A pairing has either a link that is still unused, or the phone that has used it. Both secrets are digests. */
interface OpenPairing {
  origin: string;
  expiresAt: number;
  link?: string;
  candidate?: Passkey & { name: string; code: string };
}

/**
 * The paired phones. Pairing takes two secrets, one in each direction: the link, which the phone scans, and a code, which
 * the owner reads off the phone. So someone who sees the link, as a model may in a screenshot, still cannot pair.
 */
export class Phones {
  constructor(private readonly store: Store) {}

  list(): Phone[] {
    return this.store.all("SELECT * FROM phones ORDER BY pairedAt");
  }

  at(origin: string): Phone[] {
    return this.list().filter((phone) => phone.origin === origin);
  }

  /** Whether the phone's page exists at this address. */
  isServed(origin: string): boolean {
    return this.at(origin).length > 0 || this.pairing?.origin === origin;
  }

  /** The secret is in the fragment, which no browser sends and so no tunnel logs. */
  newLink(origin: string): { url: string; expiresAt: number } {
    const [link, expiresAt] = [newSecret(16), Date.now() + PAIRING_MS];
    this.pairing = { origin, expiresAt, link: digest(link) };
    return { url: `${origin}/phone#${link}`, expiresAt };
  }

  checkLink(origin: string, link: string): void {
    const open = this.pairing;
    if (open?.origin === origin && open.link && isSameSecret(digest(link), open.link)) return;
    throw new TrestleError("refused", "This QR code has been used, or has expired.", "Get a new one on your computer.");
  }

  /** Uses the link up. Returns the code for the phone to show. */
  offer(origin: string, link: string, phone: Passkey & { name: string }): string {
    return this.store.transaction(() => {
      this.checkLink(origin, link);
      const code = String(randomInt(1_000_000)).padStart(6, "0");
      this.pairing = { origin, expiresAt: Date.now() + PAIRING_MS, candidate: { ...phone, code: digest(code) } };
      return code;
    });
  }

  confirm(typed: string): Phone {
    return this.store.transaction(() => {
      const open = this.pairing;
      if (!open)
        throw new TrestleError("not_found", "No pairing is under way: one lasts five minutes.", "Start again.");
      if (!open.candidate) {
        const next = "Scan the QR code, and create the passkey on the phone. It then shows the code.";
        throw new TrestleError("out_of_order", "No phone has made a passkey yet.", next);
      }
      const { code, ...candidate } = open.candidate;
      if (!isSameSecret(digest(typed.normalize("NFKC").replace(/\D/g, "")), code)) {
        const next = "Check it. If your phone shows no code, someone else has used the QR code: start again.";
        throw new TrestleError("invalid_arguments", "That is not the code that the phone shows.", next);
      }
      const phone = { ...candidate, id: newId("phone"), origin: open.origin, pairedAt: Date.now(), usedAt: Date.now() };
      this.store.insert("phones", phone);
      this.pairing = undefined;
      return phone;
    });
  }

  noteUse(id: string, counter: number): void {
    this.store.run("UPDATE phones SET counter = ?, usedAt = ? WHERE id = ?", counter, Date.now(), id);
  }

  /** Without `id` it removes them all, and ends a pairing that is under way. */
  remove(id?: string): Phone[] {
    if (!id) this.pairing = undefined;
    return this.store.all("DELETE FROM phones WHERE id = coalesce(?, id) RETURNING *", id || null);
  }

  private get pairing(): OpenPairing | undefined {
    const open = this.store.recall<OpenPairing | null>(STATE);
    return open && open.expiresAt > Date.now() ? open : undefined;
  }

  private set pairing(open: OpenPairing | undefined) {
    this.store.remember(STATE, open ?? null);
  }
}

import { digest, newSecret } from "../base/ids.js";
import type { Store } from "../base/store.js";
import type { Channel } from "../policy/audit.js";
import type { Services } from "../tools/services.js";

const LINK_MS = 5 * 60_000;
export const SIGN_IN_MS = 30 * 86_400_000;
const MOST_KEPT = 20;

/**
 * Browsers send a cookie to every port of a host, so any local server that the owner visits gets it. A call therefore
 * needs the key too, which the page keeps in storage that belongs to this port alone.
 */
export interface SignIn {
  cookie: string;
  key: string;
}

/** Only the digests of the secrets are stored. */
interface Stored {
  links: { code: string; expiresAt: number }[];
  signIns: (SignIn & { expiresAt: number })[];
}

/** Who may open the console: the browser that was first to follow a link from `trestle console`. */
export class ConsoleAccess {
  constructor(private readonly store: Store) {}

  newLink(origin: string): { url: string; expiresAt: number } {
    const [code, expiresAt] = [newSecret(), Date.now() + LINK_MS];
    this.change(({ links }) => links.push({ code: digest(code), expiresAt }));
    return { url: `${origin}/enter?code=${code}`, expiresAt };
  }

  /** The new sign-in takes the place of the one whose cookie the browser has. */
  follow(code: string, oldCookie = ""): SignIn | undefined {
    if (!this.stored().links.some((link) => link.code === digest(code))) return undefined;
    return this.change((stored) => {
      const index = stored.links.findIndex((link) => link.code === digest(code));
      if (index < 0) return undefined;
      const [cookie, key] = [newSecret(), newSecret()];
      stored.links.splice(index, 1);
      stored.signIns = stored.signIns.filter((each) => each.cookie !== digest(oldCookie));
      stored.signIns.push({ cookie: digest(cookie), key: digest(key), expiresAt: Date.now() + SIGN_IN_MS });
      return { cookie, key };
    });
  }

  knows(cookie: string): boolean {
    return this.stored().signIns.some((each) => each.cookie === digest(cookie));
  }

  admits({ cookie, key }: SignIn): boolean {
    return this.stored().signIns.some((each) => each.cookie === digest(cookie) && each.key === digest(key));
  }

  signOutAll(): void {
    this.change((stored) => Object.assign(stored, { links: [], signIns: [] }));
  }

  private stored(): Stored {
    const { links = [], signIns = [] } = this.store.recall<Stored>("console-access") ?? {};
    const isLive = ({ expiresAt }: { expiresAt: number }) => expiresAt > Date.now();
    return { links: links.filter(isLive).slice(-MOST_KEPT), signIns: signIns.filter(isLive).slice(-MOST_KEPT) };
  }

  private change<T>(work: (stored: Stored) => T): T {
    return this.store.transaction(() => {
      const stored = this.stored();
      const result = work(stored);
      this.store.remember("console-access", stored);
      return result;
    });
  }
}

/** Whoever follows the link can approve, so issuing one is recorded. */
export function issueConsoleLink({ store, audit }: Services, origin: string, channel: Channel) {
  const link = new ConsoleAccess(store).newLink(origin);
  audit.decided(channel, "console_link", "ok");
  return link;
}

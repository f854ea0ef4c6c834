import { fingerprint } from "../base/ids.js";
import type { ProfileName, Settings } from "../base/settings-schema.js";
import type { Store } from "../base/store.js";
import type { AuditEntry } from "../policy/audit.js";
import { listTools, PROFILE_BY_NAME } from "./profiles.js";

const TRANSPORTS = ["http", "gateway", "stdio"] as const;
export type Transport = (typeof TRANSPORTS)[number];

/** Anyone can send any number of requests to the gateway, so a repeated arrival is noted once in this time. */
const REPEAT_MS = 1000;

export interface TransportEvent {
  time: number;
  what: string;
}

export interface TransportState {
  channel: Transport;
  arrival?: TransportEvent;
  success?: TransportEvent;
}

type Listings = Partial<Record<ProfileName, string>>;

/** What last happened at each channel, so that the owner can tell how far a failed call came. */
export class TransportStatus {
  private readonly notedAt = new Map<string, number>();

  constructor(
    private readonly store: Store,
    private readonly settings: Settings,
  ) {}

  /** `what` is one of a few fixed texts, never the caller's own. */
  arrived(channel: Transport, what: string): void {
    const time = Date.now();
    if (time - (this.notedAt.get(channel + what) ?? 0) < REPEAT_MS) return;
    this.notedAt.set(channel + what, time);
    this.store.remember(`arrival:${channel}`, { time, what } satisfies TransportEvent);
  }

  /** Leaves the last call at a channel out of `states`. Setup's own would look as if a client had come through. */
  disownLatest(channel: Transport): void {
    const latest = this.store.get<{ seq: number }>("SELECT max(seq) AS seq FROM audit WHERE channel = ?", channel);
    this.store.remember("own-calls", [...this.ownCalls.slice(-50), latest?.seq ?? 0]);
  }

  states(): TransportState[] {
    return TRANSPORTS.map((channel) => {
      const latest = (condition: string) =>
        this.store.get<AuditEntry>(
          `SELECT * FROM audit WHERE channel = ? AND kind != 'decision' AND ${condition}
           AND seq NOT IN (SELECT value FROM json_each(?)) ORDER BY seq DESC LIMIT 1`,
          channel,
          JSON.stringify(this.ownCalls),
        );
      const [call, success] = [latest("1"), latest("outcome = 'ok'")];
      const request = this.store.recall<TransportEvent>(`arrival:${channel}`);
      const ended = call && { time: call.time, what: `${call.tool}: ${call.outcome}` };
      return {
        channel,
        arrival: ended && ended.time >= (request?.time ?? 0) ? ended : request,
        success: success && { time: success.time, what: success.tool },
      };
    });
  }

  /** Notes that a client has fetched a profile's tools. ChatGPT keeps them until its user refreshes. */
  listed(channel: Transport, profile: ProfileName): void {
    try {
      const listings = this.store.recall<Listings>(`listed:${channel}`);
      this.store.remember(`listed:${channel}`, { ...listings, [profile]: this.listing(profile) });
    } catch {
      // The host must get its tools all the same, or no call could tell it what is wrong with the store.
    }
  }

  /** The profiles whose tools or instructions have changed since they were last fetched at a channel. */
  outdated(channel: Transport): ProfileName[] {
    const listings = this.store.recall<Listings>(`listed:${channel}`) ?? {};
    const names = Object.values(PROFILE_BY_NAME).map(({ name }) => name);
    return names.filter((name) => name in listings && listings[name] !== this.listing(name));
  }

  private get ownCalls(): number[] {
    return this.store.recall<number[]>("own-calls") ?? [];
  }

  private listing(name: ProfileName): string {
    const profile = PROFILE_BY_NAME[name];
    return fingerprint([
      listTools(profile, this.settings),
      profile.instructions(this.settings),
      this.settings.approvals.card,
      this.settings.followJobs,
    ]);
  }
}

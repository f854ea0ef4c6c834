import { createContext } from "preact";
import { useEffect, useState } from "preact/hooks";
import { visible } from "../../base/visible.js";
import { clip } from "../../base/wording.js";
import type { Overview, WaitingApproval } from "../contract.js";
import { call, pause, SignedOut } from "./api.js";

const RETRY_MS = 1500;

export interface Live {
  link: "connecting" | "live" | "lost" | "signed-out";
  overview: Overview;
  /** When the server last said that something may have changed. */
  heardAt: number;
}

const CONNECTING: Live = {
  link: "connecting",
  overview: { revision: "", approvals: [], activeJobs: 0, waitingConsultations: 0, projects: [], home: "" },
  heardAt: 0,
};

export const LiveContext = createContext(CONNECTING);

/** A browser allows six connections to a host, so one tab waits on the server and tells the others. */
export function useLive(): Live {
  const [live, setLive] = useState(CONNECTING);
  useEffect(() => {
    const channel = new BroadcastChannel("live");
    channel.onmessage = ({ data }: MessageEvent<Live>) => setLive(data);
    hear(CONNECTING).then((first) => setLive((now) => (now === CONNECTING ? first : now)));
    navigator.locks.request("live", async () => {
      for (let last = CONNECTING; ; ) {
        const next = await hear(last);
        if (last !== CONNECTING) notify(next.overview.approvals, last.overview.approvals);
        last = next;
        setLive(next);
        channel.postMessage(next);
        if (next.link !== "live") await pause(RETRY_MS);
      }
    });
  }, []);
  return live;
}

function hear(last: Live): Promise<Live> {
  return call("overview", { after: last.link === "live" ? last.overview.revision : undefined }).then(
    (overview) => ({ link: "live", overview, heardAt: Date.now() }),
    (error) => ({ ...last, link: error instanceof SignedOut ? "signed-out" : "lost" }),
  );
}

const notifications = new Map<string, Notification>();

function notify(waiting: WaitingApproval[], known: WaitingApproval[]): void {
  for (const [id, notification] of notifications) {
    if (waiting.some((each) => each.id === id)) continue;
    notifications.delete(id);
    notification.close();
  }
  const fresh = waiting.findLast(({ id }) => !known.some((each) => each.id === id));
  if (!fresh || Notification.permission !== "granted") return;
  const body = `${clip(visible(fresh.action), 200)}\n${visible(fresh.client)}`;
  const notification = new Notification("Trestle waits for your answer", { body, tag: fresh.id });
  notifications.set(fresh.id, notification);
  notification.onclick = () => {
    window.focus();
    location.hash = `approvals/${fresh.id}`;
  };
}

import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { CallName, Input, Outputs } from "../contract.js";
import { call, messageOf, pause } from "./api.js";
import { LiveContext } from "./live.js";

const RETRY_MS = 1000;

type Data<Name extends CallName> = NonNullable<Outputs[Name]>;

interface Pace<Name extends CallName> {
  /** The least time between two requests. */
  restMs?: number;
  /** True of an answer that can no longer change. */
  isFinal?(data: Data<Name>): boolean;
}

/** The answer to a call, asked for again when something has changed and the page is in sight, one at a time. */
export function useCall<Name extends CallName>(
  name: Name,
  input: Input<Name>,
  { restMs = 300, isFinal }: Pace<Name> = {},
): { data?: Data<Name>; error?: string; reload(): void } {
  const { heardAt } = useContext(LiveContext);
  const request = JSON.stringify(input);
  const [loaded, setLoaded] = useState<{ request: string; data?: Data<Name>; error?: string }>();
  const wake = useRef(() => {});

  useEffect(() => {
    let isWanted = true;
    (async () => {
      // After a failure the last answer stays, and with it whatever the owner has typed into it.
      let data: Data<Name> | undefined;
      while (isWanted) {
        const changed = new Promise<void>((resume) => {
          wake.current = resume;
        });
        let error: string | undefined;
        try {
          const known = data && "digest" in data ? data.digest : undefined;
          data = (await call(name, { ...JSON.parse(request), known })) ?? data;
        } catch (thrown) {
          error = messageOf(thrown);
        }
        if (isWanted) setLoaded({ request, data, error });
        if (data && isFinal?.(data)) return;
        await Promise.all([changed, pause(error ? RETRY_MS : restMs)]);
        await inSight();
      }
    })();
    return () => {
      isWanted = false;
    };
  }, [name, request, restMs]);

  const seenAt = useRef(heardAt);
  useEffect(() => {
    if (seenAt.current !== heardAt) wake.current();
    seenAt.current = heardAt;
  }, [heardAt]);

  // The store says nothing of a save in an editor, from which the owner may just have come.
  useEffect(() => {
    const look = () => wake.current();
    addEventListener("focus", look);
    return () => removeEventListener("focus", look);
  }, []);

  return { ...(loaded?.request === request && loaded), reload: () => wake.current() };
}

/** Some views take a snapshot of a project, or send requests through its tunnels, each time that they are asked for. */
export async function inSight(): Promise<void> {
  if (document.hidden) await new Promise((seen) => document.addEventListener("visibilitychange", seen, { once: true }));
}

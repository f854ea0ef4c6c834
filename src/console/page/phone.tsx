// The page on a paired phone. The gateway serves it, and it can only show and answer what waits.

import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { visible, visibleLines } from "../../base/visible.js";
import type { Outputs } from "../../connect/phone/contract.js";
import { messageOf, pause, SignedOut } from "./api.js";
import { Action, Notices, useIsRead } from "./notices.js";
import { ErrorMessage } from "./parts.js";
import { call, pair, sendAnswer, unlock } from "./phone-api.js";
import { DenialReason, RequestText } from "./request.js";

const POLL_MS = 1500;

function Phone() {
  const [link, setLink] = useState(location.hash.slice(1));
  const [code, setCode] = useState<string>();
  const [isUnlocked, setUnlocked] = useState(false);
  useEffect(() => addEventListener("hashchange", () => setLink(location.hash.slice(1))), []);
  const create = async () => {
    setCode(await pair(link));
    setLink("");
    history.replaceState(null, "", "/phone");
    return undefined;
  };
  const open = async () => {
    await unlock();
    setCode(undefined);
    setUnlocked(true);
    return undefined;
  };
  return (
    <Notices>
      <main>
        <h1>Trestle approvals</h1>
        {link ? (
          <section class="panel">
            <h2>Pair this phone</h2>
            <p>It gets a passkey, with which you can allow or deny what a model asks to do on your computer.</p>
            <Action key="create" kind="primary" run={create}>
              Create a passkey
            </Action>
          </section>
        ) : isUnlocked ? (
          <Waiting lock={() => setUnlocked(false)} />
        ) : (
          <section class="panel">
            <h2>{code ? "Enter this code on your computer" : "Locked"}</h2>
            {code && <output class="code">{code.replace(/.../, "$& ")}</output>}
            <p>{code ? "Then bookmark this page, and unlock it." : "Unlock this page to see what waits for you."}</p>
            <Action key="unlock" kind="primary" run={open}>
              Unlock
            </Action>
          </section>
        )}
      </main>
    </Notices>
  );
}

/** It asks only while the page is in sight, because a call waits for the owner for as long as it does. */
function useWaiting(lock: () => void) {
  const [state, setState] = useState<{ data?: Outputs["waiting"]; error?: string }>({});
  const refresh = () =>
    call("waiting", {}).then(
      (data) => setState({ data }),
      (error) => (error instanceof SignedOut ? lock() : setState(({ data }) => ({ data, error: messageOf(error) }))),
    );
  useEffect(() => {
    let isWanted = true;
    (async () => {
      for (; isWanted; await pause(POLL_MS)) if (!document.hidden) await refresh();
    })();
    return () => {
      isWanted = false;
    };
  }, []);
  return { ...state, refresh };
}

function Waiting({ lock }: { lock(): void }) {
  const { data, error, refresh } = useWaiting(lock);
  const [picked, pick] = useState<string>();
  const { requests = [], outcome } = data ?? {};
  const chosen = requests.find(({ id }) => id === picked) ?? requests[0];
  const place = chosen ? requests.indexOf(chosen) + 1 : 0;
  useEffect(() => {
    document.title = requests.length > 0 ? `(${requests.length}) Approval waiting · Trestle` : "Trestle";
    return () => {
      document.title = "Trestle";
    };
  }, [requests.length]);
  return (
    <>
      <ErrorMessage error={error} />
      <div role="status">
        {outcome && (
          <p class={outcome.failed ? "outcome-text bad" : "outcome-text"}>
            <strong>Your last answer:</strong> {visibleLines(outcome.message)}
          </p>
        )}
      </div>
      {requests.length > 1 && (
        <div class="actions">
          <span>
            Request {place} of {requests.length}
          </span>
          <button type="button" onClick={() => pick(requests[place % requests.length]?.id)}>
            Next
          </button>
        </div>
      )}
      {chosen && <Request key={chosen.id} {...chosen} onAnswer={refresh} />}
      {data && !chosen && (
        <section class="panel">
          <h2>Nothing waits for you</h2>
          <p class="muted">While this page is open, a request appears here and its call waits for your answer.</p>
        </section>
      )}
    </>
  );
}

function Request({ id, isAbandoned, onAnswer }: { id: string; isAbandoned: boolean; onAnswer(): Promise<void> }) {
  const [{ shown, error }, setLoaded] = useState<{ shown?: Outputs["request"]; error?: string }>({});
  const [reason, setReason] = useState("");
  const isRead = useIsRead(shown && id);
  const load = () =>
    call("request", { id }).then(
      (loaded) => void setLoaded({ shown: loaded }),
      (thrown) => void setLoaded({ error: messageOf(thrown) }),
    );
  useEffect(() => void load(), [id]);
  const answer = (decision: "approved" | "denied") => async () => {
    await sendAnswer({ id, decision, reason });
    await onAnswer();
    return undefined;
  };
  if (!shown) {
    return error ? (
      <section class="panel">
        <ErrorMessage error={error} />
        <Action run={load}>Try again</Action>
      </section>
    ) : null;
  }
  return (
    <article class="panel question" aria-label={id}>
      {shown.isMasked && <p class="more">What looks like a secret is masked here. The console shows all of it.</p>}
      <RequestText {...shown} project={visible(shown.project)} isAbandoned={isAbandoned} />
      <form class="actions pinned" onSubmit={(event) => event.preventDefault()}>
        <Action kind="primary" disabled={!isRead} run={answer("approved")}>
          Allow once
        </Action>
        <Action kind="danger" submits disabled={!isRead} run={answer("denied")}>
          Deny
        </Action>
        <DenialReason onInput={setReason} />
      </form>
    </article>
  );
}

render(<Phone />, document.body);

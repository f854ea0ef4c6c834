import { App } from "@modelcontextprotocol/ext-apps";
import { useEffect, useState } from "preact/hooks";
import { visible } from "../../base/visible.js";
import { FOLLOW_TOOL, type Followed, type Progress, progressSchema } from "../../server/card-contract.js";

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 10_000;
/** Time for a call of the model's that is waiting for the same end to report it first. */
const GRACE_MS = 1500;
const MOST_FAILURES = 30;

export const app = new App({ name: "trestle", version: "1" }, { availableDisplayModes: ["inline"] });
export const teardown = new AbortController();

const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** Asks for the state until it has ended, and then tells the chat, if the server picks this card for that. */
export function useFollowing({ id, value }: Followed) {
  const [progress, setProgress] = useState<Progress>();
  const [delivery, setDelivery] = useState<"sent" | "refused">();
  const [connection, setConnection] = useState<"failing" | "lost">();

  const read = async (claim: boolean) => {
    const result = await app
      .callServerTool({ name: FOLLOW_TOOL, arguments: { id, value, claim } })
      .catch(() => undefined);
    const latest = progressSchema.safeParse(result?.structuredContent).data;
    if (latest) setProgress(latest);
    setConnection(latest ? undefined : "failing");
    return latest;
  };
  const send = async (text: string) => {
    const sent = await app.sendMessage({ role: "user", content: [{ type: "text", text }] }).catch(() => undefined);
    setDelivery(sent && !sent.isError ? "sent" : "refused");
  };
  const tellNow = async () => {
    const latest = await read(true);
    if (latest?.shouldSend && latest.message) await send(latest.message);
    return latest;
  };
  const watch = async () => {
    for (let pause = FIRST_PAUSE_MS, failures = 0; !teardown.signal.aborted; pause *= 1.1) {
      const latest = await read(false);
      if (latest?.message) {
        await sleep(GRACE_MS);
        if (teardown.signal.aborted || (await tellNow())) return;
      }
      failures = latest ? 0 : failures + 1;
      if (failures === MOST_FAILURES) return setConnection("lost");
      await sleep(Math.min(pause, LONGEST_PAUSE_MS));
    }
  };
  useEffect(() => void watch(), []);
  return { id, progress, delivery, connection, send, tellNow };
}

/** The button stays after a message was sent, since a host may drop one that arrives while the model is answering. */
export function Outcome({ id, progress, delivery, connection, send }: ReturnType<typeof useFollowing>) {
  const message = progress?.message ?? (connection && `Check on Trestle's ${id}, and go on.`);
  const status = progress ? `${progress.status.charAt(0).toUpperCase()}${progress.status.slice(1)}.` : "";
  const remarks = [
    status,
    connection === "failing" && "Trestle cannot be reached. Trying again.",
    connection === "lost" && "Trestle could not be reached, so this card has stopped following.",
    delivery === "sent" && "The chat has been told.",
    delivery === "refused" && "The chat did not take the message. Press the button, or type “go on”.",
    !message && "The chat will be told when it ends.",
  ];
  return (
    <div class="actions">
      <span role={message ? "status" : undefined}>{remarks.filter(Boolean).join(" ")}</span>
      {message && (
        <button type="button" class={delivery === "refused" ? "primary" : undefined} onClick={() => send(message)}>
          Tell the chat to go on
        </button>
      )}
    </div>
  );
}

export function Following(followed: Followed) {
  const following = useFollowing(followed);
  const latest = following.progress?.latest;
  return (
    <main>
      <h1>{visible(followed.title)}</h1>
      {latest && <p class="latest muted">{visible(latest)}</p>}
      <Outcome {...following} />
    </main>
  );
}

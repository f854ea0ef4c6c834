import { type ComponentChildren, render } from "preact";
import { useState } from "preact/hooks";
import { visible, visibleLines } from "../../base/visible.js";
import {
  ANSWER_TOOL,
  CARD_KEY,
  type Card,
  cardSchema,
  FOLLOW_KEY,
  followedSchema,
  refusalSchema,
} from "../../server/card-contract.js";
import { shownLine } from "../page/patch.js";
import { app, Following, Outcome, teardown, useFollowing } from "./following.js";

function ApprovalRequest({ id, value, action, reason, project, detail, diff, isCut, isMasked, followed }: Card) {
  const [state, setState] = useState<{ isOpen: boolean; said?: string }>({ isOpen: true });
  const [denialReason, setDenialReason] = useState("");
  const following = useFollowing(followed);
  const isOpen = state.isOpen && !following.progress?.message;

  const answer = async (decision: "approved" | "denied") => {
    setState({ isOpen: false });
    const result = await app
      .callServerTool({ name: ANSWER_TOOL, arguments: { approval_id: id, value, decision, reason: denialReason } })
      .catch(() => undefined);
    if (!result) return setState({ isOpen: true, said: "Trestle could not be reached. Try again." });
    if (result.isError)
      setState({ isOpen: false, said: refusalSchema.safeParse(result.structuredContent).data?.reason });
    else await following.tellNow();
  };

  return (
    <main>
      <h1>{visible(action)}</h1>
      <p class="muted">
        In {visible(project)}. Why it asks: {visible(reason)}
      </p>
      {detail && <Box>{visibleLines(detail)}</Box>}
      {diff && <Lines diff={diff} />}
      {isMasked && !isCut && <p class="cut">What looks like a secret is masked here. Run trestle console to see it.</p>}
      {isCut && <p class="cut">This is only the start of it. Run trestle console to see all that you would approve.</p>}
      <div class="actions">
        <button type="button" class="primary" disabled={!isOpen} onClick={() => answer("approved")}>
          Approve
        </button>
        <button type="button" class="danger" disabled={!isOpen} onClick={() => answer("denied")}>
          Deny
        </button>
        <input
          type="text"
          aria-label="Reason for a no"
          placeholder="If no, why? The model reads this."
          maxLength={2000}
          disabled={!isOpen}
          onInput={({ currentTarget }) => setDenialReason(currentTarget.value)}
        />
      </div>
      {state.said && <p role="alert">{state.said}</p>}
      {following.progress?.message && <Outcome {...following} />}
    </main>
  );
}

/** The detail and the diff each have their own, so that a long message can neither hide a diff nor pass for one. */
function Box({ children }: { children: ComponentChildren }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
    <pre class="text" tabIndex={0}>
      {children}
    </pre>
  );
}

function Lines({ diff }: { diff: string }) {
  return (
    <Box>
      {diff.split("\n").map((line, at) => (
        <div key={at} class={{ "+": "added", "-": "removed", "@": "muted" }[line.charAt(0)]}>
          {shownLine(line) || " "}
        </div>
      ))}
    </Box>
  );
}

function followTheme(): void {
  document.documentElement.style.colorScheme = app.getHostContext()?.theme ?? "";
}

/** Only once: a host may go on to tell the card of its own call, and that is not the result which it stands for. */
function show(content: ComponentChildren): void {
  if (!document.querySelector("main")) render(content, document.body);
}

app.ontoolresult = ({ _meta, isError }) => {
  const card = cardSchema.safeParse(_meta?.[CARD_KEY]).data;
  const followed = followedSchema.safeParse(_meta?.[FOLLOW_KEY]).data;
  if (card) show(<ApprovalRequest {...card} />);
  else if (followed) show(<Following {...followed} />);
  else show(<main class="muted">{isError ? "The call ended with an error." : "Done."}</main>);
};
app.ontoolcancelled = () => show(<main class="muted">The call was cancelled.</main>);
app.onteardown = () => {
  teardown.abort();
  return {};
};
app.onhostcontextchanged = followTheme;
app.connect().then(followTheme);

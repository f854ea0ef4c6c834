import { App } from "@modelcontextprotocol/ext-apps";
import { render } from "preact";
import { useState } from "preact/hooks";
import { visible, visibleLines } from "../../base/visible.js";
import { firstLine } from "../../base/wording.js";
import { ANSWER_TOOL, CARD_KEY, type Card } from "../../server/card-contract.js";

const app = new App({ name: "trestle-approval", version: "1" });

function Question({ id, value, action, reason, project, detail, diff }: Card) {
  const [state, setState] = useState<{ isOpen: boolean; said?: string }>({ isOpen: true });

  const answer = async (decision: "approved" | "denied") => {
    setState({ isOpen: false });
    const result = await app
      .callServerTool({ name: ANSWER_TOOL, arguments: { approval_id: id, value, decision } })
      .catch(() => undefined);
    if (!result) return setState({ isOpen: true, said: "Trestle could not be reached. Try again." });
    const [first] = result.content;
    if (result.isError) return setState({ isOpen: false, said: first?.type === "text" ? causeIn(first.text) : "" });
    const said = decision === "approved" ? "Approved." : "Denied.";
    setState({ isOpen: false, said });
    const text = `I have ${decision} ${id}.${decision === "approved" ? " Go on with resume_call." : ""}`;
    const sent = await app.sendMessage({ role: "user", content: [{ type: "text", text }] }).catch(() => undefined);
    if (!sent || sent.isError) setState({ isOpen: false, said: `${said} Tell the chat to go on.` });
  };

  return (
    <main>
      <h1>{visible(action)}</h1>
      <p class="muted">
        In {visible(project)}. Why it asks: {visible(reason)}
      </p>
      {(detail || diff) && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
        <pre class="text" tabIndex={0}>
          {detail && `${visibleLines(detail)}\n\n`}
          {visibleLines(diff)
            .split("\n")
            .map((line, index) => (
              <div key={index} class={{ "+": "added", "-": "removed" }[line.charAt(0)]}>
                {line || " "}
              </div>
            ))}
        </pre>
      )}
      <div class="actions">
        <button type="button" class="primary" disabled={!state.isOpen} onClick={() => answer("approved")}>
          Approve
        </button>
        <button type="button" class="danger" disabled={!state.isOpen} onClick={() => answer("denied")}>
          Deny
        </button>
        <span role="status">{state.said}</span>
      </div>
    </main>
  );
}

/** A failure opens with its code and a blank line. */
function causeIn(failure: string): string {
  return firstLine(failure.slice(failure.indexOf("\n\n")), 300);
}

function followTheme(): void {
  document.documentElement.style.colorScheme = app.getHostContext()?.theme ?? "";
}

app.ontoolresult = ({ _meta, isError }) => {
  const card = _meta?.[CARD_KEY] as Card | undefined;
  const over = <main class="muted">{isError ? "The call did not go through." : "The call has run."}</main>;
  render(card ? <Question {...card} /> : over, document.body);
};
app.onhostcontextchanged = followTheme;
app.connect().then(followTheme);

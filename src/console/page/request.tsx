import type { ComponentChildren } from "preact";
import type { ShownDiff } from "../../base/shown-diff.js";
import { visible } from "../../base/visible.js";
import type { WaitingApproval } from "../contract.js";
import { Diff } from "./diff.js";
import { Facts, Text, When } from "./parts.js";

const LONGEST_HEADING = 160;
const LEVELS = { high: "bad", medium: "wait", low: "good" };

interface Props extends Pick<WaitingApproval, "client" | "action" | "reason" | "risks" | "expiresAt" | "isAbandoned"> {
  project: ComponentChildren;
  detail?: string;
  diff?: ShownDiff;
}

/** A request as the console and the phone show it: the effect, the risk and who asks, then the details. */
export function RequestText({ client, action, reason, risks, project, expiresAt, isAbandoned, detail, diff }: Props) {
  const isLong = action.length > LONGEST_HEADING;
  return (
    <>
      <h2>{isLong ? `Mind the length: this is ${action.length} characters` : visible(action)}</h2>
      {isLong && <Text text={visible(action)} />}
      {risks.map(({ level, text }) => (
        <p key={text} class={`risk ${LEVELS[level]}`}>
          <strong>{level} risk</strong> {text}
        </p>
      ))}
      <Facts
        facts={{
          "Who asks": visible(client),
          Project: project,
          "Why it asks": visible(reason),
          Expires: <When time={expiresAt} />,
        }}
      />
      {isAbandoned && <p class="more">The program that asked has ended. A yes runs nothing unless it asks again.</p>}
      {detail && <Text text={detail} />}
      {diff && <Diff {...diff} />}
    </>
  );
}

export function DenialReason({ onInput }: { onInput(reason: string): void }) {
  return (
    <input
      type="text"
      aria-label="Reason for a no"
      placeholder="If no, why? The model reads this."
      maxLength={2000}
      // On a Mac, Alt with a letter types one such as å, which must not press a button.
      onKeyDown={(event) => event.stopPropagation()}
      onInput={({ currentTarget }) => onInput(currentTarget.value)}
    />
  );
}

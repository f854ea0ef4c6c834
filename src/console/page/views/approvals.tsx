import { useContext, useState } from "preact/hooks";
import { visible } from "../../../base/visible.js";
import type { Input, WaitingApproval } from "../../contract.js";
import { call } from "../api.js";
import { Diff } from "../diff.js";
import { LiveContext } from "../live.js";
import { Action, useIsRead } from "../notices.js";
import { Empty, ErrorMessage, Facts, ProjectName, ProjectPath, Split, Text, type ViewProps, When } from "../parts.js";
import { useCall } from "../use-call.js";

const LONGEST_HEADING = 160;

const REQUESTERS: Record<string, string> = {
  stdio: "An agent on this machine",
  http: "A client with the local token",
  gateway: "A client signed in at the gateway",
  cli: "The command line",
  console: "You, in this console",
};

export function Approvals({ id }: ViewProps) {
  const { approvals } = useContext(LiveContext).overview;
  const [answered, setAnswered] = useState<string>();
  const chosen = approvals.find((each) => each.id === id) ?? approvals[0];
  const isGone = id !== undefined && id !== chosen?.id && id !== answered;
  const items = approvals.map((each) => ({ ...each, title: each.action, about: <ProjectName path={each.project} /> }));
  return (
    <>
      {isGone && <p class="more">The approval that you followed no longer waits: it was answered, or has expired.</p>}
      {chosen ? (
        <Split view="approvals" items={items.length > 1 ? items : []} chosen={chosen.id}>
          <Request key={chosen.id} approval={chosen} onAnswer={() => setAnswered(id)} />
        </Split>
      ) : (
        <NothingWaits />
      )}
    </>
  );
}

function NothingWaits() {
  const [permission, setPermission] = useState(Notification.permission);
  return (
    <Empty title="Nothing waits for you">
      Keep this page open beside the chat. When a model wants to do something that needs your approval, the question
      appears here, and its call goes on the moment you answer.
      {permission === "default" && (
        <button type="button" onClick={() => Notification.requestPermission().then(setPermission)}>
          Notify me when one does
        </button>
      )}
    </Empty>
  );
}

function Request({ approval, onAnswer }: { approval: WaitingApproval; onAnswer(): void }) {
  const { id, action, reason, project, channel, tool, expiresAt, canRemember } = approval;
  const { data, error } = useCall("approval", { id }, { isFinal: () => true });
  const isRead = useIsRead(data && id);
  const answer = (decision: Input<"answer">["decision"], details?: { prefix?: string; reason?: string }) => () => {
    onAnswer();
    return call("answer", { id, decision, ...details });
  };
  const [denialReason, setDenialReason] = useState("");
  const [chosenPrefix, setPrefix] = useState<string>();
  const prefixes = data?.prefixes ?? [];
  const prefix = chosenPrefix ?? prefixes[1] ?? prefixes[0];
  const isLong = action.length > LONGEST_HEADING;

  return (
    <article class="panel question" aria-label={id}>
      <h2>{isLong ? `Mind the length: this is ${action.length} characters` : visible(action)}</h2>
      {isLong && <Text text={visible(action)} />}
      <Facts
        facts={{
          "Why it asks": visible(reason),
          Project: <ProjectPath path={project} />,
          "Who asks": `${REQUESTERS[channel] ?? channel}, through ${tool}`,
          Expires: <When time={expiresAt} />,
        }}
      />
      <ErrorMessage error={error} />
      {data?.detail && <Text text={data.detail} />}
      {data?.diff && <Diff {...data.diff} />}
      {prefix && (
        <div class="actions prefix">
          <p class="muted">
            You can also allow every command that starts like this, in this project and with no more access.
          </p>
          <select aria-label="Prefix" value={prefix} onChange={({ currentTarget }) => setPrefix(currentTarget.value)}>
            {prefixes.map((each) => (
              <option key={each} value={each}>
                {visible(each)} *
              </option>
            ))}
          </select>
          <Action disabled={!isRead} run={answer("always", { prefix })}>
            Allow prefix
          </Action>
        </div>
      )}
      <div class="actions pinned">
        <Action kind="primary" shortcut="Y" disabled={!isRead} run={answer("approved")}>
          Approve
        </Action>
        {canRemember && (
          <Action shortcut="A" disabled={!isRead} run={answer("always")}>
            Always allow
          </Action>
        )}
        <Action kind="danger" shortcut="N" disabled={!isRead} run={answer("denied", { reason: denialReason })}>
          Deny
        </Action>
        <input
          type="text"
          aria-label="Reason for a no"
          placeholder="If no, why? The model reads this."
          maxLength={2000}
          // On a Mac, Alt with a letter types one such as å, which must not press a button.
          onKeyDown={(event) => event.stopPropagation()}
          onInput={({ currentTarget }) => setDenialReason(currentTarget.value)}
        />
      </div>
    </article>
  );
}

import { useContext, useState } from "preact/hooks";
import { visible, visibleLines } from "../../../base/visible.js";
import { clip, firstLine } from "../../../base/wording.js";
import type { Input, WaitingApproval } from "../../contract.js";
import { call } from "../api.js";
import { LiveContext } from "../live.js";
import { Action, useIsRead } from "../notices.js";
import { Empty, ErrorMessage, ProjectName, ProjectPath, Split, type ViewProps } from "../parts.js";
import { DenialReason, RequestText } from "../request.js";
import { useCall } from "../use-call.js";

export function Approvals({ id }: ViewProps) {
  const { approvals } = useContext(LiveContext).overview;
  const [answered, setAnswered] = useState<string>();
  const chosen = approvals.find((each) => each.id === id) ?? approvals[0];
  const isGone = id !== undefined && id !== chosen?.id && id !== answered;
  const items = approvals.map((each) => ({ ...each, title: each.action, about: <ProjectName path={each.project} /> }));
  return (
    <>
      {isGone && (
        <p class="more">
          The approval that you followed no longer waits: it was answered or withdrawn, or has expired.
        </p>
      )}
      {chosen ? (
        <Split view="approvals" items={items.length > 1 ? items : []} chosen={chosen.id}>
          <Request key={chosen.id} approval={chosen} onAnswer={() => setAnswered(id)} />
        </Split>
      ) : (
        <Empty title="Nothing waits for you">
          Keep this page open beside the chat. When a model wants to do something that needs your approval, the question
          appears here, and its call goes on the moment you answer.
        </Empty>
      )}
      <NotifyMe />
      <Answered />
    </>
  );
}

function NotifyMe() {
  const [permission, setPermission] = useState(Notification.permission);
  return permission === "default" ? (
    <div class="actions notify">
      <button type="button" onClick={() => Notification.requestPermission().then(setPermission)}>
        Notify me when a request waits
      </button>
    </div>
  ) : null;
}

/** A call may take minutes, or come back for its answer much later, so this follows each to its end. */
function Answered() {
  const { data } = useCall("answered", {});
  return data?.length ? (
    <section class="panel">
      <h2>Your latest answers</h2>
      <ol class="answered">
        {data.map(({ id, action, jobId, message, failed }) => (
          <li key={id}>
            <span class="title">{visible(clip(action, 300))}</span>
            <p class={failed ? "outcome-text bad" : "outcome-text"}>{visibleLines(message)}</p>
            {jobId && <a href={`#jobs/${jobId}`}>Open {jobId}</a>}
          </li>
        ))}
      </ol>
    </section>
  ) : null;
}

function Request({ approval, onAnswer }: { approval: WaitingApproval; onAnswer(): void }) {
  const { id, project, canRemember } = approval;
  const { data, error } = useCall("approval", { id }, { isFinal: () => true });
  const isRead = useIsRead(data && id);
  const answer =
    (decision: Input<"answer">["decision"], details?: { prefix?: string; reason?: string }) => async () => {
      onAnswer();
      const { message, failed } = await call("answer", { id, decision, ...details });
      return { message: firstLine(message, 300), failed };
    };
  const [denialReason, setDenialReason] = useState("");
  const [chosenPrefix, setPrefix] = useState<string>();
  const prefixes = data?.prefixes ?? [];
  const prefix = chosenPrefix ?? prefixes[1] ?? prefixes[0];

  return (
    <article class="panel question" aria-label={id}>
      <RequestText {...approval} detail={data?.detail} diff={data?.diff} project={<ProjectPath path={project} />} />
      <ErrorMessage error={error} />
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
            Allow this prefix
          </Action>
        </div>
      )}
      <form class="actions pinned" onSubmit={(event) => event.preventDefault()}>
        <Action kind="primary" shortcut="Y" disabled={!isRead} run={answer("approved")}>
          Allow once
        </Action>
        {canRemember && (
          <Action shortcut="A" disabled={!isRead} run={answer("always")}>
            Always allow
          </Action>
        )}
        <Action kind="danger" submits shortcut="N" disabled={!isRead} run={answer("denied", { reason: denialReason })}>
          Deny
        </Action>
        <DenialReason onInput={setDenialReason} />
      </form>
    </article>
  );
}

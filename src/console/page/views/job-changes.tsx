import { diffAsText, type ShownDiff } from "../../../base/shown-diff.js";
import type { JobDetail, WorktreeState } from "../../contract.js";
import { call } from "../api.js";
import { Diff } from "../diff.js";
import { Action, useIsRead } from "../notices.js";
import { Disclosure, ErrorMessage, projectName, Section, Text } from "../parts.js";
import { Step } from "../undo.js";
import { useCall } from "../use-call.js";

/** Each look takes a snapshot of the worktree. */
const WORKTREE_MS = 2000;

const ENDINGS = {
  applied: "The worktree was applied to the project.",
  "partly applied": "Only a part of the worktree was applied to the project.",
  discarded: "The worktree was discarded. None of this is in the project.",
  removed: "The worktree no longer exists. Whether it was applied is not on record.",
};

export function WorktreeBadge({ state }: { state: WorktreeState }) {
  return <span class={state === "pending" ? "badge wait" : "badge"}>worktree {state}</span>;
}

/** What a job that has ended changed, and where: work in a worktree is not the project's. */
export function Changes({ job, worktree }: { job: JobDetail; worktree?: { id: string; state: WorktreeState } }) {
  const { project, steps, diff } = job;
  return (
    <>
      {worktree?.state === "pending" && <Worktree id={worktree.id} ownDiff={diff} />}
      {worktree && worktree.state !== "pending" && (
        <Section title="What it changed in its worktree">
          <div class="stack">
            <p>
              {ENDINGS[worktree.state]} <a href={`#timeline/${worktree.id}`}>See it in the timeline</a>
            </p>
            {diff && <Diff {...diff} />}
          </div>
        </Section>
      )}
      {!job.worktree && diff && (
        <Section title="What it changed">
          <Diff {...diff} />
        </Section>
      )}
      {steps.map((step) => {
        const where = step.project === project ? "" : ` in ${projectName(step.project)}`;
        const body = <Step project={step.project} id={step.id} />;
        return step.isOwn ? (
          <Section key={step.id} title={`What it changed${where}`}>
            {body}
          </Section>
        ) : (
          <Disclosure key={step.id} title={`What someone else changed meanwhile${where}`}>
            {body}
          </Disclosure>
        );
      })}
    </>
  );
}

function Worktree({ id, ownDiff }: { id: string; ownDiff?: ShownDiff }) {
  const { data, error, reload } = useCall("worktree", { id }, { restMs: WORKTREE_MS });
  const isRead = useIsRead(data?.digest);
  if (!data) return <ErrorMessage error={error} />;
  const { digest, effect, diff } = data;
  const finish = (action: "apply" | "discard") => () => call("finishWorktree", { id, digest, action }).finally(reload);
  return (
    <>
      <Section title="What the worktree holds now, follow-ups included">
        {effect && <Text prose text={effect} />}
        {diff && <Diff {...diff} />}
      </Section>
      <div class="actions pinned">
        <Action kind="primary" disabled={!isRead} run={finish("apply")}>
          Apply
        </Action>
        <Action kind="danger" disabled={!isRead} run={finish("discard")}>
          Discard
        </Action>
        <span class="muted">None of this is in the project until you apply it.</span>
      </div>
      {ownDiff && diffAsText(ownDiff) !== diffAsText(diff) && (
        <Disclosure title="What this job itself changed in the worktree">
          <Diff {...ownDiff} />
        </Disclosure>
      )}
    </>
  );
}

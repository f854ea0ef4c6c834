import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { diffAsText, type ShownDiff } from "../../../base/shown-diff.js";
import { visible, visibleLines } from "../../../base/visible.js";
import { count, duration, size } from "../../../base/wording.js";
import { call } from "../api.js";
import { Diff } from "../diff.js";
import { Action, useIsRead } from "../notices.js";
import {
  Badge,
  Empty,
  ErrorMessage,
  Facts,
  ProjectName,
  ProjectPath,
  Section,
  Split,
  Text,
  useChosen,
  type ViewProps,
  When,
} from "../parts.js";
import { useCall } from "../use-call.js";

/** Output goes to a file, of which the store says nothing. */
const OUTPUT_MS = 400;
/** Each look takes a snapshot of the worktree. */
const WORKTREE_MS = 2000;

export function Jobs({ id, project }: ViewProps) {
  const { data, error } = useCall("jobs", { project });
  const chosen = useChosen(id, data);
  if (!data) return <ErrorMessage error={error} />;
  if (!chosen)
    return <Empty title="No jobs yet">Commands and Codex runs show here, with their output as it comes.</Empty>;
  const items = data.map((job) => ({
    id: job.id,
    title: job.label,
    about: (
      <>
        <Badge word={job.status} /> {job.hasWorktree && <Badge word="worktree" />} <ProjectName path={job.project} />{" "}
        <When time={job.createdAt} />
      </>
    ),
  }));
  return (
    <Split view="jobs" items={items} chosen={chosen}>
      <Job key={chosen} id={chosen} hasWorktree={data.some((job) => job.id === chosen && job.hasWorktree)} />
    </Split>
  );
}

function Job({ id, hasWorktree }: { id: string; hasWorktree: boolean }) {
  const { data: job, error, reload } = useCall("job", { id }, { isFinal: ({ isActive }) => !isActive });
  useEffect(() => {
    if (!job?.isActive) return;
    const timer = setInterval(reload, OUTPUT_MS);
    return () => clearInterval(timer);
  }, [job?.isActive, reload]);
  if (!job) return <ErrorMessage error={error} />;

  const { spent, commands, checks, output } = job;
  const tokens = (amount: number) => amount.toLocaleString();
  return (
    <article class="panel" aria-label={id}>
      <h2>{visible(job.label)}</h2>
      <Facts
        facts={{
          State: (
            <>
              <Badge word={job.status} /> {job.exitCode !== null && `exit ${job.exitCode}, `}
              {duration((job.endedAt ?? Date.now()) - job.createdAt)}{" "}
              {job.approvalId && <a href={`#approvals/${job.approvalId}`}>Answer it</a>}
            </>
          ),
          Project: <ProjectPath path={job.project} />,
          Model: spent && [spent.model, job.settings, count(spent.requests, "request")].filter(Boolean).join(", "),
          Tokens: spent && `${tokens(spent.input)} in (${tokens(spent.cached)} cached), ${tokens(spent.output)} out`,
        }}
      />
      {job.isActive && (
        <div class="actions">
          <Action kind="danger" run={() => call("cancelJob", { id })}>
            Cancel job
          </Action>
        </div>
      )}
      {job.remarks && <Text prose text={job.remarks} />}
      {checks.length > 0 && (
        <Section title="Checks that Trestle ran">
          <Outcomes rows={checks} />
        </Section>
      )}
      {commands.length > 0 && (
        <Section title="Commands that Codex ran">
          <Outcomes rows={commands} />
        </Section>
      )}
      {job.answer && (
        <Section title="What Codex says">
          <Text prose text={job.answer} />
        </Section>
      )}
      {hasWorktree && !job.isActive ? <Worktree id={id} ownDiff={job.diff} /> : <Changes diff={job.diff} />}
      <details open={job.isActive || !spent}>
        <summary>Output{output.start > 0 && `, without the first ${size(output.start)}`}</summary>
        <Output text={output.text || (job.isActive ? "Nothing yet." : "None.")} />
      </details>
    </article>
  );
}

function Changes({ diff }: { diff?: ShownDiff }) {
  return diff ? (
    <Section title="What really changed">
      <Diff {...diff} />
    </Section>
  ) : null;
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
        {effect && <p>{effect}</p>}
        {diff && <Diff {...diff} />}
      </Section>
      <ErrorMessage error={error} />
      <div class="actions pinned">
        <Action kind="primary" disabled={!isRead} run={finish("apply")}>
          Apply
        </Action>
        <Action kind="danger" disabled={!isRead} run={finish("discard")}>
          Discard
        </Action>
        <span class="muted">The project is unchanged until you apply it.</span>
      </div>
      {ownDiff && diffAsText(ownDiff) !== diffAsText(diff) && (
        <details>
          <summary>What this job itself changed</summary>
          <Diff {...ownDiff} />
        </details>
      )}
    </>
  );
}

function Outcomes({ rows }: { rows: { command: string; outcome: string; output?: string }[] }) {
  return (
    <ul class="marked">
      {rows.map(({ command, outcome, output }, index) => (
        <li key={index}>
          <Badge word={outcome} />
          <div>
            <code>{visibleLines(command)}</code>
            {output && <Text text={output} />}
          </div>
        </li>
      ))}
    </ul>
  );
}

/** It follows the end, unless the owner has scrolled away from it. */
function Output({ text }: { text: string }) {
  const box = useRef<HTMLTextAreaElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  });
  return (
    <textarea
      ref={box}
      class="output"
      aria-label="Output"
      readOnly
      value={visibleLines(text.trimEnd())}
      onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) => {
        follows.current = scrollTop + clientHeight >= scrollHeight - 8;
      }}
    />
  );
}

import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { visible, visibleLines } from "../../../base/visible.js";
import { count, duration, size } from "../../../base/wording.js";
import type { JobDetail } from "../../contract.js";
import { call } from "../api.js";
import { Diff } from "../diff.js";
import { useCall } from "../live.js";
import { Action } from "../notices.js";
import {
  Badge,
  Empty,
  Facts,
  Fault,
  ProjectName,
  ProjectPath,
  Section,
  Split,
  Text,
  useChosen,
  type ViewProps,
  When,
} from "../parts.js";

/** Output goes to a file, of which the store says nothing. */
const OUTPUT_MS = 400;

export function Jobs({ id, project }: ViewProps) {
  const { data, error } = useCall("jobs", { project });
  const chosen = useChosen(id, data);
  if (!data) return <Fault error={error} />;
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
      <Job key={chosen} id={chosen} />
    </Split>
  );
}

function Job({ id }: { id: string }) {
  const { data: job, error, reload } = useCall("job", { id });
  useEffect(() => {
    if (!job?.isActive) return;
    const timer = setInterval(reload, OUTPUT_MS);
    return () => clearInterval(timer);
  }, [job?.isActive, reload]);
  if (!job) return <Fault error={error} />;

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
      <JobActions {...job} />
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
      {job.diff && (
        <Section title="What really changed">
          <Diff diff={job.diff} />
        </Section>
      )}
      <details open={job.isActive || !spent}>
        <summary>Output{output.start > 0 && `, without the first ${size(output.start)}`}</summary>
        <Output text={output.text || (job.isActive ? "Nothing yet." : "None.")} />
      </details>
    </article>
  );
}

function JobActions({ id, isActive, hasWorktree }: JobDetail) {
  if (!isActive && !hasWorktree) return null;
  return (
    <div class="actions">
      {isActive ? (
        <Action key="cancel" kind="danger" run={() => call("cancelJob", { id })}>
          Cancel job
        </Action>
      ) : (
        <>
          <span>The work is in a worktree, and the project is unchanged.</span>
          <Action kind="primary" run={() => call("finishWorktree", { id, action: "apply" })}>
            Apply
          </Action>
          <Action kind="danger" run={() => call("finishWorktree", { id, action: "discard" })}>
            Discard
          </Action>
        </>
      )}
    </div>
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

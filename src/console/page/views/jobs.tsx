import { visible } from "../../../base/visible.js";
import { count } from "../../../base/wording.js";
import type { JobDetail } from "../../contract.js";
import { call } from "../api.js";
import { Action } from "../notices.js";
import { Output } from "../output.js";
import {
  Badge,
  Disclosure,
  Empty,
  ErrorMessage,
  Facts,
  ProjectName,
  ProjectPath,
  Section,
  Split,
  Text,
  took,
  useChosen,
  type ViewProps,
  When,
} from "../parts.js";
import { useCall } from "../use-call.js";
import { Changes, WorktreeBadge } from "./job-changes.js";
import { Checks, CommandStanding, Rounds } from "./job-rounds.js";

/** Each look may take a snapshot of the project. */
const STANDING_MS = 2000;

export function Jobs({ id, project }: ViewProps) {
  const { data, error } = useCall("jobs", { project });
  const chosen = useChosen(id, data?.jobs);
  if (!data) return <ErrorMessage error={error} />;
  if (!chosen)
    return <Empty title="No jobs yet">Commands and Codex runs show here, with their output as it comes.</Empty>;
  const items = data.jobs.map((job) => ({
    id: job.id,
    title: job.label,
    about: (
      <>
        <Badge word={job.status} /> {job.worktree && <WorktreeBadge state={job.worktree} />}{" "}
        <ProjectName path={job.project} /> <When time={job.createdAt} />
      </>
    ),
  }));
  return (
    <>
      <Split view="jobs" items={items} chosen={chosen}>
        <Job key={chosen} id={chosen} />
      </Split>
      {data.older > 0 && (
        <p class="muted">
          Not listed: {count(data.older, "older job")}. The <a href="#timeline">timeline</a> has them all.
        </p>
      )}
    </>
  );
}

function Job({ id }: { id: string }) {
  const { data: job, error } = useCall("job", { id }, { isFinal: ({ isActive }) => !isActive });
  if (!job) return <ErrorMessage error={error} />;
  return <Page job={job} />;
}

function Page({ job }: { job: JobDetail }) {
  const { id, spent, checkpointId } = job;
  const { data: standing } = useCall("jobStanding", { id }, { restMs: STANDING_MS });
  const tokens = (amount: number) => amount.toLocaleString();
  const output = <Output job={id} isRunning={job.isActive} />;
  return (
    <article class="panel job" aria-label={id}>
      <h2>{visible(job.label)}</h2>
      <Facts
        facts={{
          State: <State {...job} />,
          Project: <ProjectPath path={job.project} />,
          Job: <a href={`#timeline/${id}`}>{id}</a>,
          Checkpoint: checkpointId && <a href={`#timeline/${checkpointId}`}>{checkpointId}</a>,
          Model: spent && [spent.model, job.settings, count(spent.requests, "request")].filter(Boolean).join(", "),
          Tokens: spent && `${tokens(spent.input)} in (${tokens(spent.cached)} cached), ${tokens(spent.output)} out`,
        }}
      />
      {job.request && (
        <Disclosure title={job.kind === "codex" ? "The whole task" : "The whole command"}>
          <Text text={job.request} />
        </Disclosure>
      )}
      {job.isActive && (
        <div class="actions">
          <Action kind="danger" run={() => call("cancelJob", { id })}>
            Cancel job
          </Action>
        </div>
      )}
      {standing?.checks && job.kind === "codex" && <Checks rounds={job.rounds} standing={standing.checks} />}
      {standing?.checks && job.kind === "command" && <CommandStanding standing={standing.checks} />}
      {job.remarks && <Text prose text={job.remarks} />}
      {job.oldReport && (
        <Disclosure title="What the model was told">
          <Text prose text={job.oldReport} />
        </Disclosure>
      )}
      <Rounds job={job} />
      {job.kind === "command" && <Section title="Output">{output}</Section>}
      {!job.isActive && <Changes job={job} worktree={standing?.worktree} />}
      {job.kind === "codex" && <Disclosure title="The job's own log">{output}</Disclosure>}
    </article>
  );
}

function State({ status, exitCode, createdAt, endedAt, approvalId, resumesAt }: JobDetail) {
  return (
    <>
      <Badge word={status} /> {exitCode !== null && `exit ${exitCode}, `}started <When time={createdAt} />
      {endedAt && status !== "interrupted" && `, took ${took(endedAt - createdAt)}`}{" "}
      {approvalId && <a href={`#approvals/${approvalId}`}>Answer it</a>}
      {resumesAt && (
        <p>
          Codex is out of usage. The job goes on by itself: <When time={resumesAt} />
        </p>
      )}
    </>
  );
}

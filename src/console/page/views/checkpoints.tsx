import { visible } from "../../../base/visible.js";
import { call } from "../api.js";
import { Diff } from "../diff.js";
import { Action, useIsRead } from "../notices.js";
import { Badge, Empty, ErrorMessage, Section, Split, Text, useChosen, type ViewProps, When } from "../parts.js";
import { useCall } from "../use-call.js";

/** Each look takes a snapshot of the project. */
const REST_MS = 2000;

export function Checkpoints({ id, project }: ViewProps) {
  return project ? <Timeline id={id} project={project} /> : <None />;
}

function None() {
  return <Empty title="No checkpoints yet">Each change that a model makes is listed here, and can be undone.</Empty>;
}

function Timeline({ id, project }: { id?: string; project: string }) {
  const { data, error } = useCall("checkpoints", { project });
  const chosen = useChosen(id, data);
  if (!data) return <ErrorMessage error={error} />;
  if (!chosen) return <None />;
  const items = data.map((each) => ({
    id: each.id,
    title: each.note,
    about: (
      <>
        <When time={each.createdAt} /> {each.author} {each.isWorktree && <Badge word="worktree" tone="plain" />}
      </>
    ),
  }));
  return (
    <Split view="checkpoints" items={items} chosen={chosen}>
      <Checkpoint key={chosen} project={project} id={chosen} note={data.find((each) => each.id === chosen)?.note} />
    </Split>
  );
}

function Checkpoint({ project, id, note = id }: { project: string; id: string; note?: string }) {
  const { data, error, reload } = useCall("checkpoint", { project, id }, { restMs: REST_MS });
  const isStep = id.startsWith("step_");
  const isRead = useIsRead(data?.digest);
  const rollBack = (digest: string) => async () => {
    const { message, undo } = await call("rollBack", { project, id, digest }).finally(reload);
    return { message, undo: undo && (() => call("rollBack", undo).then(({ message }) => ({ message }))) };
  };
  return (
    <article class="panel" aria-label={id}>
      <h2>{visible(note)}</h2>
      <ErrorMessage error={error} />
      {!data && !error && <p class="muted">Comparing it with the files as they are now…</p>}
      {data?.changesNothing && (
        <p>{isStep ? "Nothing is left of this step to undo." : "The files are as they were at this checkpoint."}</p>
      )}
      {data?.changesNothing === false && (
        <>
          <Text prose text={data.effect} />
          <div class="actions">
            <Action kind="primary" disabled={!isRead || Boolean(error)} run={rollBack(data.digest)}>
              {isStep ? "Undo this step" : "Roll back to here"}
            </Action>
            <span class="muted">The present is saved first, so this can be undone.</span>
          </div>
        </>
      )}
      {data?.diff && (
        <Section title={isStep ? "What it changed" : "Changed since"}>
          <Diff {...data.diff} />
        </Section>
      )}
    </article>
  );
}

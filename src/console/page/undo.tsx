// What a step or a checkpoint changed, and the buttons that take it back.

import { useState } from "preact/hooks";
import { visible } from "../../base/visible.js";
import { count } from "../../base/wording.js";
import type { ChangedFile, RolledBack } from "../contract.js";
import { call } from "./api.js";
import { Diff, FILES_AT_A_TIME, File } from "./diff.js";
import { Action, useIsRead } from "./notices.js";
import { ErrorMessage, More, Section, Text } from "./parts.js";
import { useCall } from "./use-call.js";

/** Each look reads the project's files. */
const REST_MS = 2000;

interface Target {
  project: string;
  id: string;
}

function withUndo({ message, undo }: RolledBack) {
  return { message, undo: undo && (() => call("rollBack", undo).then(({ message }) => ({ message }))) };
}

/** What rolling back would do now, and the button that does exactly that. */
function useRollback(target: Target) {
  const { data: plan, error, reload } = useCall("checkpoint", target, { restMs: REST_MS });
  const isRead = useIsRead(plan?.digest);
  const button = (text: string) => (
    <Action
      kind="primary"
      disabled={!isRead || Boolean(error)}
      run={() =>
        call("rollBack", { ...target, digest: plan?.digest ?? "" })
          .then(withUndo)
          .finally(reload)
      }
    >
      {text}
    </Action>
  );
  return { plan, error, button };
}

export function Step(target: Target) {
  const { data, error } = useCall("step", target, { isFinal: () => true });
  const [most, setMost] = useState(FILES_AT_A_TIME);
  if (!data) return error ? <ErrorMessage error={error} /> : <p class="muted">Reading the diff…</p>;
  const { files, withheld } = data;
  return (
    <div class="diff">
      <UndoStep {...target} />
      {files.slice(0, most).map((file) => (
        <StepFile key={file.summary} target={target} file={file} canUndoAlone={files.length + withheld > 1} />
      ))}
      <More left={files.length - most} unit="file" show={() => setMost(most + FILES_AT_A_TIME)} />
      {withheld > 0 && <p class="more">Not shown: {count(withheld, "private file")}, which Trestle does not read.</p>}
    </div>
  );
}

function UndoStep(target: Target) {
  const { plan, error, button } = useRollback(target);
  if (error) return <p class="more">{error}</p>;
  return (
    <div class="actions">
      {plan?.changesNothing ? (
        <span class="muted">
          {plan.effect || "Nothing is left to undo: this is undone, or its files have been moved or deleted."}
        </span>
      ) : (
        <>
          {button("Undo this step")}
          <span class="muted effect">{plan?.effect}</span>
        </>
      )}
    </div>
  );
}

function StepFile({ target, file, canUndoAlone }: { target: Target; file: ChangedFile; canUndoAlone: boolean }) {
  const [whole, setWhole] = useState<ChangedFile>();
  const { paths, summary, lines, isLeftOut } = whole ?? file;
  const [path = ""] = paths;
  const showLines = async () => void setWhole((await call("step", { ...target, path })).files[0]);
  return (
    <File name={summary} hunks={lines?.hunks}>
      {isLeftOut && (
        <Action label={`Show the lines of ${visible(path)}`} run={showLines}>
          Show
        </Action>
      )}
      {canUndoAlone && (
        <Action
          label={`Undo ${visible(path)}`}
          run={() => call("undoFiles", { ...target, files: paths }).then(withUndo)}
        >
          Undo
        </Action>
      )}
    </File>
  );
}

export function Checkpoint(target: Target) {
  const { plan, error, button } = useRollback(target);
  const isWorktree = plan?.holdsWorktree;
  return (
    <div class="stack">
      <ErrorMessage error={error} />
      {!plan && !error && <p class="muted">Comparing it with the files as they are now…</p>}
      {isWorktree && <p>This checkpoint holds the files of a worktree. It is not a state that the project was in.</p>}
      {plan?.changesNothing && <p>The files are as they were at this checkpoint.</p>}
      {plan?.changesNothing === false && (
        <>
          <Text prose text={plan.effect} />
          <div class="actions">
            {button(isWorktree ? "Give the project these files" : "Roll back to here")}
            <span class="muted">The present is saved first, so this can be undone.</span>
          </div>
        </>
      )}
      {plan?.diff && (
        <Section title={isWorktree ? "What that would change" : "Changed since"}>
          <Diff {...plan.diff} />
        </Section>
      )}
    </div>
  );
}

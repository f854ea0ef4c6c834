import { visible } from "../../../base/visible.js";
import type { Task } from "../../contract.js";
import { Badge, Empty, ErrorMessage, Text, type ViewProps } from "../parts.js";
import { useCall } from "../use-call.js";

const OTHERS = { "in progress": "in-progress", blocked: "blocked", "to do": "todo", dropped: "dropped" } as const;

export function Plan({ project }: ViewProps) {
  return project ? <Files project={project} /> : <None />;
}

function None() {
  return <Empty title="No plan yet">Ask the chat to write a plan. Its tasks show here as they are worked off.</Empty>;
}

function Files({ project }: { project: string }) {
  const { data, error } = useCall("plan", { project }, { restMs: 1000 });
  if (!data || error) return <ErrorMessage error={error} />;
  if (data.files.length === 0) return <None />;
  const hasTasks = data.tasks.length > 0;
  return (
    <>
      {hasTasks && <Tasks tasks={data.tasks} />}
      {data.files.map(({ file, text }) => (
        <details key={file} class="panel" open={file !== "TASKS.md" || !hasTasks}>
          <summary>{file}</summary>
          <Text prose text={text} />
        </details>
      ))}
    </>
  );
}

function Tasks({ tasks }: { tasks: Task[] }) {
  const amount = (wanted: Task["state"]) => tasks.filter(({ state }) => state === wanted).length;
  const [done, total] = [amount("done"), tasks.length - amount("dropped")];
  const others = Object.entries(OTHERS).flatMap(([words, state]) => (amount(state) ? `${amount(state)} ${words}` : []));
  return (
    <section class="panel">
      <h2>
        Tasks: {done} of {total} done
      </h2>
      {others.length > 0 && <p class="muted">{others.join(", ")}</p>}
      <progress aria-label="Tasks done" value={done} max={total} />
      <ul class="marked">
        {tasks.map(({ state, text, note }, index) => (
          <li key={index}>
            <Badge word={state} />
            <div>
              {visible(text)}
              {note && <p class="muted">{visible(note)}</p>}
            </div>
          </li>
        ))}
      </ul>
    </section>
  );
}

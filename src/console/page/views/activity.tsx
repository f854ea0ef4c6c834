import { useState } from "preact/hooks";
import { duration } from "../../../base/wording.js";
import type { ActivityEntry } from "../../contract.js";
import { Badge, Empty, ErrorMessage, ProjectName, type ViewProps, When } from "../parts.js";
import { useCall } from "../use-call.js";

const MCP_CHANNELS = ["stdio", "http", "gateway"];

export function Activity({ project }: ViewProps) {
  return <Pages key={project} project={project} />;
}

function Pages({ project }: ViewProps) {
  /** Where each page after the first begins. */
  const [starts, setStarts] = useState<number[]>([]);
  const { data, error } = useCall("activity", { project, before: starts.at(-1) });
  if (!data) return <ErrorMessage error={error} />;
  const last = data.entries.at(-1);
  if (!last && starts.length === 0) {
    return <Empty title="No calls yet">Say “Use Trestle on my project NAME” in the chat. Each call shows here.</Empty>;
  }
  return (
    <div class="panel flush">
      <table class="rows calls">
        <thead>
          <tr>
            <th>Time</th>
            <th>Call</th>
            <th>Project</th>
            <th class="wide">Channel</th>
            <th>Outcome</th>
            <th class="number">Took</th>
          </tr>
        </thead>
        <tbody>
          {data.entries.map((entry) => (
            <Row key={entry.seq} {...entry} />
          ))}
        </tbody>
      </table>
      {(data.hasOlder || starts.length > 0) && (
        <div class="actions">
          <button type="button" disabled={starts.length === 0} onClick={() => setStarts(starts.slice(0, -1))}>
            Newer
          </button>
          <button type="button" disabled={!data.hasOlder} onClick={() => last && setStarts([...starts, last.seq])}>
            Older
          </button>
        </div>
      )}
    </div>
  );
}

function Row({ time, kind, tool, project, channel, outcome, durationMs }: ActivityEntry) {
  return (
    <tr>
      <td class="time muted">
        <When time={time} />
      </td>
      <td class="tool">
        <code>{tool}</code>{" "}
        {kind !== "call" && (
          <span class="muted">
            {kind === "codex" ? "Codex" : MCP_CHANNELS.includes(channel) ? "by a client" : "by you"}
          </span>
        )}
      </td>
      <td>{project && <ProjectName path={project} />}</td>
      <td class="wide muted">{channel}</td>
      <td class="outcome">
        <Badge word={outcome} tone={kind === "decision" ? "plain" : undefined} />
      </td>
      <td class="took number muted">
        {kind !== "decision" && (durationMs < 1000 ? `${durationMs} ms` : duration(durationMs))}
      </td>
    </tr>
  );
}

import { useState } from "preact/hooks";
import { visible, visibleLines } from "../../../base/visible.js";
import { count } from "../../../base/wording.js";
import type { ConsultationDetail, ConsultationSummary } from "../../contract.js";
import { call } from "../api.js";
import { Action } from "../notices.js";
import {
  Badge,
  Empty,
  ErrorMessage,
  ProjectName,
  Section,
  Split,
  Text,
  useChosen,
  type ViewProps,
  When,
} from "../parts.js";
import { useCall } from "../use-call.js";

const MARKS = { pass: "confirmed", pending: "unchecked", fail: "failed" };

export function Consultations({ id, project }: ViewProps) {
  const { data, error } = useCall("consultations", { project });
  const chosen = useChosen(id, data);
  if (!data) return <ErrorMessage error={error} />;
  if (!chosen) {
    return (
      <Empty title="No consultations yet">
        When a coding agent asks ChatGPT, or you run <code>trestle consult ask</code>, copy the prompt here and paste
        the answer back.
      </Empty>
    );
  }
  const items = data.map((run) => ({
    ...run,
    about: (
      <>
        <State {...run} /> <ProjectName path={run.project} /> <When time={run.createdAt} />
      </>
    ),
  }));
  return (
    <Split view="consultations" items={items} chosen={chosen}>
      <Consultation key={chosen} id={chosen} />
    </Split>
  );
}

function State({ takesAnswer, verdict, state }: ConsultationSummary) {
  if (takesAnswer) return <Badge word="waiting" />;
  return verdict ? <Badge word={verdict} /> : <Badge word={state} tone="plain" />;
}

function Consultation({ id }: { id: string }) {
  const { data: run, error } = useCall("consultation", { id }, { restMs: 1000 });
  if (!run) return <ErrorMessage error={error} />;
  return (
    <article class="panel" aria-label={id}>
      <h2>{visible(run.title)}</h2>
      <ErrorMessage error={error} />
      {run.takesAnswer && <Exchange key={run.prompt} {...run} />}
      {run.checks && <p>{run.checks}</p>}
      <CheckedAnswer {...run} />
      {run.prompt && (
        <details>
          <summary>The prompt</summary>
          <Text text={run.prompt} />
        </details>
      )}
      {run.rawAnswer && (
        <details>
          <summary>The whole answer</summary>
          <Text text={run.rawAnswer} />
        </details>
      )}
    </article>
  );
}

function Exchange({ id, destination, prompt = "" }: ConsultationDetail) {
  const [text, setText] = useState("");
  const copy = () => navigator.clipboard.writeText(prompt).then(() => ({ message: "The prompt is copied." }));
  return (
    <>
      <div class="actions">
        <Action run={copy}>Copy the prompt</Action>
        <span>Unless it is sent already, paste it once into {destination}.</span>
      </div>
      <label>
        ChatGPT’s answer
        <textarea rows={7} value={text} onInput={({ currentTarget }) => setText(currentTarget.value)} />
      </label>
      <div class="actions">
        <Action kind="primary" disabled={!text.trim()} run={() => call("answerConsultation", { id, text })}>
          Save and check
        </Action>
      </div>
    </>
  );
}

function CheckedAnswer({ summary, findings, doubts, lists }: ConsultationDetail) {
  return (
    <>
      {doubts.length > 0 && (
        <ul class="marked">
          {doubts.map(({ status, subject, reason }, index) => (
            <li key={index}>
              <Badge word={MARKS[status]} />
              <div>{visible([subject, reason].filter(Boolean).join(": "))}</div>
            </li>
          ))}
        </ul>
      )}
      {summary && (
        <Section title="What ChatGPT says">
          <Text prose text={summary} />
        </Section>
      )}
      {findings.length > 0 && (
        <Section title={count(findings.length, "finding")}>
          <ul class="marked">
            {findings.map(({ status, reason, severity, subject, claim, evidence, recommendation }, index) => (
              <li key={index}>
                <Badge word={MARKS[status]} />
                <div>
                  <p class="muted">{visible([severity, subject, reason].filter(Boolean).join(" · "))}</p>
                  <p>{visibleLines(claim)}</p>
                  {evidence && <Text text={evidence} />}
                  {recommendation && <p>Fix: {visibleLines(recommendation)}</p>}
                </div>
              </li>
            ))}
          </ul>
        </Section>
      )}
      {lists.map(({ title, items }) => (
        <Section key={title} title={title}>
          <Text prose text={items.map((item) => `• ${item}`).join("\n")} />
        </Section>
      ))}
    </>
  );
}

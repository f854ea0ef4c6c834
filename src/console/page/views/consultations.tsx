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
      {run.cycle && <History id={id} {...run.cycle} />}
      {run.mayReplace && !run.takesAnswer && (
        <details>
          <summary>Replace the answer</summary>
          <AnswerBox {...run} replace />
        </details>
      )}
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

function Exchange(run: ConsultationDetail) {
  const { destination, wordsForChat, prompt = "" } = run;
  const copy = () => navigator.clipboard.writeText(prompt).then(() => ({ message: "The prompt is copied." }));
  return (
    <>
      {wordsForChat && (
        <p>
          If Trestle is connected to ChatGPT, say there: <code>{visible(wordsForChat)}</code>
        </p>
      )}
      <div class="actions">
        <Action run={copy}>Copy the prompt</Action>
        <span>Unless it is sent already, paste it once into {destination}.</span>
      </div>
      <AnswerBox {...run} />
    </>
  );
}

function AnswerBox({ id, cycle, replace }: ConsultationDetail & { replace?: boolean }) {
  const [text, setText] = useState("");
  const [tried, setTried] = useState<string>();
  const save = (force?: boolean) =>
    call("answerConsultation", { id, text, replace, force }).finally(() => setTried(text));
  return (
    <>
      <label>
        {replace ? "The answer to take in its place" : "ChatGPT’s answer"}
        <textarea rows={7} value={text} onInput={({ currentTarget }) => setText(currentTarget.value)} />
      </label>
      <div class="actions">
        <Action kind="primary" disabled={!text.trim()} run={() => save()}>
          {replace ? "Replace and check" : "Save and check"}
        </Action>
        {!cycle && tried === text && <Action run={() => save(true)}>It is the whole answer: take it as it is</Action>}
      </div>
    </>
  );
}

function History({ id, openTree: tree, history }: NonNullable<ConsultationDetail["cycle"]> & { id: string }) {
  return (
    <>
      <Section title="Messages">
        {history.map(({ title, text }, index) => (
          <details key={index} open={index === history.length - 1}>
            <summary>{title}</summary>
            <Text prose text={text} />
          </details>
        ))}
      </Section>
      {tree && (
        <div class="actions">
          <Action kind="danger" run={() => call("overrideCycle", { id, tree })}>
            Accept as done
          </Action>
          <span>This overrides the checks and the review, and is recorded.</span>
        </div>
      )}
    </>
  );
}

function CheckedAnswer({ summary, findings, findingCount, isShortened, doubts, lists }: ConsultationDetail) {
  return (
    <>
      {isShortened && <p>This view is shortened. “The whole answer” below has the rest.</p>}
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
        <Section title={count(findingCount, "finding")}>
          <ul class="marked">
            {findings.map(({ number, status, reason, severity, subject, claim, evidence, recommendation }, index) => (
              <li key={index}>
                <Badge word={MARKS[status]} />
                <div>
                  <p class="muted">{visible([number, severity, subject, reason].filter(Boolean).join(" · "))}</p>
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

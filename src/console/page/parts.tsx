// The small pieces that the views share.

import type { ComponentChildren } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import { visible, visibleLines } from "../../base/visible.js";
import { clip, count, duration } from "../../base/wording.js";
import { LiveContext } from "./live.js";

const SHOWN_CHARACTERS = 100_000;

export interface ViewProps {
  /** The item that the address names. */
  id?: string;
  /** Missing for all projects. */
  project?: string;
}

const TONES: Record<string, string[]> = {
  good: ["ok", "completed", "approved", "always", "done", "accept", "pass", "confirmed", "exit 0"],
  busy: ["running", "queued", "in-progress"],
  wait: ["approval_required", "waiting_approval", "waiting", "warn", "note", "hold", "pending", "unchecked"],
  plain: ["todo", "dropped", "cancelled", "not run", "stopped", "unfinished"],
};

/** Any word that is not known to be harmless is an error's code. */
export function Badge({ word, tone }: { word: string; tone?: "plain" }) {
  const found = tone ?? Object.keys(TONES).find((each) => TONES[each]?.includes(word)) ?? "bad";
  return <span class={`badge ${found}`}>{visible(word).replace(/[_-]/g, " ")}</span>;
}

export function Empty({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

export function ErrorMessage({ error }: { error?: string }) {
  return error ? (
    <p class="error" role="alert">
      {visibleLines(error)}
    </p>
  ) : null;
}

export function projectName(path: string): string {
  return visible(path.split(/[\\/]/).at(-1) || path);
}

export function ProjectName({ path }: { path: string }) {
  return <span title={visible(path)}>{projectName(path)}</span>;
}

export function ProjectPath({ path }: { path: string }) {
  const { home } = useContext(LiveContext).overview;
  return <>{visible(path.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path)}</>;
}

export function When({ time }: { time: number }) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  const text = isToday
    ? date.toLocaleTimeString([], { timeStyle: "medium" })
    : date.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return <time dateTime={date.toISOString()}>{text}</time>;
}

export function took(ms: number): string {
  return ms < 1000 ? `${ms} ms` : duration(ms);
}

/** What it holds is made, and so fetched, only while it is open. `open` says how it starts. */
export function Disclosure(props: {
  title: ComponentChildren;
  kind?: string;
  open?: boolean;
  children: ComponentChildren;
}) {
  const { title, kind, open = false, children } = props;
  const [isOpen, setOpen] = useState(open);
  return (
    <details open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary class={kind}>{title}</summary>
      {isOpen && children}
    </details>
  );
}

export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function Section({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

/** Text that a model or a program wrote, shown in steps if it is long. */
export function Text({ text, prose }: { text: string; prose?: boolean }) {
  const [length, setLength] = useState(SHOWN_CHARACTERS);
  const shown = useMemo(() => visibleLines(clip(text, length).trimEnd()), [text, length]);
  return (
    <>
      <pre class={prose ? "prose" : "text"}>{shown}</pre>
      <More left={text.length - length} unit="character" show={() => setLength(length + SHOWN_CHARACTERS)} />
    </>
  );
}

export function More({ left, unit, show }: { left: number; unit: string; show(): void }) {
  return left > 0 ? (
    <p class="more">
      Not shown: {count(left, `more ${unit}`)}.{" "}
      <button type="button" onClick={show}>
        Show more
      </button>
    </p>
  ) : null;
}

interface Item {
  id: string;
  title: string;
  about: ComponentChildren;
}

/** A list beside the item that is chosen in it. In a narrow window it stands above. */
export function Split(props: { view: string; items: Item[]; chosen: string; children: ComponentChildren }) {
  const { view, items, chosen, children } = props;
  return (
    <div class={items.length > 0 ? "split" : undefined}>
      <ol class={`items ${view}`} aria-label={view} hidden={items.length === 0}>
        {items.map(({ id, title, about }) => (
          <li key={id}>
            <a href={`#${view}/${id}`} aria-current={id === chosen}>
              <span class="title">{visible(clip(title, 300))}</span>
              <span class="about">{about}</span>
            </a>
          </li>
        ))}
      </ol>
      {children}
    </div>
  );
}

/** The item that the address names, else the first. That stays chosen when a newer one comes to stand before it. */
export function useChosen(id: string | undefined, items: { id: string }[] = []): string | undefined {
  const [first, setFirst] = useState<string>();
  const kept = items.some((item) => item.id === first) ? first : items[0]?.id;
  if (kept !== first) setFirst(kept);
  return id ?? kept;
}

import { useEffect, useRef, useState } from "preact/hooks";
import { count } from "../../../base/wording.js";
import type { Outputs, TimelineFilter } from "../../contract.js";
import { useParameter } from "../address.js";
import { Empty, ErrorMessage, type ViewProps } from "../parts.js";
import { useCall } from "../use-call.js";
import { Heading, Row, startsGroup } from "./timeline-row.js";

const PAGE_ROWS = 100;
/** As in timeline.css. A page that has not been drawn yet is taken to be this high for each row. */
const ROW_REM = 2.125;
const TYPING_MS = 200;
/** A page that is scrolled past sooner than this is not fetched. */
const PASSING_MS = 40;
/** Each count reads all the rows of the project, and a search their texts too. */
const REST_MS = 1000;
const SEARCH_REST_MS = 2000;

const SHOWS: Record<TimelineFilter["show"], string> = {
  all: "All",
  changes: "Changes",
  jobs: "Jobs",
  failures: "Failures",
  decisions: "Decisions",
  checkpoints: "Checkpoints",
};

/** With an `id`, it shows the rows of that job, step or checkpoint, in whichever project. */
export function Timeline({ id, project }: ViewProps) {
  const [show, setShow] = useParameter("show");
  const [group, setGroup] = useParameter("group");
  const [search, setSearch] = useParameter("search");
  const kind = (Object.keys(SHOWS) as TimelineFilter["show"][]).find((each) => each === show) ?? "all";
  const filter: TimelineFilter = id ? { show: "all", search: id } : { project, show: kind, group, search };
  const change = (set: (value?: string) => void) => (value?: string) => {
    set(value);
    location.hash = "timeline";
    scrollTo({ top: 0 });
  };
  return (
    <>
      <search class="toolbar">
        <Search value={filter.search ?? ""} onSearch={change(setSearch)} />
        <fieldset class="choices" aria-label="Show">
          {Object.entries(SHOWS).map(([name, title]) => (
            <button
              key={name}
              type="button"
              aria-pressed={name === filter.show}
              onClick={() => change(setShow)(name === "all" ? undefined : name)}
            >
              {title}
            </button>
          ))}
        </fieldset>
      </search>
      <Rows key={JSON.stringify(filter)} filter={filter} setGroup={change(setGroup)} />
    </>
  );
}

function Search({ value, onSearch }: { value: string; onSearch(value: string): void }) {
  const box = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState(value);
  useEffect(() => setTyped(value), [value]);
  useEffect(() => {
    if (typed === value) return;
    const timer = setTimeout(() => onSearch(typed), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  useEffect(() => {
    const listen = (event: KeyboardEvent) => {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      box.current?.focus();
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, []);
  return (
    <input
      ref={box}
      type="search"
      aria-label="Search the timeline"
      aria-keyshortcuts="/"
      placeholder="Search files, commands, causes, ids"
      maxLength={500}
      value={typed}
      onInput={({ currentTarget }) => setTyped(currentTarget.value)}
    />
  );
}

interface ListProps {
  filter: TimelineFilter;
  setGroup(group?: string): void;
}

/** While the owner has scrolled down or opened a row, new rows are only counted, so that nothing moves. */
function Rows({ filter, setGroup }: ListProps) {
  const { data, error } = useCall("timelineSize", filter, { restMs: filter.search ? SEARCH_REST_MS : REST_MS });
  const list = useRef<HTMLDivElement>(null);
  const [shown, setShown] = useState<Outputs["timelineSize"]>();
  useEffect(() => {
    const catchUp = () => {
      const isReading = scrollY > 0 || list.current?.querySelector("details[open]");
      setShown((before) => (before?.total && isReading ? before : data));
    };
    catchUp();
    const listening = new AbortController();
    for (const event of ["scroll", "toggle"])
      addEventListener(event, catchUp, { capture: true, signal: listening.signal });
    return () => listening.abort();
  }, [data]);

  if (!data || !shown) return <ErrorMessage error={error} />;
  const fresh = data.total - shown.total;
  const showFresh = () => {
    setShown(data);
    scrollTo({ top: 0 });
  };
  const isNarrowed = filter.search || filter.group || filter.show !== "all";
  if (shown.total === 0 && !isNarrowed) {
    return (
      <Empty title="Nothing has happened yet">
        Say “Use Trestle on my project NAME” in the chat. Each call shows here.
      </Empty>
    );
  }
  return (
    <>
      <p class="tally">
        <span role="status">
          {isNarrowed && `${shown.total.toLocaleString()} ${shown.total === 1 ? "row matches" : "rows match"}.`}
        </span>
        {filter.group && (
          <button type="button" class="link" onClick={() => setGroup()}>
            Show every conversation and job
          </button>
        )}
      </p>
      <div ref={list} class="timeline">
        {fresh > 0 && (
          <button type="button" class="fresh primary" onClick={showFresh}>
            ↑ {count(fresh, "new row")}
          </button>
        )}
        {Array.from({ length: Math.ceil(shown.total / PAGE_ROWS) }, (_, page) => {
          const offset = page * PAGE_ROWS;
          const length = Math.min(PAGE_ROWS, shown.total - offset);
          return <Page key={page} {...{ filter, setGroup, offset, length }} latest={shown.latest} />;
        })}
      </div>
    </>
  );
}

interface PageProps extends ListProps {
  latest: number;
  offset: number;
  length: number;
}

/** Only a page near the screen, or one that the owner is using, has rows. The others keep their height. */
function Page(props: PageProps) {
  const place = useRef<HTMLDivElement>(null);
  const [isNear, setNear] = useState(props.offset === 0);
  const [height, setHeight] = useState<number>();
  useEffect(() => {
    const element = place.current;
    if (!element) return;
    let timer: number | undefined;
    const watch = new IntersectionObserver(
      (entries) => {
        clearTimeout(timer);
        if (entries.at(-1)?.isIntersecting) timer = setTimeout(() => setNear(true), PASSING_MS);
        else if (element.firstChild && !element.matches(":focus-within, :has(details[open])")) {
          setHeight(element.offsetHeight);
          setNear(false);
        } else if (!element.firstChild) setNear(false);
      },
      { rootMargin: "1500px" },
    );
    watch.observe(element);
    return () => watch.disconnect();
  }, []);
  return (
    <div ref={place} class="page" style={{ "--height": height ? `${height}px` : `${props.length * ROW_REM}rem` }}>
      {isNear && <PageRows {...props} />}
    </div>
  );
}

function PageRows({ filter, setGroup, latest, offset, length }: PageProps) {
  // The row before the page shows whether its first row starts a group.
  const before = offset > 0 ? 1 : 0;
  const { data, error } = useCall(
    "timeline",
    { ...filter, latest, offset: offset - before, limit: length + before },
    { restMs: filter.search || offset > 0 ? SEARCH_REST_MS : undefined },
  );
  // The rows stay until those that replace them have come.
  const last = useRef(data);
  last.current = data ?? last.current;
  const rows = last.current;
  if (!rows) return <ErrorMessage error={error} />;
  return (
    <>
      {rows
        .slice(before)
        .flatMap((row, index) => [
          startsGroup(row, rows[index + before - 1]) && (
            <Heading key={`above ${row.seq}`} row={row} only={filter.group ? undefined : () => setGroup(row.group)} />
          ),
          <Row key={row.seq} row={row} sought={filter.search?.trim()} />,
        ])}
    </>
  );
}

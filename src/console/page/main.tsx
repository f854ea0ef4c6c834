import { type FunctionComponent, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { visible } from "../../base/visible.js";
import type { Overview } from "../contract.js";
import { useParameter } from "./address.js";
import { takeKeyFromAddress } from "./api.js";
import { LiveContext, useLive } from "./live.js";
import { Notices } from "./notices.js";
import { ErrorMessage, projectName, type ViewProps } from "./parts.js";
import { Approvals } from "./views/approvals.js";
import { Connections } from "./views/connections.js";
import { Consultations } from "./views/consultations.js";
import { Jobs } from "./views/jobs.js";
import { Plan } from "./views/plan.js";
import { Timeline } from "./views/timeline.js";
import { Usage } from "./views/usage.js";

interface View {
  title: string;
  Body: FunctionComponent<ViewProps>;
  /** Whether it shows one project, or may be narrowed to one. */
  projects?: "one" | "any";
  count?(overview: Overview): number;
}

const APPROVALS: View = { title: "Approvals", Body: Approvals, count: ({ approvals }) => approvals.length };
const VIEWS: View[] = [
  APPROVALS,
  { title: "Timeline", Body: Timeline, projects: "any" },
  { title: "Jobs", Body: Jobs, projects: "any", count: ({ activeJobs }) => activeJobs },
  { title: "Plan", Body: Plan, projects: "one" },
  { title: "Consultations", Body: Consultations, projects: "any", count: (all) => all.waitingConsultations },
  { title: "Usage", Body: Usage },
  { title: "Connections", Body: Connections },
];

function useAddress(): { view: View; id?: string } {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => addEventListener("hashchange", () => setHash(location.hash)), []);
  const [name, id] = hash.slice(1).split("/");
  return { view: VIEWS.find(({ title }) => title.toLowerCase() === name) ?? APPROVALS, id: id || undefined };
}

function Console() {
  const live = useLive();
  const { view, id } = useAddress();
  const [picked, setPicked] = useParameter("project");
  const { link, overview } = live;
  const waiting = overview.approvals.length;
  useEffect(() => {
    document.title = waiting > 0 ? `(${waiting}) Approval waiting · Trestle` : `${view.title} · Trestle`;
  }, [waiting, view]);

  useEffect(() => void scrollTo({ top: 0 }), [view]);

  // Fixed once shown: the view must not turn to another project while the owner reaches for a button.
  const [usual, setUsual] = useState<string>();
  const needed = view.projects === "one" ? (usual ?? overview.projects[0]) : undefined;
  if (needed !== usual) setUsual(needed);
  const project = picked ?? needed;
  const pick = (path: string) => {
    setPicked(path);
    location.hash = view.title.toLowerCase();
  };

  if (link === "signed-out") {
    return (
      <main class="empty">
        <h1>This browser is not signed in</h1>
        <p>
          Run <code>trestle console</code> in a terminal.
        </p>
      </main>
    );
  }
  return (
    <LiveContext.Provider value={live}>
      <Notices>
        <nav aria-label="Views">
          <span class="brand">
            <img src="/icon.svg" alt="" /> Trestle
          </span>
          {VIEWS.map((each) => (
            <Tab key={each.title} view={each} isCurrent={each === view} count={each.count?.(overview)} />
          ))}
        </nav>
        <main>
          <header>
            <h1>{view.title}</h1>
            {view.projects && overview.projects.length > 0 && (
              <ProjectChoice all={overview.projects} picked={project} pick={pick} mayBeAll={view.projects === "any"} />
            )}
          </header>
          <ErrorMessage
            error={link === "lost" ? "Trestle does not answer. This page goes on when it is back." : undefined}
          />
          {link !== "connecting" && <view.Body id={id} project={project} />}
        </main>
      </Notices>
    </LiveContext.Provider>
  );
}

function Tab({ view, isCurrent, count }: { view: View; isCurrent: boolean; count?: number }) {
  return (
    <a href={`#${view.title.toLowerCase()}`} aria-current={isCurrent && "page"}>
      {view.title}
      {count ? <span class={view === APPROVALS ? "count urgent" : "count"}>{count}</span> : null}
    </a>
  );
}

function ProjectChoice(props: { all: string[]; picked?: string; pick(project: string): void; mayBeAll: boolean }) {
  const { all, picked = "", pick, mayBeAll } = props;
  const isUnique = (path: string) => all.every((other) => other === path || projectName(other) !== projectName(path));
  return (
    <select aria-label="Project" value={picked} onChange={({ currentTarget }) => pick(currentTarget.value)}>
      {mayBeAll && <option value="">All projects</option>}
      {[...new Set([...all, picked])]
        .filter(Boolean)
        .sort()
        .map((path) => (
          <option key={path} value={path}>
            {isUnique(path) ? projectName(path) : visible(path)}
          </option>
        ))}
    </select>
  );
}

takeKeyFromAddress();
render(<Console />, document.body);

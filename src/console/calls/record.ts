import { openProject } from "../../owner/projects.js";
import type { Services } from "../../tools/services.js";
import { readPlans, tasksOf } from "../../workspace/plans.js";
import type { Handlers } from "../contract.js";

const PAGE_ENTRIES = 100;
const CHART_DAYS = 14;

/** The views that only show: what was done, what is planned and what it cost. */
export function recordCalls(services: Services): Pick<Handlers, "activity" | "plan" | "usage"> {
  const { audit, usage } = services;
  return {
    activity({ project, before }) {
      const entries = audit.page(PAGE_ENTRIES + 1, before, project);
      return { entries: entries.slice(0, PAGE_ENTRIES), hasOlder: entries.length > PAGE_ENTRIES };
    },
    async plan({ project }) {
      const files = readPlans(await openProject(services, project));
      return { files, tasks: tasksOf(files.find(({ file }) => file === "TASKS.md")?.text ?? "") };
    },
    usage() {
      const now = new Date();
      const midnight = (index: number) =>
        new Date(now.getFullYear(), now.getMonth(), now.getDate() - CHART_DAYS + 1 + index);
      const since = midnight(0).getTime();
      const [tokens, served] = [usage.tokensByDay(since), audit.servedByDay(since)];
      const days = Array.from({ length: CHART_DAYS }, (_, index) => {
        const date = midnight(index);
        const day = [date.getFullYear(), date.getMonth() + 1, date.getDate()]
          .map((part) => String(part).padStart(2, "0"))
          .join("-");
        return {
          day,
          tokens: tokens.filter((row) => row.day === day),
          callsWithoutCodex: served.find((row) => row.day === day)?.calls ?? 0,
        };
      });
      return { days, allowance: usage.describeAllowance() };
    },
  };
}

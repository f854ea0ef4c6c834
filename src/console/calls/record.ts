import { openProject } from "../../owner/projects.js";
import type { Services } from "../../tools/services.js";
import { readPlans } from "../../workspace/plans.js";
import { tasksOf } from "../../workspace/tasks.js";
import type { Handlers } from "../contract.js";

/** The views that only show: what is planned and what it cost. */
export function recordCalls(services: Services): Pick<Handlers, "plan" | "usage"> {
  const { audit, usage } = services;
  return {
    async plan({ project }) {
      const files = readPlans(await openProject(services, project));
      return { files, tasks: tasksOf(files.find(({ file }) => file === "TASKS.md")?.text ?? "") };
    },
    usage: ({ since }) => ({
      tokens: usage.tokensByQuarter(since),
      served: audit.servedByQuarter(since),
      allowance: usage.describeAllowance(),
    }),
  };
}

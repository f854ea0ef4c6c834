import * as z from "zod";
import { sections } from "../base/body.js";
import { splitLines } from "../base/text.js";
import { count } from "../base/wording.js";
import { PLAN_FOLDER } from "../policy/names.js";
import { opening } from "../workspace/instructions.js";
import { MAX_PLAN_LENGTH, PLAN_FILES, readPlans } from "../workspace/plans.js";
import { TASK_STATES } from "../workspace/tasks.js";
import { defineTool, shared } from "./tool.js";

/** Takes "plan", "tasks.md" and ".codex-bridge/SPEC.md" for what they mean. */
const file = z.preprocess(
  (name) => (typeof name === "string" ? `${name.replace(/^.*[\\/]|\.md$/gi, "").toUpperCase()}.md` : name),
  z.enum(PLAN_FILES),
);

export const planRead = defineTool({
  name: "plan_read",
  description: "Read one plan file, or all.",
  profiles: ["chat", "review"],
  effect: "read",
  input: z.object({ file: file.optional() }),
  run({ file }, { project, profile }) {
    const plans = readPlans(project).filter((plan) => plan.file === (file ?? plan.file));
    if (plans.length === 0)
      return { body: `There is no ${file ?? "plan"} yet.${profile === "chat" ? " Write one with plan_write." : ""}` };
    return {
      body: sections(...plans.map(({ file, text }) => [`== ${file}`, opening(`${PLAN_FOLDER}/${file}`, text)])),
    };
  },
});

export const planWrite = defineTool({
  name: "plan_write",
  description: "Replace a plan file, kept outside git for implement and init. TASKS.md has one `- [ ] task` to a line.",
  profiles: ["chat"],
  uses: ["plans"],
  effect: "destructive",
  input: z.object({ file: file.default("PLAN.md"), content: z.string().max(MAX_PLAN_LENGTH) }),
  async run({ file, content }, { project, plans }) {
    const step_id = await plans.write(project, file, content);
    return { facts: { step_id }, body: `Wrote ${PLAN_FOLDER}/${file}, ${count(splitLines(content).length, "line")}.` };
  },
});

export const taskUpdate = defineTool({
  name: "task_update",
  description: "Set the state of the TASKS.md line that contains task.",
  profiles: ["chat"],
  uses: ["plans"],
  effect: "additive",
  input: z.object({ task: shared.text, status: z.enum(TASK_STATES), note: shared.mayBeEmpty.max(2000).optional() }),
  async run({ task, status, note }, { project, plans }) {
    const { line, stepId } = await plans.updateTask(project, task, status, note);
    return { facts: { step_id: stepId }, body: line };
  },
});

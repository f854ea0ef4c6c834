export const SHOP = {
  "total.js": "exports.total = (prices) => prices.reduce((sum, price) => sum + price);\n",
  "check.js": 'const { total } = require("./total.js");\nconsole.log("empty cart:", total([]));\n',
};
export const FIXED = { "total.js": "exports.total = (prices) => prices.reduce((sum, price) => sum + price, 0);\n" };
export const CHECK = ["node", "check.js"];

const SECTIONS = {
  PLAN: "GOAL: An empty cart costs 0.\nRATIONALE: reduce has no start.\nACTIONS:\n1. Start from 0.\nFILES_LIKELY_INVOLVED: total.js\nTESTS: node check.js\nSUCCESS_CRITERIA: It prints 0.",
  DONE: "SUMMARY: The diff is right.",
  BLOCKED: "REASON: No access.\nNEEDS: The connector.",
};

/** The sections of a plan with these TESTS. With none, a self-reported record is enough to ask for a review. */
export const planWith = (tests) => `ACTIONS: Start from 0.\nTESTS:\n${tests}`;

/** A reply of ChatGPT's, as it should be. */
export function reply(state, taskId, iteration, sections = SECTIONS[state]) {
  return `[C2C]\nSTATE: ${state}\nTASK_ID: ${taskId}\nITERATION: ${iteration}\n${sections}`;
}

/** The message that a result hands out, if it does. */
export function messageIn({ text }) {
  return /^\[C2C\](?:\n.+)+/m.exec(text)?.[0];
}

/** Starts a cycle on a project of its own, through a client on profile consult. */
export async function startTask({ world, services }, agent, name, more) {
  const project = world.project(name, SHOP, { git: false });
  const init = { state: "INIT", message: `Fix the total of ${name}.`, working_dir: project.root, ...more };
  const started = await agent.approved("cycle_set", init);
  const { run_id } = started.fields;
  const saved = () => services.cycles.store.get(run_id);
  const set = (args) => agent.call("cycle_set", { run_id, ...args });
  return {
    ...{ project, init, started, run_id, taskId: saved().taskId, saved, set },
    record: (args) => agent.call("cycle_record", { run_id, ...args }),
    records: () => services.cycles.executions.of(run_id),
    answer: (state, iteration, sections) => set({ message: reply(state, saved().taskId, iteration, sections) }),
    submit: (args) => set({ state: "EXECUTED", ...args }),
  };
}

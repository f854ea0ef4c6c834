// The real store, locks and jobs. The project's files, its check and the clipboard are stand-ins, so that hundreds of
// orders take seconds. A crash is an error thrown before or after a write, after which nothing of that call runs.

import fc from "fast-check";
import { expect, test } from "vitest";
import { TrestleError } from "../../src/base/errors.ts";
import { draftOf } from "../../src/consult/bundle.ts";
import { consultServices } from "../../src/consult/services.ts";
import { openDesk } from "../consult/desk.js";
import { reply } from "./task.js";

const { app, services } = await openDesk();
const project = await services.projects.open(app.root);
// The machines below share the store's connection, so it must be open first.
services.cycles.store.latest(1);
const CRASH = new Error("The process is killed.");
let serial = 0;

function newMachine() {
  const machine = { tree: "start", handedOut: [], passedOn: new Set(), fuse: 0, duringCheck: undefined };
  const mayCrash = (work) => {
    if (--machine.fuse === 0) throw CRASH;
    const result = work();
    if (--machine.fuse === 0) throw CRASH;
    return result;
  };
  const store = Object.create(services.store);
  store.transaction = (work) => mayCrash(() => services.store.transaction(work));
  const files = (from, to) => ({ files: from === to ? [] : [{ path: "total.js", change: "modified" }], withheld: 0 });
  const checkpoints = {
    take: async () => ({ id: machine.tree }),
    list: () => ["start", "red", "green 0", "green 1"].map((id) => ({ id })),
    snapshot: async () => ({ tree: machine.tree, private: [], unsaved: [] }),
    diff: async (_project, from, to) => files(from, to),
    diffSince: async (_project, { id }) => files(id, machine.tree),
  };
  const commands = {
    prepare: async (_project, request) => ({ request, sandboxed: true }),
    approval: async () => undefined,
    start: (_project, prepared) =>
      services.jobs.start({ kind: "command", project: app.root, label: "check", timeoutMs: 60_000 }, async () => {
        const isCheck = prepared.some(({ request }) => request.argv.includes("check.js"));
        const passes = !isCheck || machine.tree.startsWith("green");
        if (isCheck && passes) machine.passedOn.add(machine.tree);
        machine.tree = machine.duringCheck ?? machine.tree;
        machine.duringCheck = undefined;
        return { failed: !passes, exitCode: Number(!passes) };
      }),
  };
  const repositories = { around: async () => undefined };
  const made = consultServices({ ...services, store, checkpoints, commands, repositories });
  made.consultations.desktop.copy = async (text) => mayCrash(() => machine.handedOut.push(text) > 0);
  machine.attempt = async (crashAt, work) => {
    machine.fuse = crashAt;
    try {
      return await work();
    } catch (error) {
      if (error !== CRASH && !(error instanceof TrestleError)) throw error;
      return undefined;
    } finally {
      machine.fuse = 0;
    }
  };
  return Object.assign(machine, made);
}

/** Steps, each of which may crash at one of its writes, and may be sent again. */
const ordersOf = (...steps) =>
  fc.array(
    fc.record({
      step: fc.constantFrom(...steps),
      crashAt: fc.constantFrom(0, 0, 0, 0, 1, 2, 3, 4, 5, 6),
      times: fc.constantFrom(1, 1, 2),
    }),
    {
      minLength: 6,
      maxLength: 16,
    },
  );

test("no order of pastes, crashes and retries sends a question twice or loses its answer", async () => {
  let answered = 0;
  const property = fc.asyncProperty(
    ordersOf("ask", "ask", "right", "second", "stray", "foreign", "cut", "replace"),
    async (orders) => {
      const { consultations, attempt, handedOut } = newMachine();
      const draft = await draftOf({ question: `Is total ${serial++} right?` }, { ...services, project });
      const answer = (summary, request = draft.mark) => JSON.stringify({ request, summary });
      const texts = {
        right: answer("Yes."),
        second: answer("No."),
        replace: answer("Perhaps."),
        stray: "Lunch at noon.",
      };
      Object.assign(texts, { foreign: answer("Yes.", "ask_0123456789"), cut: answer("Yes, but").slice(0, -4) });
      let id;
      let accepted;
      const ask = () => {
        id = (
          consultations.findDuplicate(project, draft) ??
          consultations.authorize(consultations.init(project, draft).id, "cli")
        ).id;
        return consultations.handOver(id);
      };
      for (const { step, crashAt, times } of orders) {
        const given = {
          raw: Buffer.from(texts[step] ?? ""),
          source: "owner",
          trust: "doubt",
          replace: step === "replace",
        };
        // Once it is answered, the same question is a new one, which the owner is asked about.
        const work = step === "ask" ? () => !accepted && ask() : () => id && consultations.answer(id, project, given);
        let result;
        for (let time = 0; time < times; time++) {
          result = await attempt(time ? 0 : crashAt, work);
          const run = id && consultations.status(id);
          const now = run?.answer?.whole ? consultations.runs.answer(run) : undefined;
          if (now !== accepted)
            expect([now, step]).toEqual([
              texts[step],
              expect.stringMatching(accepted ? /replace/ : /right|second|replace/),
            ]);
          accepted = now;
        }
        if (result?.answer?.whole && step !== "ask") expect(accepted).toBe(texts[step]);
        expect(handedOut.length).toBeLessThanOrEqual(1);
      }
      answered += Boolean(accepted);
    },
  );
  await fc.assert(property, { seed: 20, numRuns: 50 });
  expect(answered).toBeGreaterThan(15);
});

test("no order of replies, edits, crashes and retries sends twice, loses a reply, or is DONE on a red or stale check", async () => {
  let done = 0;
  const edits = ["fix", "fix", "break", "break while it runs"];
  const steps = [
    ...edits,
    "submit",
    "submit",
    "submit",
    "DONE",
    "DONE",
    "DONE",
    "PLAN",
    "earlier reply",
    "claim",
    "other command",
    "set DONE",
  ];
  const property = fc.asyncProperty(ordersOf(...steps), async (orders) => {
    const machine = newMachine();
    const { cycles, reviews, attempt, handedOut } = machine;
    const start = { message: `Fix total ${serial++}.`, files: [] };
    const { id, taskId } = (await cycles.start(project, start, cycles.startApproval(project, start).content)).cycle;
    const [accepted, reviewedIn] = [[], new Map()];
    const give = async (text) => {
      await cycles.reply(project, id, { text, via: "owner" });
      accepted.push(text);
    };
    const [job, caller] = [
      { id, timeoutSec: 60 },
      { until: Number.POSITIVE_INFINITY, signal: new AbortController().signal },
    ];
    await give(reply("PLAN", taskId, 1));
    for (const { step, crashAt, times } of orders) {
      const { iteration } = cycles.store.get(id);
      const work = {
        fix: () => Object.assign(machine, { tree: `green ${crashAt % 2}` }),
        break: () => Object.assign(machine, { tree: "red" }),
        "break while it runs": () => Object.assign(machine, { duringCheck: "red" }),
        submit: () => reviews.submit(project, { ...job, forReview: true }, { state: "EXECUTED" }, caller),
        DONE: () => give(reply("DONE", taskId, iteration)),
        PLAN: () => give(reply("PLAN", taskId, iteration + 1)),
        "earlier reply": () => give(reply("DONE", taskId, iteration - 1)),
        claim: () => reviews.selfReport(project, job, { argv: ["node", "check.js"], exit: 0 }),
        "other command": () => reviews.run(project, { ...job, command: { argv: ["node", "other.js"] } }, caller),
        "set DONE": () => cycles.move(project, id, { state: "DONE" }),
      }[step];
      for (let time = 0; time < times; time++) {
        await attempt(time ? 0 : crashAt, work);
        await services.jobs.idle();
        const { state, history } = await cycles.waitFor(project, id, 0);
        for (const entry of history)
          if (entry.from === "trestle" && !reviewedIn.has(entry.iteration))
            reviewedIn.set(entry.iteration, machine.tree);
        const heads = handedOut.map((text) => /STATE.*\n.*\nITERATION.*/.exec(text)[0]);
        expect(heads).toEqual([...new Set(heads)]);
        const kept = history
          .filter(({ from }) => from === "chatgpt")
          .map((entry) => `${entry.state}\nTASK_ID: ${taskId}\nITERATION: ${entry.iteration}\n`);
        expect(accepted.filter((text) => !kept.some((head) => text.includes(head)))).toEqual([]);
        if (state !== "DONE") continue;
        done++;
        expect([machine.passedOn.has(machine.tree), reviewedIn.get(history.at(-1).iteration)]).toEqual([
          true,
          machine.tree,
        ]);
      }
    }
    await attempt(0, () => cycles.move(project, id, { state: "BLOCKED" }));
  });
  await fc.assert(property, { seed: 20, numRuns: 60 });
  expect(done).toBeGreaterThan(15);
});

import { homedir } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { prefixesOf } from "../../policy/rules.js";
import { answerRequest, isAbandoned, outcomeOf } from "../../tools/answering.js";
import type { Services } from "../../tools/services.js";
import type { Handlers } from "../contract.js";
import { countWaiting } from "./consultations.js";

const LOOK_MS = 150;
/** An approval expires, and a process dies, with no write to the store. */
const LONGEST_WAIT_MS = 10_000;
/** The owner counts as present between two of the page's requests, and during a reload. */
const LINGER_MS = 2000;
const ANSWERS_SHOWN = 5;

export function approvalCalls(services: Services): Pick<Handlers, "overview" | "approval" | "answer" | "answered"> {
  const { approvals, store, jobs, audit, log } = services;
  const leaveSoon = (leave: () => void) =>
    sleep(LINGER_MS, undefined, { ref: false })
      .then(leave)
      .catch((error) => log.write("the console's closing could not be recorded", error));

  return {
    async overview({ after }, signal) {
      const leave = approvals.watch();
      try {
        const until = Date.now() + LONGEST_WAIT_MS;
        // It sleeps before it looks, so that a busy store wakes the page only a few times a second.
        for (let isSame = after !== undefined; isSame && Date.now() < until && !signal.aborted; ) {
          await sleep(LOOK_MS);
          isSame = store.revision === after;
        }
        return {
          revision: store.revision,
          approvals: approvals.pending().map((request) => {
            const { id, project, client, action, reason, risks, expiresAt, rememberAs } = request;
            const states = { canRemember: rememberAs !== null, isAbandoned: isAbandoned(services, request) };
            return { id, project, client, action, reason, risks, expiresAt, ...states };
          }),
          activeJobs: jobs.active().length,
          waitingConsultations: countWaiting(services),
          projects: audit.projects(),
          home: homedir(),
        };
      } finally {
        leaveSoon(leave);
      }
    },
    approval({ id }) {
      const { detail, loadDiff, command } = approvals.get(id);
      return { detail, diff: loadDiff(), prefixes: command ? prefixesOf(command) : [] };
    },
    answer: ({ id, decision, ...details }) => answerRequest(services, id, decision, "console", details),
    answered: () =>
      approvals.answered(ANSWERS_SHOWN).map((each) => ({
        id: each.id,
        action: each.action,
        jobId: each.outcome?.jobId,
        ...outcomeOf(services, each),
      })),
  };
}

import { tmpdir } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { Supervisor } from "../../src/connect/supervisor.js";

const PACE = { checkMs: 20, retryMs: 5, longestWaitMs: 40, patienceMs: 30 };
const BROKEN = { cause: "It does not answer.", fix: "Wait." };

/** Supervises a real shell script, whose health is what `works` says. */
function supervise(script, works) {
  const stopping = new AbortController();
  const seen = { starts: 0, states: [] };
  const tunnel = {
    kind: "relay",
    remedies: [[/denied/, "Add the key."]],
    prepare: async () => ({ argv: ["sh", "-c", `echo started; ${script}`] }),
    check: async () => (works(seen) ? undefined : BROKEN),
    patienceMs: script.includes("exit") ? 60_000 : undefined,
  };
  const log = { write: (_event, text) => (seen.starts += Number(Boolean(text?.startsWith("started")))) };
  const onChange = () => seen.states.push(supervisor.current);
  const watch = { ports: {}, cwd: tmpdir(), env: { PATH: process.env.PATH }, log, signal: stopping.signal, onChange };
  const supervisor = new Supervisor(tunnel, watch, PACE);
  const ended = supervisor.run();
  onTestFinished(() => {
    stopping.abort();
    return ended;
  });
  return { seen, state: () => expect.poll(() => supervisor.current.state, { timeout: 20_000, interval: 5 }) };
}

test("a tunnel that works already is not started again until it stops working", async () => {
  let ownersWorks = true;
  const { seen, state } = supervise("sleep 60", ({ starts }) => ownersWorks || starts > 0);
  await state().toBe("reused");
  expect(seen.starts).toBe(0);
  ownersWorks = false;
  await state().toBe("up");
});

test("a program that dies is started again, and its last words choose the fix", async () => {
  const { seen } = supervise("echo Permission denied; exit 255", () => false);
  await expect.poll(() => seen.starts, { timeout: 20_000 }).toBeGreaterThan(2);
  expect(seen.states.find(({ state }) => state === "down").problem).toEqual({
    cause: "Its program exited with 255: Permission denied",
    fix: "Add the key.",
  });
});

test("a program that runs but does not work is replaced", async () => {
  let failed = 0;
  const { seen, state } = supervise("sleep 60", ({ starts }) => starts > failed);
  await state().toBe("up");
  const before = seen.states.length;
  failed = seen.starts;
  await expect.poll(() => seen.starts, { timeout: 20_000 }).toBeGreaterThan(failed);
  await state().toBe("up");
  expect([...new Set(seen.states.slice(before).map((each) => each.state))]).toEqual(["failing", "down", "up"]);
});

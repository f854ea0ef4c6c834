import { describe, expect, test } from "vitest";
import { turnFailure } from "../../src/codex/failures.js";
import { addFile, DONE, newDelegate, sharedDelegate, WRITE } from "./delegating.js";

const LEAN = "You are Codex, a coding agent. You do one task";
const isLean = ({ body }) => JSON.stringify(body).includes(LEAN);
/** All that comes before the task. Codex gives each item an id of its own. */
const prefixOf = ({ body }) => body.input.slice(0, -1).map(({ role, content, tools }) => ({ role, content, tools }));

describe("a job's requests", async () => {
  const { project, reply, call } = await sharedDelegate();

  test("start with the same lean prefix in every project and sandbox, and keep it on a follow-up", async () => {
    const wrote = await project({ "AGENTS.md": "Indent with tabs.\n" }).delegate(WRITE, addFile("b.txt", "b"), DONE);
    const [first] = wrote.requests;
    const [other] = (await project().delegate({}, DONE)).requests;
    expect(isLean(first)).toBe(true);
    expect(first.text).toContain("Indent with tabs.");
    expect(prefixOf(other)).toEqual(prefixOf(first));
    const [later] = (await reply(wrote, {}, DONE)).requests;
    expect(prefixOf(later).slice(0, prefixOf(first).length)).toEqual(prefixOf(first));
    expect(later.text).not.toMatch(/<permissions instructions>|<environment_context>/);
    expect(JSON.stringify(first.body).length).toBeLessThan(21_000);
  });

  test("are booked on the model that the service has rerouted them to", async () => {
    const rerouted = { ...DONE, headers: { "openai-model": "gpt-5.5" } };
    await project().delegate({ model: "gpt-6-sol" }, { shell: "true" }, rerouted);
    const { body } = await call("codex_usage", {});
    expect(body).toContain("gpt-6-sol: 1 job, 1 model request, 100 input");
    expect(body).toContain("gpt-5.5: 1 job, 1 model request, 100 input");
    expect(body).toContain("4 Codex jobs");
  });

  test("go to the catalog's default if the service refuses ours, but not if the caller named it", async () => {
    const result = await project().delegate({}, { fail: "no-model" }, DONE);
    expect(result.requests.map(({ body }) => body.model)).toEqual(["gpt-6-luna", "gpt-6.3-astra"]);
    expect(result.fields.status).toBe("completed");
    expect(result.body).toContain("The account cannot use gpt-6-luna, so the job runs on the catalog's default");
    const named = await project().delegate({ model: "gpt-6-luna" }, { fail: "no-model" }, DONE);
    expect([named.error, named.requests.length]).toEqual(["unknown_model", 1]);
  });

  test("fall back once to the stock instructions after HTTP 400, and stay there only if that helped", async () => {
    const refused = { fail: "instructions" };
    const failed = await project().delegate({}, refused, refused, DONE);
    expect([failed.error, failed.requests.map(isLean)]).toEqual(["codex_failed", [true, false]]);

    const app = project();
    const result = await app.delegate({ ...WRITE, use_worktree: true }, refused, addFile("b.txt", "b"), DONE);
    expect([result.fields.status, result.requests.map(isLean)]).toEqual(["completed", [true, false, false]]);
    expect(result.body).toContain("stock instructions");
    await call("worktree_finish", { job_id: result.fields.job_id, action: "apply" });
    expect(app.read("b.txt")).toBe("b\n");
    expect((await project().delegate({}, DONE)).requests.map(isLean)).toEqual([false]);
  });
});

test("the owner can keep the stock instructions, name a provider's model, and lower the sandbox for one host", async () => {
  const { project, call } = await newDelegate({
    codex: { instructions: "stock", defaultSandbox: "workspace-write" },
    codexConfig: { top: 'model = "local-coder"' },
    env: { TRESTLE_CODEX_MAX_SANDBOX: "read-only" },
  });
  const result = await project().delegate({}, DONE);
  expect([result.requests[0].body.model, isLean(result.requests[0])]).toEqual(["local-coder", false]);
  expect(result.body).toContain("sandbox read-only");
  expect((await project().delegate({ model: "local-large" }, DONE)).requests[0].body.model).toBe("local-large");
  expect((await call("codex_models", {})).body).toMatch(/^local-coder \(default\): From the provider scripted\./);
  expect((await project().delegate(WRITE)).error).toBe("over_limit");
});

test("the reset time is read from Codex's words, and rounded up", () => {
  const resetOf = (message) => turnFailure({ message, codexErrorInfo: "usageLimitExceeded" }, []).resetsAt;
  expect(resetOf("or try again at May 18th, 2033 3:33 AM.")).toBe(new Date(2033, 4, 18, 3, 34).getTime());
  expect(resetOf("Try again at 12:05 PM.")).toBe(new Date().setHours(12, 6, 0, 0));
  expect(resetOf("Try again later.")).toBeUndefined();
});

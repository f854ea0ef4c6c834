import { describe, expect, test } from "vitest";
import { choose, defaultModel } from "../../src/codex/models.js";
import { addFile, DONE, newDelegate, sharedDelegate, WRITE } from "./delegating.js";

describe("with the owner's defaults", async () => {
  const { call, project, world } = await sharedDelegate();

  test("codex_models lists the live catalog, with the default and the ceilings", async () => {
    const { body, requests } = await call("codex_models", {});
    expect(body).toMatch(/^gpt-6-luna \(default\): .* Efforts: low, medium, high, xhigh, max$/m);
    expect(body).toMatch(/^gpt-5\.6-luna \(superseded by gpt-6-luna\)/m);
    expect(body).toContain("Codex's ceilings: sandbox workspace-write, 8 jobs at once, 200 model requests a job.");
    expect(requests).toEqual([]);
  });

  test.each([
    ["Rename total to sum", undefined, "gpt-6-luna, effort low"],
    ["Add a --quiet flag", undefined, "gpt-6.2-sol, effort medium"],
    ["Add a --quiet flag", "quality", "gpt-6.2-sol, effort high"],
    ["Migrate the routes to the new router", "cost", "gpt-6.2-sol, effort low"],
    ["Find the deadlock in the pool", "latency", "gpt-6.3-astra, effort high"],
    ["Design a parser from scratch", "quality", "gpt-6.3-astra, effort ultra"],
  ])("%s, with priority %s, is recommended %s", async (task, priority, choice) => {
    const { body, requests } = await call("codex_models", { task, priority });
    expect([body.startsWith(`Recommended: model ${choice}.`), requests], body).toEqual([true, []]);
  });

  test.each([
    [{ sandbox: "danger-full-access" }, "over_limit", "codex.maxSandbox is workspace-write"],
    [{ web_search: true }, "disabled", "codex.webSearch"],
    [{ model: "gpt-none" }, "unknown_model", "Usable models: gpt-6.3-astra, "],
    [{ use_worktree: true }, "invalid_arguments", 'sandbox: "workspace-write"'],
    [{ add_dirs: ["../.."] }, "outside_project", world.folder],
    [{ target_files: [".env"] }, "private_file", ".env"],
    [{ target_files: ["../x"] }, "outside_project", "../x"],
    [{ timeout_sec: 7201 }, "invalid_arguments", "timeout_sec"],
  ])("%j is refused, and no job starts", async (args, error, cause) => {
    const result = await project().delegate(args);
    expect([result.error, result.fields.job_id, result.requests]).toEqual([error, undefined, []]);
    expect(result.body).toContain(cause);
  });
});

describe("with lower ceilings", async () => {
  const codex = { allowedModels: ["gpt-5.6-luna", "gpt-6-sol"], maxEffort: "high", maxRequestsPerJob: 2 };
  const { call, project, reply } = await sharedDelegate({ codex });

  test("only the allowed models run or are recommended, and a higher effort is lowered", async () => {
    const refused = await project().delegate({ model: "gpt-6.3-astra" });
    expect(refused.text).toMatch(/^error: over_limit.*Usable models: gpt-6-sol, gpt-5\.6-luna\./s);
    const models = (await call("codex_models", { task: "Find the deadlock" })).body;
    expect(models).toMatch(/^Recommended: model gpt-6-sol, effort high\./);
    expect(models).toContain("gpt-6.3-astra (blocked by codex.allowedModels)");

    const result = await project().delegate({ effort: "ultra" }, DONE);
    expect(result.body).toContain("Effort ultra is above codex.maxEffort, so it is high.");
    expect(result.requests[0].body).toMatchObject({ model: "gpt-5.6-luna", reasoning: { effort: "high" } });
    expect((await reply(result, { model: "gpt-6.3-astra" })).error).toBe("over_limit");
  });

  test("a job is stopped at its ceiling of requests and keeps its work, but may answer with its last", async () => {
    const app = project();
    const stopped = await app.delegate(WRITE, addFile("one", "1"), addFile("two", "2"), { hang: true });
    expect([stopped.error, stopped.fields.status]).toEqual(["over_limit", "failed"]);
    expect(stopped.body).toMatch(/^Codex was stopped at its ceiling of 2 model requests\..*2 files changed/s);
    expect((await reply(stopped, {}, addFile("three", "3"), DONE)).fields.status).toBe("completed");
  });
});

test("the ceilings on tokens and on jobs an hour hold, and a failed job counts", async () => {
  const { project } = await newDelegate({ codex: { maxTokensPerJob: 100, maxJobsPerHour: 1 } });
  const stopped = await project().delegate({}, { shell: "true" }, { hang: true });
  expect(stopped.body).toContain("stopped at its ceiling of 100 tokens");
  const refused = await project().delegate({});
  expect(refused.text).toMatch(/^error: over_limit.*codex\.maxJobsPerHour is 1.*Try again in \d+ min\.$/s);
});

describe("choosing a model", () => {
  const entry = (model, efforts, upgrade) => ({
    model,
    upgrade,
    supportedReasoningEfforts: efforts.map((reasoningEffort) => ({ reasoningEffort })),
  });
  const catalog = [entry("new", ["medium", "high"]), entry("old", ["low"], "new"), entry("orphan", ["low"], "gone")];

  test("a superseded default follows its upgrade only to a model that is there and allowed", () => {
    expect(defaultModel(catalog, { model: "old" })).toBe("new");
    expect(defaultModel(catalog, { model: "old", allowedModels: ["old"] })).toBe("old");
    expect(defaultModel(catalog, { model: "orphan" })).toBe("orphan");
  });

  test("an effort that the model lacks moves to the nearest, and never past the ceiling", () => {
    expect(choose(catalog, {}, { model: "new", effort: "minimal" })).toEqual({
      model: "new",
      effort: "medium",
      notes: ["Effort minimal is not one that new has, so it is medium."],
    });
    expect(() => choose(catalog, { maxEffort: "low" }, { model: "new" })).toThrow("no effort within codex.maxEffort");
  });

  test("an account that lacks the built-in default gets the catalog's, but never in place of the owner's choice", () => {
    const own = catalog.map((each) => ({ ...each, isDefault: each.model === "new" }));
    expect(choose(own, { effort: "high" }, {})).toEqual({
      model: "new",
      effort: "high",
      notes: ["This account has no gpt-5.6-luna, so the model is the catalog's default, new."],
    });
    expect(defaultModel([...own, entry("gpt-6-luna", ["low"])], {})).toBe("gpt-6-luna");
    expect(() => choose(own, { model: "mine" }, {})).toThrow("no model mine. Usable models: new, old, orphan.");
  });
});

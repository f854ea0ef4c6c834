import { readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { builtInAdapter, ownAdapter } from "../../src/consult/adapters.ts";
import { chooseRoute } from "../../src/consult/routes.ts";
import { STATES } from "../../src/consult/states.ts";
import { example, openDesk, REVIEW } from "./desk.js";

const { app, services, copies } = await openDesk();
const { consultations } = services;
const project = await services.projects.open(app.root);
const [MANIFEST, PAGE] = [example("adapter-manifest"), example("preflight-observation")];
const USUAL = { preflight: PAGE, capture: { terminal_signal: true } };

const start = (adapter = ownAdapter(MANIFEST, "chat-pro")) =>
  consultations.init(project, {
    ...chooseRoute({ taskKind: "review" }),
    title: "Review",
    prompt: "Review this.",
    adapter,
  }).id;
const take = async (id, step, observation = USUAL[step]) => {
  const input = {
    project: async () => project,
    source: "agent",
    observation,
    raw: Buffer.from(JSON.stringify(REVIEW)),
  };
  return step === "authorize" ? consultations.authorize(id, "cli") : consultations.take(id, step, input);
};
const after = async (steps, id = start()) => {
  for (const step of steps) await take(id, ...[step].flat());
  return id;
};
const codeOf = (taking) =>
  taking.then(
    () => "ok",
    (error) => error.code,
  );

const BEGUN = ["authorize", "preflight", "begin-submit"];
const SENT = [...BEGUN, "confirm-submit"];
const STEPS = [...SENT, "observe", "capture", "recover", "compress", "verify", "finalize", "cancel"];
const SHORT = "observe capture recover finalize cancel";

/** For each state: how to reach it, and the only steps that it allows. */
const WALK = {
  draft: [[], "authorize cancel"],
  authorized: [["authorize"], "preflight cancel"],
  prepared: [["authorize", "preflight"], "preflight begin-submit cancel"],
  committing: [BEGUN, "confirm-submit recover cancel"],
  committed: [undefined, "observe capture recover cancel"],
  generating: [SENT, "observe capture recover cancel"],
  complete: [[...SENT, "capture"], "compress"],
  partial: [[...SENT, ["capture", {}]], "observe capture recover compress cancel"],
  incomplete: [[...SENT, ["observe", { terminal_signal: true }]], SHORT],
  blocked: [[...SENT, ["observe", { blocker: "login" }]], SHORT],
  unknown: [[...BEGUN, ["confirm-submit", { acknowledged: false }]], SHORT],
};

test.each(STATES)("in state %s exactly the legal steps are taken, and a refused one changes nothing", async (state) => {
  const [path, legal] = WALK[state];
  for (const step of STEPS) {
    const id = await (path ? after(path) : after(["authorize"], start(builtInAdapter("inbox", "chat-pro"))));
    const before = path ? consultations.status(id) : await consultations.handOver(id);
    expect(before.state).toBe(state);
    const isLegal = legal.split(" ").includes(step);
    expect(await codeOf(take(id, step)), step).toBe(isLegal ? "ok" : "out_of_order");
    if (isLegal) expect(consultations.status(id).events.slice(before.events.length)).toMatchObject([{ step }]);
    else expect(consultations.status(id)).toEqual(before);
  }
});

test("no order of steps and retries sends a prompt twice, or without authorization", async () => {
  const retries = [
    ["recover", { identity_reopenable: true, user_turn_present: false }],
    ["observe", { blocker: "x" }],
  ];
  const moves = fc.array(fc.constantFrom(...STEPS, ...BEGUN, ...retries, "hand over"), { maxLength: 20, size: "max" });
  const property = fc.asyncProperty(moves, async (steps) => {
    const [id, before] = [start(builtInAdapter("paste", "chat-pro")), copies()];
    for (const step of steps)
      await codeOf(step === "hand over" ? consultations.handOver(id) : take(id, ...[step].flat()));
    const { submission, authorization } = consultations.status(id);
    expect(copies() - before).toBe(authorization && submission.state !== "not-sent" ? 1 : 0);
  });
  await fc.assert(property, { seed: 7, numRuns: 60 });
});

test.each([
  [{ submission_count: 1, bridge_connected: false }, "recover"],
  [{ bridge_connected: false }, "reattach"],
  [{ bridge_connected: false, identity_reopenable: false }, "reacquire"],
  [{ tab_bound: false }, "reopen"],
  [{ identity_stable: false, identity_reopenable: false }, "acquire_tab"],
  [{ observed_mode: "deep-research" }, "hold_draft"],
  [{ observed_mode: null }, "hold_draft"],
  [{ expected_surface: "canvas", observed_surface: "canvas" }, "hold_draft"],
  [{ model_verified: false }, "hold_draft"],
  [{ stable_read_count: 1, prompt_filled: false }, "stabilize"],
  [{ prompt_filled: false }, "ready_to_fill"],
])("a page with %j leads to %s, and the run is no longer prepared", async (change, action) => {
  const id = await after(["authorize", "preflight"]);
  expect(await take(id, "preflight", { ...PAGE, ...change })).toMatchObject({ action, state: "authorized" });
});

test("a change that another process overtakes is made again, on what that one left", () => {
  const [id, seen] = [start(), []];
  consultations.runs.update(id, ({ state }) => {
    if (seen.push(state) === 1) consultations.authorize(id, "cli");
  });
  expect([...seen, consultations.status(id).state]).toEqual(["draft", "authorized", "authorized"]);
});

test("a Work page never passes, whatever the caller says that it expects", async () => {
  const id = await after(["authorize", "preflight"]);
  const page = { ...PAGE, expected_surface: "work", observed_surface: "Work" };
  expect(await codeOf(take(id, "preflight", page))).toBe("refused_mode");
  expect(await codeOf(take(id, "begin-submit"))).toBe("out_of_order");
});

test("an adapter of one's own must report the page, in known fields, and name the model", async () => {
  const id = await after(["authorize"]);
  await expect(consultations.take(id, "preflight", {})).rejects.toThrow("must report the page");
  await expect(take(id, "preflight", { ...PAGE, ready: true })).rejects.toThrow('Unrecognized key: "ready"');
  await after([["preflight", { ...PAGE, model_label: null }], ...SENT.slice(2), "capture", "compress", "verify"], id);
  await expect(take(id, "finalize")).rejects.toThrow("has not named the model");
  await expect(take(id, "finalize", { model_label: "chatgpt.com/c/1" })).rejects.toThrow("model_label");
  expect((await take(id, "finalize", { model_label: "Pro" })).receipt.route_evidence.model_label).toBe("Pro");
});

test.each([
  [{ blocker: "login", generation_active: true }, "blocked"],
  [{ generation_active: true, terminal_signal: true, final_text_readable: true }, "generating"],
  [example("outcome-observation"), "complete"],
  [{ terminal_signal: true, final_text_readable: true }, "partial"],
  [{ ...example("outcome-observation"), artifact_expected: true }, "partial"],
  [{ generation_active: false, terminal_signal: true }, "incomplete"],
  [{}, "unknown"],
])("observing %j gives %s", async (page, state) => {
  expect((await take(await after(SENT), "observe", page)).state).toBe(state);
});

test.each([
  [{ identity_reopenable: true }, "inspect", "committing"],
  [{ user_turn_present: false }, "propose_new_run", "incomplete"],
  [example("recovery-observation"), "wait", "generating"],
  [{ user_turn_present: true, final_text_readable: true }, "capture", "generating"],
  [{ user_turn_present: true, partial_text_readable: true }, "capture", "partial"],
  [{ user_turn_present: true }, "give_up", "incomplete"],
  [{ identity_reopenable: false }, "give_up", "unknown"],
])("recovering a doubtful send with %j says %s", async (page, action, state) => {
  expect(await take(await after(BEGUN), "recover", page)).toMatchObject({ action, state });
});

test("with the conversation lost, recovery falls back on what was captured", async () => {
  const id = await after([...SENT, ["capture", {}]]);
  expect(await take(id, "recover")).toMatchObject({ action: "use_capture", state: "partial" });
});

test("a run that was only seen to be complete cannot be finalized without its answer", async () => {
  const id = await after([...SENT, ["observe", example("outcome-observation")]]);
  await expect(take(id, "finalize")).rejects.toThrow("has no whole answer.\nNext: capture.");
});

test.each([
  ["blocked", [...SENT, ["observe", { blocker: "login" }], "finalize"], 1],
  ["unknown", [...BEGUN, "recover", "finalize"], 0],
  ["partial", [...SENT, ["capture", {}], "compress", "verify", "finalize"], 1],
  ["blocked", ["cancel"], 0],
])("a run that ends %s has a receipt that holds", async (status, steps, count) => {
  expect(consultations.receiptOf(consultations.status(await after(steps)))).toMatchObject({
    outcome: { status },
    submission: { count },
    acceptance: { verdict: "hold" },
  });
});

test("a receipt commits to the conversation without holding it, and no field of it can be changed", async () => {
  const conversation_id = "https://chatgpt.com/c/made-up-conversation";
  const id = await after([
    ...BEGUN,
    ["confirm-submit", { conversation_id }],
    "capture",
    "compress",
    "verify",
    "finalize",
  ]);
  const run = consultations.status(id);
  const text = readFileSync(consultations.runs.files(run).receipt, "utf8");
  for (const hidden of ["made-up-conversation", MANIFEST.identity, id, app.root]) expect(text).not.toContain(hidden);
  expect(consultations.checkReceipt(text)).toMatchObject({
    answer: { sha256: run.answer.sha256 },
    private_binding: { continuation: expect.any(String) },
    acceptance: { verdict: "accept" },
  });
  const changed = {
    string: (value) => (value[0] === "a" ? "b" : "a") + value.slice(1),
    number: (value) => value + 1,
    boolean: (value) => !value,
  };
  for (const [part, fields] of Object.entries(run.receipt).filter(([, value]) => typeof value === "object")) {
    for (const [key, value] of Object.entries(fields)) {
      const forged = { ...run.receipt, [part]: { ...fields, [key]: changed[typeof value]?.(value) ?? [] } };
      expect(() => consultations.checkReceipt(JSON.stringify(forged)), `${part}.${key}`).toThrow("not valid");
    }
  }
  expect(() => consultations.checkReceipt(JSON.stringify(example("receipt")))).toThrow("sealed by another Trestle");

  const other = consultations.status(await after(["cancel"]));
  writeFileSync(consultations.runs.files(other).receipt, text);
  expect(() => consultations.status(other.id)).toThrow("is not its own");
});

test("a manifest's faults are named together, and Work is refused wherever it is listed", () => {
  expect(() => ownAdapter({ family: "other", kind: MANIFEST.kind, capabilities: ["send"] }, "deep-research")).toThrow(
    /family: .*\ncapabilities: it lacks observe, capture, stable_identity, deep_research/,
  );
  const switches = Object.fromEntries(MANIFEST.capabilities.map((name) => [name, true]));
  expect(ownAdapter({ ...MANIFEST, capabilities: { ...switches, work: false, network: true } }, "chat-pro").name).toBe(
    "own",
  );
  for (const change of [
    { capabilities: [...MANIFEST.capabilities, "ChatGPT_Work"] },
    { capabilities: { ...switches, work: true } },
    { modes: ["work"] },
  ])
    expect(() => ownAdapter({ ...MANIFEST, ...change }, "chat-pro")).toThrow("never uses ChatGPT Work");
});

test("the kind of task picks the route unless a mode is named, and no route leads to Work", () => {
  expect(chooseRoute({ taskKind: "debug" }).mode).toBe("chat-pro");
  expect(chooseRoute({ taskKind: "research-report" }).mode).toBe("deep-research");
  expect(chooseRoute({ taskKind: "review", mode: "Deep Research" }).mode).toBe("deep-research");
  for (const wanted of [
    { mode: " WORK" },
    ...["artifact", "browser-action", "multi_step"].map((taskKind) => ({ mode: "chat-pro", taskKind })),
  ])
    expect(() => chooseRoute(wanted)).toThrow("never uses ChatGPT Work");
  expect(() => builtInAdapter("inbox", "deep-research")).toThrow("cannot carry");
  expect(chooseRoute({ taskKind: "plan" }).mode).toBe("chat-pro");
});

test("pruning removes a run with no answer after 90 idle days, and keeps one that has an answer", async () => {
  const answered = consultations.status(await after([...SENT, "capture"]));
  const [old, recent] = [start(), start()].map((id) => consultations.status(id));
  const age = (run, days) =>
    services.store.run("UPDATE consultations SET updatedAt = updatedAt - ? WHERE id = ?", days * 86_400_000, run.id);
  age(old, 91);
  age(answered, 900);
  age(recent, 89);
  consultations.prune();
  expect(consultations.runs.answer(consultations.status(answered.id))).toContain("One fault.");
  expect(() => consultations.status(old.id)).toThrow("no consultation");
  expect(() => consultations.runs.prompt(old)).toThrow("is missing");
  expect(consultations.runs.prompt(consultations.status(recent.id))).toBe("Review this.");
});

import { expect, test } from "vitest";
import { example, openDesk, REVIEW } from "./desk.js";

const { app, services, copies, client } = await openDesk();
const agent = client("consult", { root: app.root });
const PAGE = example("preflight-observation");
const ADDRESS = "https://chatgpt.com/c/made-up-1";

async function ask(question, more) {
  const asked = await agent.approved("consult_ask", { question, adapter: "browser", ...more });
  const { run_id } = asked.fields;
  return {
    asked,
    run_id,
    step: (step, observation, text) => agent.call("consult_step", { run_id, step, observation, text }),
  };
}

test("the page must show Chat and the run's own mode, and a login goes to the user", async () => {
  const { asked, step } = await ask("What is known about rounding?", { mode: "deep-research" });
  expect(asked.text).toMatch(/status: authorized.*with Deep Research.*"show":"prompt"/s);
  const research = { ...PAGE, observed_mode: "Deep Research" };
  for (const [page, error, advice] of [
    [undefined, "invalid_arguments", "must report the page"],
    [PAGE, "out_of_order", "Leave the prompt unsent"],
    [{ ...research, expected_surface: "work", observed_surface: "work" }, "refused_mode", "on Work"],
    [{ ...research, blocker: "a login page" }, "out_of_order", "Only the owner may clear it"],
    [{ ...research, model_label: undefined }, "invalid_arguments", "Give model_label"],
  ]) {
    expect(await step("preflight", page)).toMatchObject({ error, body: expect.stringContaining(advice) });
    expect((await step("begin-submit")).error).toBe("out_of_order");
  }
  expect((await step("preflight", research)).fields.status).toBe("prepared");
  expect(copies()).toBe(0);
});

test("recovery leads back to the same conversation, and never to a second send", async () => {
  const { run_id, step } = await ask("Review total().");
  await step("preflight", PAGE);
  await step("begin-submit");
  await step("confirm-submit", { conversation_id: "https://chatgpt.com/c/WEB:temporary" });
  expect((await step("status")).body).not.toContain("The conversation:");
  await step("observe", { conversation_id: ADDRESS, generation_active: true });
  expect((await step("observe", { blocker: "a CAPTCHA" })).body).toContain("Only the owner may clear it");

  expect((await agent.ok("consult_status", { run_id })).body).toContain(`The conversation: ${ADDRESS}`);
  const elsewhere = { conversation_id: "https://chatgpt.com/c/made-up-2" };
  expect((await step("recover", { ...elsewhere, user_turn_present: true })).error).toBe("conflict");
  expect((await step("capture", { ...elsewhere, terminal_signal: true }, "Another answer.")).error).toBe("conflict");
  for (const again of ["preflight", "begin-submit"]) expect((await step(again, PAGE)).error).toBe("out_of_order");

  const here = { conversation_id: "https://chatgpt.com/g/g-p-shop/c/made-up-1?model=pro" };
  expect((await step("recover", { ...here, user_turn_present: true, final_text_readable: true })).body).toContain(
    "Capture",
  );
  await step("capture", { ...here, terminal_signal: true }, JSON.stringify(REVIEW));
  for (const next of ["compress", "verify", "finalize"]) await step(next);
  const { receipt } = services.consultations.status(run_id);
  expect(receipt).toMatchObject({
    adapter: { runtime_claim: "declared" },
    submission: { count: 1 },
    route_evidence: { source: "preflight", model_label: "Pro" },
    acceptance: { verdict: "accept" },
  });
  expect(JSON.stringify(receipt)).not.toContain("made-up");
});

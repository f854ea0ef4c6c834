import { afterAll, expect, test } from "vitest";
import { launchBrowser } from "../support/browser.js";
import { describeWith } from "../support/fixtures.js";
import { createWorld } from "../support/world.js";
import { CAPABILITIES as capabilities, showInChat } from "./chat-host.js";
import { inStore, seriousFaults } from "./owner.js";

describeWith(["chromium"], "the card in Chromium", async () => {
  const SECRET = "hunter2-hunter2-hunter2";

  const world = await createWorld();
  const cardless = await world.http();
  world.configure({ approvals: { card: true } });
  const [server, browser] = await Promise.all([world.http(), launchBrowser()]);
  afterAll(() => Promise.all([browser.close(), world.close()]));

  const cardsOf = async ({ client }) =>
    Object.fromEntries(
      (await client.listTools()).tools.flatMap(({ name, _meta }) => (_meta ? [[name, _meta.ui]] : [])),
    );

  let projects = 0;
  async function waitingCommit(options, files) {
    const project = world.project(`app${projects++}`, { "a.txt": "old\n" });
    project.write({ ".env": `DB_PASSWORD=${SECRET}\n`, "a.txt": `<b>new</b> ${SECRET}\n`, ...files });
    const host = await server.connect({ capabilities, ...options });
    const chat = await host.arm(project);
    const { approval_id } = (await chat.call("git_commit", { message: "Change" })).fields;
    const resume = { approval_id, session_token: chat.token };
    const result = await host.client.callTool({ name: "resume_call", arguments: resume });
    return { project, host, result, approval_id, resume: () => chat.call("resume_call", { approval_id }) };
  }

  test.each([false, true])("only approvals.card over HTTP gives a card that answers (2026: %s)", async (modern) => {
    const card = { resourceUri: "ui://trestle/approval.html" };
    const following = {
      implement: card,
      job_status: card,
      resume_call: { ...card, visibility: ["model"] },
      follow_card: { visibility: ["app"] },
    };
    expect(await cardsOf(await server.connect({ modern, capabilities }))).toEqual({
      ...following,
      answer_approval: { visibility: ["app"] },
    });
    expect(await cardsOf(await server.connect({ modern }))).toEqual({});
    expect(await cardsOf(await cardless.connect({ modern, capabilities }))).toEqual(following);
    expect(await cardsOf(await world.stdio({ modern, capabilities }))).toEqual(following);
  });

  test("its button approves a commit, with a value that is in nothing the model sees", async () => {
    const { project, host, result, approval_id, resume } = await waitingCommit();
    const { _meta, ...seen } = result;
    expect(JSON.stringify(seen)).not.toContain(_meta["trestle/approval"].value);
    expect(JSON.stringify(result)).not.toContain(SECRET);

    const { frame, messages } = await showInChat(browser, host.client, result);
    await frame.getByText("+<b>new</b> «masked»").waitFor();
    await frame.getByText("What looks like a secret is masked").waitFor();
    expect(await seriousFaults(frame)).toEqual([]);
    await frame.getByRole("button", { name: "Approve" }).click();
    await expect
      .poll(() => messages, { timeout: 20_000 })
      .toEqual([expect.stringContaining(`${approval_id} is approved`)]);
    await frame.getByText("Approved.").waitFor();
    expect((await resume()).isError).toBe(false);
    expect(project.git("log", "-1", "--format=%s")).toBe("Change");

    const reloaded = await showInChat(browser, host.client, result);
    await reloaded.frame.getByText("Approved.").waitFor();
    expect(await reloaded.frame.getByRole("button", { name: "Approve" }).isDisabled()).toBe(true);
  });

  test("a no on the card carries its reason to the model", async () => {
    const { host, result, resume } = await waitingCommit();
    const { frame } = await showInChat(browser, host.client, result);
    await frame.getByLabel("Reason for a no").fill("Add a test first");
    await frame.getByRole("button", { name: "Deny" }).click();
    await frame.getByText("Denied. The chat has been told.").waitFor();
    expect((await resume()).body).toContain("Their reason: Add a test first");
  });

  test("a diff that is cut says so beside the buttons", async () => {
    const { host, result } = await waitingCommit({}, { "long.txt": "a line of some length\n".repeat(4000) });
    const { page, frame } = await showInChat(browser, host.client, result);
    const warning = await frame.getByText("only the start of it").boundingBox();
    expect(warning.y + warning.height).toBeLessThan(480);
    expect(await page.evaluate("bridge.getAppCapabilities().availableDisplayModes")).toEqual(["inline"]);
    expect(await page.evaluate("bridge.teardownResource({})")).toEqual({});
  });

  test("the card of a cancelled call says so", async () => {
    const { frame } = await showInChat(browser, (await server.connect({ capabilities })).client);
    expect(await frame.getByRole("main").textContent()).toBe("The call was cancelled.");
  });

  test("a guess, another approval's value and a server without the setting approve nothing", async () => {
    const [one, other] = [await waitingCommit({ modern: true }), await waitingCommit()];
    const valueIn = ({ result }) => result._meta["trestle/approval"].value;
    const answer = (host, value, decision = "approved") =>
      host.call("answer_approval", { approval_id: one.approval_id, value, decision });
    for (const value of [
      undefined,
      "",
      one.approval_id,
      valueIn(other),
      one.result._meta["trestle/approval"].followed.value,
    ])
      expect((await answer(one.host, value)).error).toBe("refused");
    await expect(answer(await cardless.connect({ capabilities }), valueIn(one))).rejects.toMatchObject({
      code: -32602,
    });
    expect((await one.resume()).fields.status).toBe("waiting_approval");

    expect((await answer(one.host, valueIn(one), "denied")).isError).toBe(false);
    expect((await answer(one.host, valueIn(one))).error).toBe("refused");
    expect((await one.resume()).error).toBe("approval_denied");
    expect(inStore(world, "SELECT outcome FROM audit WHERE channel = 'card' ORDER BY seq").at(-1).outcome).toBe(
      "denied",
    );
  });
});

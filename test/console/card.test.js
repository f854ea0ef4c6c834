import { build } from "esbuild";
import { afterAll, expect, test } from "vitest";
import { launchBrowser } from "../support/browser.js";
import { describeWith } from "../support/fixtures.js";
import { createWorld } from "../support/world.js";
import { inStore, seriousFaults } from "./owner.js";

describeWith(["chromium"], "the card in Chromium", async () => {
  const capabilities = { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } } };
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

  /**
   * A chat page: the ext-apps host bridge around a sandboxed frame, with its calls passed on to `client`. As in the
   * specification, the frame has the default content policy, and is also told the results of its own calls.
   */
  async function showInChat(client, result) {
    const { resourceUri } = (await cardsOf({ client })).resume_call;
    const [{ text: card }] = (await client.readResource({ uri: resourceUri })).contents;
    const contents = 'export * from "@modelcontextprotocol/ext-apps/app-bridge"';
    const stdin = { contents, resolveDir: import.meta.dirname };
    const { outputFiles } = await build({ stdin, bundle: true, globalName: "apps", write: false });
    const page = await browser.newPage();
    const messages = [];
    await page.exposeFunction("callTool", (params) => client.callTool(params));
    await page.exposeFunction("say", ({ content }) => messages.push(content[0].text));
    const policy = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'";
    await page.setContent(`<iframe sandbox="allow-scripts" csp="${policy}" width="600" height="480"></iframe>`);
    await page.addScriptTag({ content: outputFiles[0].text });
    await page.evaluate(
      async ({ card, result }) => {
        const frame = document.querySelector("iframe");
        const hostContext = { theme: "dark" };
        const bridge = new apps.AppBridge(null, { name: "chat", version: "0" }, { serverTools: {} }, { hostContext });
        window.bridge = bridge;
        bridge.oncalltool = async (params) => {
          const own = await callTool(params);
          await bridge.sendToolResult(own);
          return own;
        };
        const tell = () => (result ? bridge.sendToolResult(result) : bridge.sendToolCancelled({ reason: "stopped" }));
        bridge.onmessage = (params) => say(params).then(() => ({}));
        bridge.oninitialized = () => bridge.sendToolInput({ arguments: {} }).then(tell);
        await bridge.connect(new apps.PostMessageTransport(frame.contentWindow, frame.contentWindow));
        frame.srcdoc = card;
      },
      { card, result },
    );
    await page.frameLocator("iframe").getByRole("main").waitFor();
    return { page, frame: page.frames()[1], messages };
  }

  test.each([false, true])(
    "the card is offered on resume_call alone, to a client that declares it (2026: %s)",
    async (modern) => {
      expect(await cardsOf(await server.connect({ modern, capabilities }))).toEqual({
        resume_call: { resourceUri: "ui://trestle/approval.html", visibility: ["model"] },
        answer_approval: { visibility: ["app"] },
      });
      expect(await cardsOf(await server.connect({ modern }))).toEqual({});
      expect(await cardsOf(await cardless.connect({ modern, capabilities }))).toEqual({});
      expect(await cardsOf(await world.stdio({ modern, capabilities }))).toEqual({});
    },
  );

  test("its button approves a commit, with a value that is in nothing the model sees", async () => {
    const { project, host, result, approval_id, resume } = await waitingCommit();
    const { _meta, ...seen } = result;
    expect(JSON.stringify(seen)).not.toContain(_meta["trestle/approval"].value);
    expect(JSON.stringify(result)).not.toContain(SECRET);

    const { frame, messages } = await showInChat(host.client, result);
    await frame.getByText("+<b>new</b> «masked»").waitFor();
    expect(await seriousFaults(frame)).toEqual([]);
    await frame.getByRole("button", { name: "Approve" }).click();
    await expect
      .poll(() => messages, { timeout: 20_000 })
      .toEqual([expect.stringContaining(`approved ${approval_id}`)]);
    await frame.getByText("Approved.").waitFor();
    expect((await resume()).isError).toBe(false);
    expect(project.git("log", "-1", "--format=%s")).toBe("Change");

    const reloaded = await showInChat(host.client, result);
    await reloaded.frame.getByRole("button", { name: "Approve" }).click();
    await reloaded.frame.getByText("This no longer waits: it is used.").waitFor();
    expect(reloaded.messages).toEqual([]);
  });

  test("a diff that is cut says so beside the buttons", async () => {
    const { host, result } = await waitingCommit({}, { "long.txt": "a line of some length\n".repeat(4000) });
    const { page, frame } = await showInChat(host.client, result);
    const warning = await frame.getByText("only the start of it").boundingBox();
    expect(warning.y + warning.height).toBeLessThan(480);
    expect(await page.evaluate("bridge.getAppCapabilities().availableDisplayModes")).toEqual(["inline"]);
    expect(await page.evaluate("bridge.teardownResource({})")).toEqual({});
  });

  test("the card of a cancelled call says so", async () => {
    const { frame } = await showInChat((await server.connect({ capabilities })).client);
    expect(await frame.getByRole("main").textContent()).toBe("The call was cancelled.");
  });

  test("a guess, another approval's value and a server without the setting approve nothing", async () => {
    const [one, other] = [await waitingCommit({ modern: true }), await waitingCommit()];
    const valueIn = ({ result }) => result._meta["trestle/approval"].value;
    const answer = (host, value, decision = "approved") =>
      host.call("answer_approval", { approval_id: one.approval_id, value, decision });
    for (const value of [undefined, "", one.approval_id, valueIn(other)])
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

import { chmodSync, existsSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, afterEach, expect, onTestFinished, test } from "vitest";
import { inStore, openConsole, seriousFaults } from "../console/owner.js";
import { launchBrowser } from "../support/browser.js";
import { readResult } from "../support/client.js";
import { describeWith } from "../support/fixtures.js";
import { freePorts, listenOnLoopback } from "../support/network.js";
import { oauthSteps } from "../support/oauth.js";
import { createWorld } from "../support/world.js";

describeWith(["chromium"], "answering in the console", async () => {
  const [port] = await freePorts(1);
  const gateway = `http://127.0.0.1:${port}`;
  const world = await createWorld({
    settings: { approvals: { mode: "normal" }, gateway: { port, publicUrl: gateway } },
  });
  const [server, browser] = await Promise.all([world.http(), launchBrowser()]);
  afterAll(() => Promise.all([browser.close(), world.close()]));
  const { page, faults, show, press, sees } = await openConsole(world, browser);
  afterEach(() => expect(faults).toEqual([]));

  const oauth = oauthSteps(gateway);
  const pairingCode = async () => JSON.parse((await world.cli(["pair", "--json"])).stdout).code;
  const latestAnswer = (text) => page.locator(".answered > li").first().getByText(text).waitFor();
  const arm = async (name, host) => {
    const project = world.project(name, { "a.txt": "a\n" });
    return { project, ...(await (host ?? (await server.connect())).arm(project)) };
  };

  test("a yes to files that have changed says so, and the next one shows the commit with what its hook added", async () => {
    const { project, call } = await arm("hooked");
    project.write({ "a.txt": "b\n", ".git/hooks/pre-commit": "#!/bin/sh\necho 1 > stamp.txt\ngit add stamp.txt\n" });
    chmodSync(project.path(".git/hooks/pre-commit"), 0o755);
    await sees("Nothing waits for you");
    const committing = call("git_commit", { message: "Change" });
    await sees("Git runs other programs with your rights");
    project.write({ "a.txt": "changed meanwhile\n" });
    await press("Allow once");
    await latestAnswer("Nothing ran: what it works on has changed");
    expect(project.git("log", "--format=%s")).toBe("Start");
    expect(inStore(world, "SELECT cause FROM audit WHERE outcome = 'approved'")).toEqual([
      { cause: expect.stringMatching(/^Nothing ran/) },
    ]);

    await sees("changed meanwhile");
    for (const [colorScheme, width] of Object.entries({ dark: 360, light: 1200 })) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      expect(await seriousFaults(page), colorScheme).toEqual([]);
      expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(width);
    }
    await press("Allow once");
    await committing;
    await latestAnswer(`Committed ${project.git("rev-parse", "--short", "HEAD")} on main: a.txt, stamp.txt`);
  });

  test("a yes to a command that outlasts its call follows the job to its end", async () => {
    const { project, call } = await arm("later");
    const args = ["-e", "setInterval(() => fs.existsSync('go') && process.exit(2), 20)"];
    const starting = call("run_command", { command: "node", args, wait_sec: 0 });
    await press("Allow once");
    const { job_id } = (await starting).fields;
    await latestAnswer("It has started as a job");
    project.write({ go: "" });
    await latestAnswer(/It ran, and failed\.\s+Exit 2/);
    await latestAnswer(`Open ${job_id}`);
  });

  test("a yes to a call that was cancelled, or whose host has closed, says that nothing ran", async () => {
    const host = await world.stdio();
    const { project, call } = await arm("left", host);
    const cancel = new AbortController();
    const cancelled = call("write_file", { path: ".mcp.json", content: "{}" }, { signal: cancel.signal }).catch(
      () => {},
    );
    await sees("An agent on this machine that calls itself “test”");
    cancel.abort();
    await cancelled;
    await press("Allow once");
    await latestAnswer("Nothing has run yet, because the caller no longer waits");

    call("write_file", { path: ".envrc", content: "" }).catch(() => {});
    await sees("Write .envrc");
    await host.close();
    await sees("The program that asked has ended. A yes runs nothing");
    await press("Allow once");
    await latestAnswer("Nothing ran: the program that asked has ended");
    expect([".mcp.json", ".envrc"].filter((name) => existsSync(project.path(name)))).toEqual([]);
  });

  test("a request names its client, and ends when that client is revoked", async () => {
    const { client_id } = await oauth.register({ client_name: "Chatty" });
    const { access_token } = await oauth.signIn(await pairingCode(), { client_id });
    const call = async (name, args) =>
      readResult((await oauth.mcp(access_token, { method: "tools/call", params: { name, arguments: args } })).result);
    const project = world.project("granted", { "a.txt": "a\n" });
    const { session_token } = (await call("init", { project: project.root })).fields;
    const writing = call("write_file", { session_token, path: ".mcp.json", content: "{}" });
    await sees("Chatty (chat.example), signed in at the gateway");
    const id = await page.getByRole("article").getAttribute("aria-label");

    await show("Connections");
    await press("Revoke Chatty");
    expect((await writing).body).toContain("was revoked");
    await show("Approvals");
    await sees("Nothing waits for you");
    expect(await world.cli(["approve", id])).toMatchObject({ code: 2, stderr: expect.stringContaining("signed out") });
    expect(existsSync(project.path(".mcp.json"))).toBe(false);
  });

  test("revoking a command in mode auto says that it still runs, as it does", async () => {
    const { call, ok } = await arm("allowed");
    const command = { command: "node", args: ["--version"] };
    const running = call("run_command", command);
    await sees("It runs in the sandbox.");
    await press("Always allow");
    await running;
    await latestAnswer(process.version);
    await show("Connections");
    await press("Switch to auto");
    await sees("Approval mode: auto");
    await press("Revoke Run node --version");
    await sees("the command still runs unasked");
    expect((await ok("run_command", command)).fields.exit_code).toBe("0");
  });

  test.each([true, false])("a double click on the consent page leads to the client (scripts on: %s)", async (on) => {
    const arrived = [];
    const client = createServer(async ({ url }, response) => {
      if (url.startsWith("/callback")) arrived.push(url);
      // The consent page stays on the screen for as long as this takes.
      await sleep(600);
      response.end("Connected");
    });
    onTestFinished(() => void client.close());
    const redirect_uri = `http://127.0.0.1:${await listenOnLoopback(client)}/callback`;
    const { client_id } = await oauth.register({ redirect_uris: [redirect_uri] });
    const tab = await browser.newPage({ javaScriptEnabled: on });
    const signIn = await oauth.authorize({ client_id, redirect_uri }, (url) => tab.goto(url).then(() => ({})));
    await tab.getByLabel("Pairing code").fill(await pairingCode());
    const { x, y } = await tab.getByRole("button", { name: "Connect" }).boundingBox();
    await tab.mouse.dblclick(x + 5, y + 5, { delay: 100 });
    await tab.getByText("Connected").waitFor();
    expect((await signIn.exchange({ returned: new URL(tab.url()) })).access_token).toBeTruthy();
    if (on) expect(arrived).toHaveLength(1);
  });
});

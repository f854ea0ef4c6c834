import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeEach, expect, onTestFinished, test } from "vitest";
import { inStore, openConsole, seriousFaults } from "../console/owner.js";
import { ANSWER, playScene } from "../console/scene.js";
import { launchBrowser } from "../support/browser.js";
import { describeWith } from "../support/fixtures.js";
import { freePorts } from "../support/network.js";
import { oauthSteps } from "../support/oauth.js";
import { createWorld } from "../support/world.js";

describeWith(["chromium"], "the console's page", async () => {
  const [port] = await freePorts(1);
  const gateway = `http://127.0.0.1:${port}`;
  const world = await createWorld({
    settings: { approvals: { mode: "normal" }, gateway: { port, publicUrl: gateway } },
  });
  const [server, browser] = await Promise.all([world.http(), launchBrowser()]);
  afterAll(() => Promise.all([browser.close(), world.close()]));
  const { shop, chat, agent } = await playScene(world, server);
  const permissions = ["notifications", "clipboard-read", "clipboard-write"];
  const { context, page, faults, show, press, sees } = await openConsole(world, browser, { permissions });
  afterEach(() => expect(faults).toEqual([]));

  const eventually = (read) => expect.poll(read, { timeout: 20_000 });
  const pick = (project) => page.getByLabel("Project").selectOption(project?.root ?? "");
  const arm = async (name, files) => {
    const project = world.project(name, files);
    return { project, ...(await (await server.connect()).arm(project)) };
  };

  const choose = (name) => page.getByRole("link", { name }).first().click();

  // Each test begins with all projects shown, on the view of approvals, with none waiting.
  beforeEach(async () => {
    inStore(world, "UPDATE approvals SET expiresAt = 0 RETURNING 1");
    await show("Jobs");
    await pick();
    await show("Approvals");
    await sees("Nothing waits for you");
  }, 60_000);

  test("every view passes axe in both themes, and fits a narrow window", async () => {
    const views = {
      Approvals: "discountOf",
      Timeline: "private file",
      Jobs: "What it changed",
      Plan: "Tasks: 2 of 5 done",
      Consultations: "Copy the prompt",
      Usage: "Calls served without Codex",
      Connections: "Sandbox",
    };
    const items = { Jobs: "Add coupons", Consultations: "Review the cart's total" };
    const committing = chat.call("git_commit", { message: "Add coupons" });
    for (const [view, text] of Object.entries(views)) {
      await show(view);
      if (view === "Timeline") await pick(shop);
      if (items[view]) await choose(items[view]);
      await sees(text);
      for (const [colorScheme, width] of Object.entries({ dark: 360, light: 1200 })) {
        await page.emulateMedia({ colorScheme });
        await page.setViewportSize({ width, height: 800 });
        expect(await seriousFaults(page), `${view}, ${colorScheme}`).toEqual([]);
        expect(await page.evaluate("document.documentElement.scrollWidth"), view).toBeLessThanOrEqual(width);
      }
    }
    await show("Approvals");
    await press("Deny");
    await committing;
  }, 180_000);

  test("a commit that waits shows in the title and a notification, and goes on when it is approved", async () => {
    const { project, call } = await arm("coupons", { "cart.js": "\n" });
    project.write({ "cart.js": 'import { discountOf } from "./coupons.js";\n' });
    await page.evaluate(() => {
      window.notified = [];
      window.Notification = Object.assign(
        function record(_title, { body }) {
          notified.push(body);
          this.close = () => notified.pop();
        },
        { permission: "granted" },
      );
    });

    const committing = call("git_commit", { message: "Add coupons" });
    await sees("import { discountOf }");
    await eventually(() => page.title()).toBe("(1) Approval waiting · Trestle");
    expect(await page.evaluate("notified")).toEqual([expect.stringContaining('Commit "Add coupons" on main')]);
    await press("Allow once");
    expect((await committing).isError).toBe(false);
    expect(project.git("log", "-1", "--format=%s")).toBe("Add coupons");
    await eventually(() => page.title()).toBe("Approvals · Trestle");
    expect(await page.evaluate("notified")).toEqual([]);
  });

  test("keys answer only with Alt, and what is always allowed can be revoked", async () => {
    const command = { command: "node", args: ["--check", "src/coupons.js"] };
    const answer = async (...keys) => {
      const running = chat.call("run_command", command);
      await page.getByRole("button", { name: "Always allow" }).click({ trial: true });
      for (const key of keys) await page.keyboard.press(key);
      const result = await running;
      await sees("Nothing waits for you");
      return result;
    };
    expect((await answer("y", "a", "Enter", "Alt+n")).error).toBe("approval_denied");
    expect((await answer("Alt+a")).fields.exit_code).toBe("0");
    expect((await chat.call("run_command", command)).fields.exit_code).toBe("0");

    await show("Connections");
    await press("Revoke Run node --check src/coupons.js");
    await sees("That command will ask again.");
    await show("Approvals");
    expect((await answer("Alt+y")).fields.exit_code).toBe("0");
  });

  test("a no carries its reason, and a prefix can be allowed and revoked", async () => {
    const check = (file) => chat.call("run_command", { command: "node", args: ["--check", file] });
    const denied = check("one.js");
    await page.getByRole("button", { name: "Deny" }).click({ trial: true });
    await page.getByLabel("Reason for a no").fill("Not that file");
    await page.keyboard.press("Alt+a");
    await page.keyboard.press("Enter");
    expect((await denied).body).toContain("Their reason: Not that file");
    await sees("Nothing waits for you");

    const allowed = check("two.js");
    await press("Allow this prefix");
    expect([(await allowed).fields.exit_code, (await check("src/coupons.js")).fields.exit_code]).toEqual(["1", "0"]);
    await show("Connections");
    await press("Revoke Run node --check *");
    await sees("That command will ask again, except as allowed by “Run node --check src/cart.js”.");
  });

  test("a job of a stdio server shows its output as it comes, and is cancelled from the page", async () => {
    await show("Connections");
    await press("Switch to auto");
    onTestFinished(() => world.cli(["mode", "normal"]));
    await sees("Approval mode: auto");
    const ticker = "let n = 0; setInterval(() => console.log('tick', ++n), 100)";
    const project = world.project("clock", { "tick.js": ticker });
    const host = await (await world.stdio()).arm(project);
    const { job_id } = (await host.ok("run_command", { command: "node", args: ["tick.js"], wait_sec: 0 })).fields;

    await show("Jobs");
    const lines = async () => (await page.getByLabel("Output").textContent()).split("\n").length;
    await page.getByLabel(job_id).waitFor();
    const before = await lines();
    await eventually(lines).toBeGreaterThan(before + 3);
    await press("Cancel job");
    expect((await host.call("job_status", { job_id })).fields.status).toBe("cancelled");
    await page.getByLabel(job_id).getByText("cancelled").waitFor();
  });

  test("a rollback takes one click and so does its undoing, but none runs on a diff that is out of date", async () => {
    const { project, ok } = await arm("notes", { "a.txt": "first\r\n" });
    await ok("checkpoint", { note: "At the start" });
    await ok("edit_file", { path: "a.txt", search: "first", replace: "second" });
    await show("Timeline");
    await pick(project);
    await page.getByText("At the start").click();
    await sees("Changed since");
    await sees("second␍");

    const overtake = (route) => {
      project.write({ "b.txt": "mine" });
      return route.continue();
    };
    await page.route("**/api/rollBack", overtake, { times: 1 });
    await press("Roll back to here");
    await sees("Nothing was rolled back");
    expect(project.read("a.txt")).toBe("second\r\n");

    await sees("b.txt (new)");
    await press("Roll back to here");
    await sees("Restored 1 file and removed 1.");
    expect([project.read("a.txt"), existsSync(project.path("b.txt"))]).toEqual(["first\r\n", false]);
    await sees("as they were");
    await press("Undo");
    await sees("Restored 2 files");
    expect([project.read("a.txt"), project.read("b.txt")]).toEqual(["second\r\n", "mine"]);

    await press("Roll back to here");
    await sees("Restored 1 file and removed 1.");
    project.write({ "a.txt": "later work" });
    await press("Undo");
    await sees("Nothing was rolled back");
    expect(project.read("a.txt")).toBe("later work");
    await press("Dismiss");
  });

  test("a worktree is applied or discarded, also in a project outside this server's roots", async () => {
    mkdirSync(join(world.folder, "elsewhere"));
    const project = world.project("../elsewhere/app", { "a.txt": "one\n" });
    const host = await world.stdio({ args: ["--profile", "delegate", project.root] });
    await show("Jobs");
    for (const [file, button] of Object.entries({ "dropped.txt": "Discard", "kept.txt": "Apply" })) {
      world.model.script({ shell: `echo new > ${file}` }, { text: "Done" });
      await host.ok("codex_delegate", { prompt: `Write ${file}`, sandbox: "workspace-write", use_worktree: true });
      await page.getByRole("link", { name: `Write ${file}` }).click();
      await sees(`${file} (new)`);
      await press(button);
      await page.getByRole("button", { name: button }).waitFor({ state: "detached" });
    }
    expect(project.git("status", "--short")).toBe("?? kept.txt");
  });

  test("a consultation's prompt is copied, and its pasted answer reaches the agent checked", async () => {
    const asking = agent.call("consult_ask", { question: "Is the sum right?", files: ["src/cart.js"], wait_sec: 0 });
    await press("Allow once");
    const { run_id } = (await asking).fields;
    await show("Consultations");
    await choose("Is the sum right?");
    await press("Copy the prompt");
    await sees("The prompt is copied.");
    expect(await page.evaluate("navigator.clipboard.readText()")).toContain("item.price * item.quantity");
    const waiting = agent.call("consult_status", { run_id });
    await page.getByLabel("ChatGPT’s answer").fill(ANSWER);
    await press("Save and check");
    await sees("the quoted text is not in the file");
    expect((await waiting).body).toContain("[confirmed] high, src/cart.js:5");
    expect(await seriousFaults(page)).toEqual([]);
  });

  test("a cycle's messages are copied from the page, and its replies pasted there", async () => {
    const start = { state: "INIT", task_id: "c2c_page", message: "Round the total." };
    const starting = agent.call("cycle_set", start);
    await press("Allow once");
    const { run_id } = (await starting).fields;
    await show("Consultations");
    await page.getByRole("link", { name: "Round the total." }).click();
    await sees("Review cycle c2c_page, iteration 0");
    await press("Copy the prompt");
    await eventually(() => page.evaluate("navigator.clipboard.readText()")).toContain("STATE: INIT");

    const reply = async (task) => {
      const plan = `[C2C]\nSTATE: PLAN\nTASK_ID: ${task}\nITERATION: 1\nGOAL: Whole cents.\nACTIONS: Use Math.round.`;
      await page.getByLabel("ChatGPT’s answer").fill(plan);
      await press("Save and check");
    };
    await reply("c2c_other");
    await sees("The reply is for task c2c_other");
    await reply("c2c_page");
    await sees("The reply is passed on: PLAN.");
    expect((await agent.call("cycle_set", { run_id })).body).toContain("ACTIONS: Use Math.round.");
    await page.getByLabel("ChatGPT’s answer").waitFor({ state: "detached" });
    expect(await seriousFaults(page)).toEqual([]);
    await press("Accept as done");
    await sees("The owner has set DONE by override.");

    // The list says that a change has reopened it, with no need to open the cycle.
    await show("Plan");
    const listed = () =>
      page.evaluate(async (id) => {
        const headers = { "x-trestle-console": localStorage.getItem("trestle-key") };
        const all = await (await fetch("/api/consultations", { method: "POST", headers, body: "{}" })).json();
        return all.find((each) => each.id === id).state;
      }, run_id);
    expect(await listed()).toBe("done");
    shop.write({ "after-done.txt": "later\n" });
    expect(await listed()).toBe("executing");
    rmSync(shop.path("after-done.txt"));
  });

  test("a pairing code from the page signs a client in, and revoking it signs it out", async () => {
    await show("Connections");
    await press("New code for reading only");
    const oauth = oauthSteps(gateway);
    const { access_token } = await oauth.signIn(await page.locator("output").textContent());
    await sees("May read all roots");
    const asOAuthClient = { method: "POST", headers: { authorization: `Bearer ${access_token}` }, body: "{}" };
    expect((await fetch(new URL("/api/overview", server.url), asOAuthClient)).status).toBe(403);

    await page.getByRole("listitem").filter({ hasText: "May read" }).getByRole("button").click();
    await sees("That client is signed out.");
    expect((await fetch(`${gateway}/mcp`, asOAuthClient)).status).toBe(401);
  });

  test("names, messages and lines that look like markup or like a diff's own syntax are shown as text", async () => {
    const markup = '<img src=x onerror="document.title=1">';
    const { project, call } = await arm("odd", { "q.sql": "\n-- a/x\nkeep\n" });
    const added = ["++ b/x", "@@ -1 +1 @@", `</span></td>${markup}`, "a\u202Eb\rc", "\\ No newline at end of file"];
    project.git("config", "diff.suppressBlankEmpty", "true");
    project.write({ "q.sql": `\n${added.join("\n")}\nkeep\n`, [`${markup}.txt`]: "x\r\n" });
    const committing = call("git_commit", { message: `${markup}\n\n--- a/fake\n+++ b/fake\n@@ -1 +1 @@\n-a\n+b` });
    await sees("u{202e}");

    const file = page.locator(".file").filter({ hasText: "q.sql" });
    expect(await file.locator(".d2h-del .d2h-code-line-ctn").allTextContents()).toEqual(["-- a/x"]);
    expect(await file.locator(".d2h-ins .d2h-code-line-ctn").allTextContents()).toEqual(
      added.with(3, "a\\u{202e}b\\u{d}c"),
    );
    expect(await page.locator(".file summary").allTextContents()).toEqual([expect.stringContaining("<img"), "q.sql"]);
    await sees("x␍");
    expect(await page.locator("main img").count()).toBe(0);
    await press("Deny");
    expect((await committing).error).toBe("approval_denied");
  });

  test("of 50,000 changed lines only those near the screen are drawn, and the last can be reached", async () => {
    const { project, call } = await arm("large", { "a.txt": "start\n" });
    project.write({ "a.txt": Array.from({ length: 50_000 }, (_, line) => `line ${line + 1}\n`).join("") });
    const committing = call("git_commit", { message: "Large" });
    await sees("line 20");
    await page.keyboard.press("End");
    await sees("line 50000");
    expect(await page.locator(".file tr").count()).toBeLessThan(5000);
    await press("Deny");
    expect((await committing).error).toBe("approval_denied");
  });

  test("more tabs than a browser has connections all stay live, also when the first is closed", async () => {
    // The tab that has been open longest holds the connection for all.
    await page.goto("about:blank");
    const tabs = [];
    onTestFinished(() => Promise.all([page.goto(new URL("/", server.url).href), ...tabs.map((tab) => tab.close())]));
    while (tabs.length < 8) tabs.push(await context.newPage());
    for (const tab of tabs) await tab.goto(new URL("/", server.url).href);
    await tabs.shift().close();
    const running = chat.call("run_command", { command: "rm", args: ["README.md"] });
    for (const tab of tabs) await tab.getByText("Run rm README.md").waitFor();
    await tabs[6].getByRole("button", { name: "Deny" }).click();
    expect((await running).error).toBe("approval_denied");
  });
});

import { existsSync, renameSync } from "node:fs";
import { afterAll, afterEach, expect, test } from "vitest";
import { openConsole } from "../console/owner.js";
import { launchBrowser } from "../support/browser.js";
import { describeWith } from "../support/fixtures.js";
import { freePorts } from "../support/network.js";
import { createWorld } from "../support/world.js";

describeWith(["chromium"], "the console as things change", async () => {
  const world = await createWorld({ settings: { approvals: { mode: "normal" }, limits: { waitSec: 1 } } });
  const [port] = await freePorts(1);
  const start = () => world.http({ args: ["--port", String(port), world.root] });
  const [server, browser] = await Promise.all([start(), launchBrowser()]);
  afterAll(() => Promise.all([browser.close(), world.close()]));
  const project = world.project("app", { "a.txt": "one\n" });
  const chat = await (await world.stdio()).arm(project);
  const { page, faults, show, press, sees } = await openConsole(world, browser);
  afterEach(() => expect(faults).toEqual([]));

  const asked = [];
  page.on("request", (request) => asked.push(request.url().split("/").at(-1)));
  const answered = (name) => page.waitForResponse(`**/api/${name}`);
  const button = (name) => page.getByRole("button", { name, exact: true });

  /** Writes to the store until the page has asked for `name` twice more, and returns all that it has asked for. */
  async function stir(name) {
    const before = asked.length;
    const heard = async () => {
      await chat.ok("get_settings");
      return asked.slice(before).filter((each) => each === name).length;
    };
    await expect.poll(heard, { timeout: 20_000, interval: 200 }).toBeGreaterThan(2);
    return asked.slice(before);
  }

  test("a worktree shows all that Apply brings in, and one that has changed since is not applied", async () => {
    const write = (file) => world.model.script({ shell: `echo new > ${file}` }, { text: "IMPLEMENTATION COMPLETE" });
    write("first.txt");
    const { job_id, thread_id } = (await chat.ok("implement", { task: "Write", use_worktree: true, wait_sec: 60 }))
      .fields;
    const followUp = (file) => {
      write(file);
      return chat.ok("codex_reply", { thread_id, prompt: `And ${file}`, wait_sec: 60 });
    };
    await followUp("second.txt");
    await page.goto(new URL(`/#jobs/${job_id}`, server.url).href);
    await sees("second.txt (new)");

    const overtake = (route) => followUp("third.txt").then(() => route.continue());
    await page.route("**/api/finishWorktree", overtake, { times: 1 });
    await press("Apply");
    await sees("the worktree has changed");
    expect(existsSync(project.path("first.txt"))).toBe(false);
    await sees("third.txt (new)");
    await press("Apply");
    await sees("Applied.");
    expect(project.git("status", "--short")).toBe("?? first.txt\n?? second.txt\n?? third.txt");
  });

  test("a job that has ended is fetched once", async () => {
    await sees("The worktree was applied");
    expect(await stir("jobs")).not.toContain("job");
  });

  test("a checkpoint's diff is sent only when it has changed, and a hidden page asks for none", async () => {
    await chat.ok("checkpoint", { note: "At noon" });
    await show("Timeline");
    await page.getByText("At noon").click();
    await sees("as they were");
    const [again] = await Promise.all([answered("checkpoint"), chat.ok("get_settings")]);
    expect(await again.json()).toBeNull();

    const setHidden = (value) =>
      page.evaluate((value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
      }, value);
    await setHidden(true);
    await stir("overview");
    expect(new Set(await stir("overview"))).toEqual(new Set(["overview"]));
    project.write({ "mine.txt": "mine\n" });
    await setHidden(false);
    await sees("mine.txt (new)");
  });

  test("the rollback button is off when its diff has just changed", async () => {
    await button("Roll back to here").click({ trial: true });
    const whenChanged = page.evaluate(
      () =>
        new Promise((resolve) => {
          const look = (_changes, observer) => {
            if (!document.body.textContent.includes("later.txt (new)")) return;
            observer.disconnect();
            resolve(document.querySelector(".row .primary").disabled);
          };
          new MutationObserver(look).observe(document.body, { subtree: true, childList: true, characterData: true });
        }),
    );
    await chat.ok("write_file", { path: "later.txt", content: "later\n" });
    expect(await whenChanged).toBe(true);
  });

  test("a project that vanishes says so, and shows again when it is back", async () => {
    await chat.ok("plan_write", { file: "PLAN.md", content: "The plan\n" });
    await show("Plan");
    await sees("The plan");
    renameSync(project.root, `${project.root}-away`);
    await chat.call("get_settings");
    await sees("no longer exists");
    renameSync(`${project.root}-away`, project.root);
    await chat.ok("get_settings");
    await sees("The plan");
  });

  test("the second half of a double click does nothing", async () => {
    await show("Connections");
    await sees("Sandbox");
    await button("Switch to auto").hover();
    const before = asked.length;
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await stir("overview");
    expect(asked.slice(before)).not.toContain("setMode");
  });

  test("the owner keeps their place in a diff when a second question comes, and across a restart", async () => {
    project.write({ "a.txt": Array.from({ length: 300 }, (_, line) => `line ${line}\n`).join("") });
    await show("Approvals");
    await page.route("**/api/approval", (route) => route.abort(), { times: 1 });
    const { approval_id } = (await chat.call("git_commit", { message: "Long" })).fields;
    await page.getByText("line 150").scrollIntoViewIfNeeded();
    const line = await page.getByText("line 150").elementHandle();
    await chat.call("run_command", { command: "rm", args: ["a.txt"] });
    await sees("Run rm a.txt");

    await server.stop();
    await sees("Trestle does not answer");
    await start();
    await page.getByText("Trestle does not answer").waitFor({ state: "detached" });
    const top = await line.evaluate((element) => element.isConnected && element.getBoundingClientRect().top);
    expect(top).toBeGreaterThan(0);
    expect(top).toBeLessThan(800);
    await press("Allow once");
    await sees("Approved.");
    await chat.ok("resume_call", { approval_id });
    expect(project.git("log", "-1", "--format=%s")).toBe("Long");
  });
});

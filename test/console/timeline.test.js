import { chmodSync, existsSync, mkdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, describe, expect, test } from "vitest";
import { restore } from "../history/release-1/restore.js";
import { launchBrowser } from "../support/browser.js";
import { describeWith } from "../support/fixtures.js";
import { createWorld } from "../support/world.js";
import { fillTimeline, inStore, openConsole, seriousFaults } from "./owner.js";

const DONE = { text: "Done.\nIMPLEMENTATION COMPLETE" };
const FOR_A_MODEL =
  /resume_call|codex_reply \w|job_status \w|worktree_finish with|git_commit\.|[Tt]ell the user|[Aa]sk the user/;

describeWith(["chromium"], "what the console says has happened", async () => {
  // The server and the browser are a day apart, as they can be over a forwarded port.
  const world = await createWorld({ env: { TZ: "Pacific/Pago_Pago" } });
  // The console has to show what the first release stored, too.
  mkdirSync(world.env.TRESTLE_HOME, { recursive: true });
  const { ids } = restore(world);
  world.configure({ approvals: { mode: "auto" } });
  const [server, browser] = await Promise.all([world.http(), launchBrowser()]);
  afterAll(() => Promise.all([browser.close(), world.close()]));
  const timezoneId = "Pacific/Kiritimati";
  const { page, faults, press, sees } = await openConsole(world, browser, { timezoneId, locale: "en-GB" });
  afterEach(() => expect(faults).toEqual([]));
  const client = await server.connect();
  await world.cli(["mode", "auto"]);

  const eventually = (read) => expect.poll(read, { timeout: 20_000 });
  const arm = async (name, files = { "a.txt": "one\n" }) => {
    const project = world.project(name, files);
    return { project, ...(await client.arm(project)) };
  };
  const open = (project, place = "timeline") =>
    page.goto(new URL(`/?${new URLSearchParams(project ? { project: project.root } : {})}#${place}`, server.url).href);
  const rows = page.locator(".row > summary");
  const row = (text) => rows.filter({ hasText: text }).first();
  const search = (text) => page.getByLabel("Search the timeline").fill(text);
  const subjects = () => page.locator(".row .subject").allTextContents();
  const entry = (text) => page.locator(".entries > li").filter({ hasText: text }).first();

  async function expectAccessible() {
    for (const [colorScheme, width] of Object.entries({ dark: 360, light: 1200 })) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      expect(await seriousFaults(page), colorScheme).toEqual([]);
      expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(width);
    }
  }

  describe("the timeline", () => {
    test("the calls, checkpoints and jobs of the first release show", async () => {
      const project = { root: join(world.root, "app") };
      await open(project);
      for (const text of ["edit_file", "echo ran", "worktree pending", "worktree discarded", ...ids.listed])
        await row(text).waitFor();
      await open(project, `jobs/${ids.unfinished}`);
      await sees("did not keep the output of its commands");
      await sees("waiting.txt (new)");
      await open(project, `jobs/${ids.command}`);
      await page.getByLabel("Output").getByText("ran").waitFor();
    });

    test("a row says who acted on what, and why it failed; it can be filtered and searched", async () => {
      const files = {
        "Größe.txt": "one\n",
        ".env": "API_TOKEN=hunter2-long-value\n",
        "fail.js": "throw new Error('no luck')",
      };
      const { project, call, ok } = await arm("rows", files);
      await ok("read_file", { files: [{ path: "Größe.txt" }] });
      await call("read_file", { path: ".env" });
      await ok("grep", { pattern: "100%_hunter2-long-value" });
      await call("run_command", { command: "node", args: ["fail.js"] });
      await call("edit_file", { path: "Größe.txt", wrong: "argument" });
      const other = await client.arm(project);
      await other.ok("write_file", { path: "new.txt", content: "unusual words\n" });
      await open(project);

      await sees("new.txt");
      expect(await row(".env").innerText()).toMatch(/Chat\s+read_file\s+\.env\s+private file\s+.*\.env.*private/);
      expect(await row("fail.js").innerText()).toMatch(/node fail\.js[\s\S]*failed\s+Exit 1\. Error: no luck/);
      expect(await row("edit_file").innerText()).toMatch(/Größe\.txt\s+invalid arguments\s+.*wrong/);
      expect(await page.locator(".group h2").allTextContents()).toEqual(
        Array(2).fill(expect.stringMatching(/^Conversation/)),
      );
      expect(JSON.stringify(inStore(world, "SELECT * FROM audit"))).not.toMatch(/hunter2|unusual words/);

      await press("Failures");
      await eventually(subjects).toEqual(["Größe.txt", "node fail.js", ".env"]);
      await search("GRÖßE");
      await eventually(subjects).toEqual(["Größe.txt"]);
      await press("All");
      await search("%_");
      await eventually(subjects).toEqual([expect.stringContaining("100%_")]);
      await search("");
      await sees("new.txt");
      await press("Only this");
      await eventually(subjects).toEqual(["new.txt", ""]);
    });

    test("a row gives the real cause where a part of a call failed, or the cause is not the first line", async () => {
      const { project, call, ok } = await arm("causes", { "a.txt": "one\n", ".env": "A=1\n" });
      await ok("read_file", { files: ["a.txt", ".env"] });
      await call("grep", { pattern: "(a" });
      await call("edit_pack", {
        edits: [
          { path: "a.txt", search: "absent", replace: "" },
          { op: "create", path: "b.txt", content: "" },
        ],
      });
      const { preview_id } = (await ok("edit_pack", { preview: true, writes: [{ path: "c.txt", content: "c" }] }))
        .fields;
      await ok("edit_pack", { confirm: preview_id });
      await open(project);
      await row(`${preview_id} in c.txt`).waitFor();
      await row("preview of c.txt").waitFor();
      expect(await row("a.txt, .env").innerText()).toMatch(
        /private file\s+1 of 2 could not be read\. \.env is private/,
      );
      expect(await row("(a").innerText()).toContain("unclosed group");
      expect(await row("a.txt, b.txt").innerText()).toMatch(/stale edit\s+edits\[0\]: That text is not in a\.txt/);
    });

    test("the row of a job whose server was killed says so, and has its changes", async () => {
      const project = world.project("killed", { "a.txt": "one\n" });
      const doomed = await world.http();
      const { ok } = await (await doomed.connect()).arm(project);
      const args = ["-e", "fs.writeFileSync('half.txt', 'half'); setInterval(() => {}, 1000)"];
      await ok("run_command", { command: "node", args, wait_sec: 0 });
      await eventually(() => existsSync(project.path("half.txt"))).toBe(true);
      await eventually(
        () => inStore(world, "SELECT 1 FROM changes WHERE files LIKE '%half.txt%'").length,
      ).toBeGreaterThan(0);
      await doomed.stop("SIGKILL");
      await open(project);
      await eventually(() => row("half.txt").innerText()).toMatch(/1 file\s+interrupted\s+Trestle was killed/);
    });

    test("a decision's row hides the values of the project's .env", async () => {
      const { project, call } = await arm("decided", { ".env": "API_TOKEN=hunter3-long-value\n" });
      await open(project, "approvals");
      const asking = call("run_command", { command: "rm", args: ["hunter3-long-value"] });
      await press("Deny");
      await asking;
      await open(project);
      await eventually(() => row("You").innerText()).toMatch(/Run rm .*\s+denied/);
      expect(JSON.stringify(inStore(world, "SELECT * FROM audit"))).not.toContain("hunter3");
    });

    test("a reload keeps the project and the filters", async () => {
      const { project } = await arm("chosen");
      await open();
      await page.getByLabel("Project").selectOption(project.root);
      await search("init");
      await sees("1 row matches");
      await arm("later");
      await page.reload();
      await sees("1 row matches");
      expect(await page.getByLabel("Project").inputValue()).toBe(project.root);
    });

    test("by keyboard, a row opens its diff, and one file or the step is undone while later work stays", async () => {
      const { project, ok } = await arm("undo", { "*.txt": "one\n", "b.txt": "one\n", "c.txt": "one\n" });
      const edits = ["*.txt", "b.txt", "c.txt"].map((path) => ({ path, search: "one", replace: "two" }));
      await ok("edit_pack", { edits });
      await ok("write_file", { path: "later.txt", content: "later\n" });
      const contents = () => ["*.txt", "b.txt", "c.txt", "later.txt"].map((name) => project.read(name).trim());
      await open(project);
      await rows.first().focus();
      await page.keyboard.press("ArrowDown");
      await page.keyboard.press("Enter");
      await page.getByRole("button", { name: "Undo *.txt" }).press("Enter");
      await sees("Restored 1 file");
      expect(contents()).toEqual(["one", "two", "two", "later"]);
      await sees("To restore (2)");
      await expectAccessible();
      await press("Undo this step");
      await sees("Nothing is left to undo");
      expect(contents()).toEqual(["one", "one", "one", "later"]);
      await press("2 new rows");
      await eventually(() => rows.first().innerText()).toMatch(/You\s+rollback/);
    });

    test("a step that later work overlaps still shows its diff, and says why it cannot be undone", async () => {
      const { project, ok } = await arm("overlap");
      const { step_id } = (await ok("edit_file", { path: "a.txt", search: "one", replace: "two" })).fields;
      project.write({ "a.txt": "mine\n" });
      await open(project, `timeline/${step_id}`);
      await sees("Undo the later change first");
      await page.locator(".d2h-ins").getByText("two").waitFor();
      expect(await page.getByRole("button", { name: "Undo this step" }).count()).toBe(0);
    });

    test("every checkpoint that a chat is told of shows by its id, and can be returned to", async () => {
      const { project, ok } = await arm("ids");
      const first = (await ok("edit_file", { path: "a.txt", search: "one", replace: "two" })).fields.checkpoint_id;
      await ok("checkpoint", { note: "Halfway" });
      await (await client.arm(project)).ok("run_command", { command: "touch", args: ["b.txt"] });
      const ids = (await ok("checkpoints")).body.match(/cp_\w+/g);
      expect(ids.length).toBeGreaterThan(1);
      await open(project);
      for (const id of ids) await row(id).waitFor();
      await search(first);
      await sees("1 row matches");
      await press("Roll back to here");
      await sees("Restored 1 file and removed 1.");
      expect([project.read("a.txt"), existsSync(project.path("b.txt"))]).toEqual(["one\n", false]);
    });

    test("a change of only the executable bit or the byte-order mark shows, and can be undone", async () => {
      const mark = "const fs = require('fs'); fs.writeFileSync('a.txt', '\\uFEFFone\\n'); fs.chmodSync('b.sh', 0o755)";
      const { project, ok, call } = await arm("bits", {
        "a.txt": "one\n",
        "b.sh": "true\n",
        "mark.js": mark,
        ".mcp.json": "\uFEFF{}\n",
      });
      chmodSync(project.path("b.sh"), 0o644);
      const { step_id } = (await ok("run_command", { command: "node", args: ["mark.js"] })).fields;
      await open(project, `timeline/${step_id}`);
      await sees("b.sh (mode 644 to 755)");
      await sees("byte-order mark added");
      await press("Undo b.sh");
      await sees("Restored 1 file");
      expect(statSync(project.path("b.sh")).mode & 0o777).toBe(0o644);

      const edits = [
        { op: "delete", path: ".mcp.json" },
        { op: "create", path: ".mcp.json", content: "{}\n" },
      ];
      const asking = call("edit_pack", { edits });
      await open(project, "approvals");
      await sees("byte-order mark removed");
      await press("Deny");
      await asking;
      await open(project);
      await eventually(() => row("You").innerText()).toMatch(/You\s+edit_pack\s+Write \.mcp\.json\s+denied/);
      expect(await page.locator(".group h2").allTextContents()).toEqual([
        expect.stringMatching(/^Conversation/),
        "You",
        expect.stringMatching(/^Conversation/),
      ]);
    });

    test("of 50,000 rows few are drawn, the oldest is in reach, and new ones move nothing", async () => {
      const { project, ok } = await arm("busy");
      fillTimeline(world, project.root, 50_000);
      await open(project);
      await sees("src/file-50000.js");
      await page.evaluate("scrollTo(0, document.documentElement.scrollHeight / 2)");
      const middle = page.getByText(/^src\/file-25\d50\.js$/).first();
      await middle.scrollIntoViewIfNeeded();
      const held = await middle.elementHandle();
      const top = () => held.evaluate((element) => element.isConnected && element.getBoundingClientRect().top);
      await page.waitForLoadState("load");
      const before = await top();
      for (const path of ["a.txt", "a.txt"]) await ok("read_file", { path });
      await sees("2 new rows");
      expect(Math.abs((await top()) - before)).toBeLessThan(2);

      await page.keyboard.press("End");
      await sees("src/file-1.js");
      expect(await rows.count()).toBeLessThan(500);
      await search("file-31337.");
      await eventually(subjects).toEqual(["src/file-31337.js"]);
    });
  });

  describe("a job's page", () => {
    test("it has every command with its output, each repair, the whole answer, and checks that go stale", async () => {
      const check =
        "if (!require('fs').existsSync('fixed.txt')) { console.log('fixed.txt is missing'); process.exit(3) }";
      const { project, call } = await arm("repair", { "check.js": check, ".gitignore": "*.local\n" });
      const answer = `${"word ".repeat(25_000)}the last word\nIMPLEMENTATION COMPLETE`;
      world.model.script(
        ...[
          { shell: "echo first; echo second >&2; exit 7" },
          { shell: "touch /etc/outside" },
          { text: "A first try." },
        ],
        ...[{ shell: "echo mended | tee fixed.txt notes.local" }, { text: answer }],
      );
      const { job_id } = (
        await call("implement", { task: "Fix it.\nAnd mind the second line.", verify: [["node", "check.js"]] })
      ).fields;
      await open(project, `jobs/${job_id}`);

      await eventually(() => entry("echo first").innerText()).toMatch(/exit 7\s+(first\s+second|second\s+first)/);
      await eventually(() => entry("touch /etc/outside").innerText()).toMatch(/exit 1\s+touch: /);
      await eventually(() => entry("node check.js").innerText()).toMatch(/exit 3\s+fixed\.txt is missing/);
      expect(await page.locator(".job h3").allTextContents()).toEqual([
        "What Codex says",
        "First attempt",
        "Repair 1",
        "What it changed",
      ]);
      await entry("echo mended").locator("summary").click();
      await entry("echo mended").getByLabel("Output").getByText("mended").waitFor();

      await sees(/Not shown: \d+ more characters/);
      await page.getByText("The whole task").click();
      await sees("And mind the second line.");
      await press("Show more");
      await sees("the last word");
      await press("Show the lines of notes.local");
      await page.locator(".file").filter({ hasText: "notes.local" }).getByText("mended").waitFor();

      await sees("Checks: 1 of 1 passed. No file has changed");
      project.write({ "check.js": "process.exit(1)" });
      await page.evaluate("dispatchEvent(new Event('focus'))");
      await sees(/Stale checks: 1 of 1 passed\..* Changed: check\.js/);
    });

    test("a command's result and an edit's check go stale when a file changes, unless git ignores it", async () => {
      const check = "require('fs').writeFileSync('made.txt', String(Math.random()))";
      const { project, ok } = await arm("stale", { "a.txt": "one\n", "check.js": check, ".gitignore": "*.local\n" });
      const ran = await ok("run_command", { command: "node", args: ["check.js"] });
      const edit = await ok("edit_file", {
        path: "a.txt",
        search: "one",
        replace: "two",
        verify: [["node", "check.js"]],
      });
      project.write({ "notes.local": "ignored" });
      await open(project, `jobs/${ran.fields.job_id}`);
      await sees(/Stale result\..* Changed: a\.txt, made\.txt$/);
      await open(project, `jobs/${edit.fields.job_id}`);
      await sees("No file has changed since it ended.");
      project.write({ "a.txt": "three\n" });
      await page.evaluate("dispatchEvent(new Event('focus'))");
      await sees(/Stale result\..* Changed: a\.txt$/);
    });

    test("a command's result and Codex's checks are stale if a file was edited while they ran", async () => {
      const check = `const fs = require("fs");
        const first = fs.readFileSync("a.txt", "utf8");
        fs.writeFileSync("started.local", "");
        setInterval(() => fs.readFileSync("a.txt", "utf8") !== first && process.exit(), 20);`;
      const { project, ok } = await arm("meanwhile", { "a.txt": "0\n", "check.js": check, ".gitignore": "*.local\n" });
      world.model.script({ shell: "echo new > b.txt" }, DONE);
      const jobs = [
        ["run_command", { command: "node", args: ["check.js"] }, /Stale result\..* Changed: a\.txt$/],
        ["implement", { task: "Write", verify: [["node", "check.js"]] }, /Stale checks: 1 of 1.* Changed: a\.txt$/],
      ];
      for (const [tool, args, verdict] of jobs) {
        const running = ok(tool, args);
        await expect.poll(() => existsSync(project.path("started.local")), { timeout: 30_000 }).toBe(true);
        await ok("edit_pack", { edits: [{ op: "append", path: "a.txt", content: tool }] });
        await open(project, `jobs/${(await running).fields.job_id}`);
        await sees(verdict);
        rmSync(project.path("started.local"));
      }
    });

    test("a worktree that conflicts names its files, and no call for a model to make", async () => {
      const { project, ok } = await arm("clash", { "read_file.txt": "one\n" });
      world.model.script({ shell: "echo theirs > read_file.txt" }, DONE);
      const { job_id } = (await ok("implement", { task: "Write", use_worktree: true })).fields;
      project.write({ "read_file.txt": "mine\n" });
      await open(project, `jobs/${job_id}`);
      await press("Apply");
      await sees(/these conflicts:\s+read_file\.txt\s+Resolve them in the worktree, \S+ then apply again\.$/);
    });

    test("a worktree's files that Apply leaves out are named before and after, and so are steps that Codex left out", async () => {
      const { project, ok } = await arm("left-out", { ".gitignore": "notes.md\n" });
      project.write({ "notes.md": "mine\n" });
      const misfit = { patch: "*** Begin Patch\n*** Update File: .gitignore\n@@\n-absent\n+b\n*** End Patch" };
      world.model.script({ shell: "echo theirs > notes.md; echo k > dev.key; echo a > a.js" }, misfit, DONE);
      const { job_id } = (await ok("implement", { task: "Write", use_worktree: true })).fields;
      await open(project, `jobs/${job_id}`);
      await sees("Some steps went unreported");
      await sees(/never applied: dev\.key\.\s+Ignored files that the project has too are not applied: notes\.md/);
      await press("Apply");
      await sees(/^Applied\. Not applied, .*notes\.md.*dev\.key\. They are kept in \S+\.kept/);
      await sees("Only a part of the worktree was applied");
      expect([project.read("notes.md"), project.read("a.js")]).toEqual(["mine\n", "a\n"]);
    });

    test("progress with no line end shows, emoji are whole, and reading is not disturbed by more output", async () => {
      const script = `const fs = require("fs");
        console.log("the start\\n" + "filler line\\n".repeat(9000));
        const bytes = Buffer.from("👩‍💻 ✔️ 10%\\r👩‍💻 ✔️ 50%");
        let at = 0;
        const timer = setInterval(() => {
          if (at < bytes.length) fs.writeSync(1, bytes.subarray(at, (at += 3)));
          else if (fs.existsSync("go")) { clearInterval(timer); console.log("\\n" + "more\\n".repeat(9000) + "the end"); }
        }, 10);`;
      const { project, ok } = await arm("progress", { "bar.js": script });
      const { job_id } = (await ok("run_command", { command: "node", args: ["bar.js"], wait_sec: 0 })).fields;
      await ok("job_status", { job_id, wait_sec: 1 });
      await open(project, `jobs/${job_id}`);
      const output = page.getByLabel("Output");
      await eventually(() => output.textContent()).toMatch(/\n👩‍💻 ✔️ 50%$/);
      await page.reload();
      await press("Show all");
      await eventually(() => output.textContent()).toMatch(/^the start\n[\s\S]*50%$/);

      await output.evaluate((box) => box.scrollTo({ top: 5000 }));
      project.write({ go: "" });
      await eventually(() => output.textContent()).toMatch(/^the start\n[\s\S]*👩‍💻 ✔️ 50%\nmore\n[\s\S]*the end\n$/);
      expect(await output.evaluate((box) => box.scrollTop)).toBe(5000);
    });

    test("a worktree that is pending or discarded is not shown as a change of the project", async () => {
      const { project, ok } = await arm("aside");
      world.model.script({ shell: "echo new > new.txt" }, DONE);
      const { job_id } = (await ok("implement", { task: "Write", use_worktree: true, verify: [["true"]] })).fields;
      await open(project);
      await row("worktree pending").waitFor();
      await open(project, `jobs/${job_id}`);
      await sees("None of this is in the project until you apply it.");
      await sees("No file has changed since they ran.");
      await expectAccessible();
      await press("Discard");
      await sees("The worktree was discarded. None of this is in the project.");
      await sees("they say nothing about the project");

      await open(project);
      await row("worktree discarded").waitFor();
      await row(`discard ${job_id}`).click();
      await sees("It is not a state that the project was in.");
      await sees("new.txt (new)");
      await press("Changes");
      await sees("0 rows match");
    });

    test("no text that was written for a model is shown", async () => {
      const { project, call } = await arm("advice", {
        "net.js": "console.error('getaddrinfo ENOTFOUND'); process.exit(1)",
        "tag.js": "require('child_process').execSync('git tag v1')",
      });
      world.model.script({ fail: "usage-limit" });
      const failed = await call("implement", { task: "Fail" });
      const hinted = await call("run_command", { command: "node", args: ["net.js"] });
      const advice = hinted.body.split("\n").at(-1);
      expect([failed.body, advice]).toEqual([expect.stringMatching(FOR_A_MODEL), expect.stringContaining("network")]);
      await call("job_status", { job_id: failed.fields.job_id });
      await call("run_command", { command: "no-such-program" });
      const tagged = await call("run_command", { command: "node", args: ["tag.js"] });
      const places = {
        timeline: "no-such-program",
        [`jobs/${failed.fields.job_id}`]: "out of usage",
        [`jobs/${hinted.fields.job_id}`]: "ENOTFOUND",
        [`jobs/${tagged.fields.job_id}`]: "are not kept",
        "jobs/job_gone": "There is no job",
      };
      for (const [place, text] of Object.entries(places)) {
        await open(project, place);
        await sees(text);
        const shown = await page.locator("main").innerText();
        expect(shown, place).not.toMatch(FOR_A_MODEL);
        expect(shown, place).not.toContain(advice);
      }
    });
  });

  test("usage counts on the owner's own day and on its own model, also for a job that spans midnight", async () => {
    const { project } = await arm("usage");
    const agent = await world.stdio({ args: ["--profile", "delegate", project.root] });
    const HOUR = 3_600_000;
    const midnight = Math.floor((Date.now() + 14 * HOUR) / (24 * HOUR)) * 24 * HOUR - 14 * HOUR;
    inStore(world, "DELETE FROM usage");
    const afterMidnight = async () => {
      await eventually(() => inStore(world, `UPDATE usage SET time = ${midnight - 1000} RETURNING 1`)).toHaveLength(1);
      return DONE;
    };
    world.model.script({ shell: "true" }, afterMidnight, DONE);
    const { thread_id } = (await agent.ok("codex_delegate", { prompt: "Look", model: "gpt-5.6-luna" })).fields;
    await agent.ok("codex_reply", { thread_id, prompt: "Again", model: "gpt-5.6-sol" });

    await open(project, "usage");
    await page.getByText("As a table").click();
    const table = await page
      .locator("table tr")
      .evaluateAll((all) => all.map(({ cells }) => [...cells].slice(0, 3).map((cell) => cell.textContent)));
    const day = (time) =>
      new Date(time).toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: timezoneId });
    expect([table[0], ...table.slice(-2)]).toEqual([
      ["Day", "gpt-5.6-luna", "gpt-5.6-sol"],
      [day(midnight - 1), "120", "0"],
      [day(midnight), "120", "120"],
    ]);
  });

  test("the plan's counts are those of its tasks", async () => {
    const { project, ok } = await arm("plan");
    const content =
      "- One\n- Two\n  - a detail\n- [-] Dropped\n- [!] Stuck\n\n```md\n- [x] An example\n```\n\n## Links\n- [x](y)\n";
    await ok("plan_write", { file: "TASKS.md", content });
    await ok("task_update", { task: "One", status: "done" });
    await open(project, "plan");
    await sees("Tasks: 1 of 3 done");
    await sees("1 blocked, 1 to do, 1 dropped");
    expect((await client.arm(project)).brief.body).toContain("## Open tasks\n- Two\n- [!] Stuck\n");
  });
});

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openDesk } from "../consult/desk.js";
import { FIXED, reply, SHOP } from "../cycle/task.js";
import { codexConfig, installPackage, keepOnLoopback, runIn, turnPluginsOn } from "../plugin/hosts.js";
import { CODEX } from "../support/codex-home.js";
import { newWorld } from "../support/fixtures.js";

const { world, services, read } = await openDesk();

test("the real Codex installs the packed plugin offline, and takes a task through two iterations to DONE", async () => {
  await keepOnLoopback(world);
  turnPluginsOn(world);
  const shop = world.project("shop", SHOP);
  const trestle = installPackage(world);
  const setup = await runIn(world, [...trestle, "setup", world.root, "--plugin", "codex", "--no-start", "--yes"]);
  expect(setup).toMatchObject({ code: 0, stderr: expect.stringContaining("The plugin is installed in Codex.") });
  const unasked = '[plugins."trestle@trestle".mcp_servers.trestle]\ndefault_tools_approval_mode = "approve"\n';
  codexConfig(world, (config) => config + unasked);
  expect((await runIn(world, [...trestle, "plugin", "install", "codex"])).code).toBe(0);
  expect(codexConfig(world)).toContain(unasked);

  const chatgpt = await world.stdio({ args: [world.root, "--profile", "review"] });
  const seen = [];
  /** ChatGPT has only the message that the user has pasted, and its tools. */
  const review = async (state, iteration) => {
    const message = read("clipboard");
    const [, task_id] = /^TASK_ID: (\S+)/m.exec(message);
    const { body } = await chatgpt.ok("executions", { task_id });
    const calls = [...body.matchAll(/git_diff (\{.*\})/g)].map(([, args]) => chatgpt.ok("git_diff", JSON.parse(args)));
    seen.push({ message, body, diffs: (await Promise.all(calls)).map((diff) => diff.body) });
    return call("cycle_set", { run_id, message: `Sure.\n\`\`\`\n${reply(state, task_id, iteration)}\n\`\`\`` });
  };
  let run_id;
  const call = (tool, input) => ({ tool: `mcp__trestle__${tool}`, input });
  const approve =
    (decision) =>
    ({ output }) => {
      const [approval_id] = /ap_[0-9a-f]+/.exec(output);
      services.approvals.answer(approval_id, decision, "cli");
      return call("resume_call", { approval_id });
    };
  const patch = (text) => ({ patch: `*** Begin Patch\n${text}*** End Patch` });
  const report = () => call("cycle_set", { run_id, state: "EXECUTED", message: "Done as planned." });
  world.model.script(
    call("cycle_set", { state: "INIT", message: "An empty cart must cost 0." }),
    approve("approved"),
    ({ output }) => {
      [run_id] = /run_[0-9a-f]{10}/.exec(output);
      return review("PLAN", 1);
    },
    patch("*** Add File: NOTES.md\n+An empty cart costs 0.\n"),
    report,
    // The check has failed, and the agent asks for the review all the same.
    report,
    () => review("PLAN", 2),
    patch(`*** Update File: total.js\n@@\n-${SHOP["total.js"]}+${FIXED["total.js"]}`),
    report,
    () => review("DONE", 2),
    { text: "ChatGPT says that it is done." },
  );

  const prompt = "$trestle:cycle Make an empty cart cost 0.";
  const { code, stdout, stderr } = await runIn(
    world,
    [process.execPath, CODEX, "exec", "-s", "workspace-write", prompt],
    shop.root,
  );
  expect([code, stdout.trim()], stderr).toEqual([0, "ChatGPT says that it is done."]);
  const { requests } = world.model;
  for (const skill of readdirSync("plugin/skills")) expect(requests[0].text).toContain(`trestle:${skill}`);
  expect(requests[0].text).toContain("Start before you change any file.");
  expect(requests.at(-1).output).toMatch(/status: DONE.*iteration 2/);

  expect(seen.map(({ message }) => /STATE: (\w+)\n.*\nITERATION: (\d)/.exec(message).slice(1).join())).toEqual([
    "INIT,0",
    "EXECUTED,1",
    "EXECUTED,2",
  ]);
  expect(seen[1].body).toMatch(/iteration 1, run by Trestle.*exit 1.*Reduce of empty array/s);
  expect(seen[2].body).toMatch(/iteration 2, run by Trestle.*exit 0.*empty cart: 0/s);
  expect(seen[2].diffs).toEqual([
    expect.stringMatching(/^2 files changed.*\+An empty cart/s),
    expect.stringMatching(/^1 file changed.*sum \+ price, 0\)/s),
  ]);

  const { removed } = JSON.parse((await runIn(world, [...trestle, "uninstall", "--plugin", "--json"])).stdout);
  expect(removed).toEqual(["the plugin in Codex"]);
  expect(codexConfig(world)).not.toMatch(/trestle@trestle|marketplaces/);
  expect(existsSync(join(world.env.CODEX_HOME, "plugins/cache/trestle/trestle"))).toBe(false);
});

test("setup installs nothing unasked, a failure names its remedy, and a plugin that stays keeps its folder", async () => {
  const own = await newWorld();
  await keepOnLoopback(own);
  const before = codexConfig(own);
  await own.cli(["setup", own.root, "--no-start", "--yes"]);
  expect(codexConfig(own)).toBe(before);

  const failed = await own.cli(["plugin", "install", "codex"]);
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining("Set features.plugins to true") });
  const missing = await own.cli(["plugin", "install", "claude"], { env: { PATH: "" } });
  expect(missing).toMatchObject({ code: 1, stderr: expect.stringContaining("Claude Code (claude) is not on PATH") });

  const { kept } = JSON.parse((await own.cli(["uninstall", "--state", "--json"])).stdout);
  expect(kept).toContain("the plugin in Codex (--plugin removes it)");
  expect(existsSync(join(own.env.TRESTLE_HOME, "plugin", "trestle", ".mcp.json"))).toBe(true);
  expect((await own.cli(["plugin", "remove"])).stdout).toContain("removed from Codex");
  expect(codexConfig(own).trim()).toBe(before.trim());
});

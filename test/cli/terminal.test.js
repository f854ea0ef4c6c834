import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { newWorld } from "../support/fixtures.js";
import { lacks } from "../support/needs.js";
import { CLI } from "../support/world.js";

/** `trestle start` on a real pseudo-terminal, which util-linux's `script` provides. */
function startAtTerminal(world) {
  const command = `exec "${process.execPath}" "${CLI}" start --port 0 "${world.root}"`;
  const child = spawn("script", ["--quiet", "--return", "--command", command, "/dev/null"], { env: world.env });
  onTestFinished(() => child.kill());
  let screen = "";
  child.stdout.on("data", (text) => {
    screen += text;
  });
  return {
    exited: once(child, "exit"),
    type: (keys) => child.stdin.write(keys),
    async sees(text) {
      await expect.poll(() => screen, { timeout: 20_000 }).toContain(text);
      screen = screen.slice(screen.indexOf(text) + text.length);
    },
  };
}

test.skipIf(process.platform !== "linux" || lacks("script"))(
  "at the terminal of start, the owner answers calls that wait",
  async () => {
    const world = await newWorld();
    const project = world.project("app");
    const terminal = startAtTerminal(world);
    await terminal.sees("answer here");
    const chat = await (await world.stdio()).arm(project);
    const write = (path) => chat.call("write_file", { path, content: "{}\n" });

    terminal.type("y\ry");
    const refused = write(".vscode/tasks.json");
    await terminal.sees("│ +{}");
    await terminal.sees("Approve?");
    terminal.type("\r");
    await terminal.sees("Approve?");
    terminal.type("n\r");
    expect((await refused).error).toBe("approval_denied");
    expect(existsSync(project.path(".vscode"))).toBe(false);

    const approved = write(".mcp.json");
    await terminal.sees(": Write .mcp.json");
    await terminal.sees("Approve?");
    terminal.type("y\r");
    expect((await approved).isError).toBe(false);
    expect(project.read(".mcp.json")).toBe("{}\n");

    terminal.type("\x03");
    expect(await terminal.exited).toEqual([0, null]);
    expect((await write(".envrc")).fields.status).toBe("approval_required");
  },
);

import assert from "node:assert/strict";
import { appendFileSync, readFileSync } from "node:fs";

const MB = 2 ** 20;

/** A process's resident memory in MB, as Linux counts it. Ripgrep and commands are processes of their own. */
export function memoryOf(pid) {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  const mb = (key) => Number(new RegExp(`${key}:\\s*(\\d+)`).exec(status)[1]) / 1024;
  return { now: mb("VmRSS"), peak: mb("VmHWM") };
}

export async function* memory(world) {
  if (process.platform !== "linux") return;
  world.configure({ approvals: { mode: "auto" } });
  const project = world.project("large", {}, { git: false });
  const block = `${"an ordinary line of a log".padEnd(63, ".")}\n`.repeat(MB / 64);
  for (let written = 0; written < 200; written++) appendFileSync(project.path("large.log"), block);
  appendFileSync(project.path("large.log"), "the needle\n");
  const lastLine = (200 * MB) / 64 + 1;

  const peak = async (measure, limitMb, calls) => {
    const server = await world.stdio();
    const chat = await server.arm(project);
    for (const [tool, args, expected] of calls) assert.match((await chat.ok(tool, args)).body, expected);
    const mb = memoryOf(server.pid).peak;
    await server.close();
    return { measure, ours: `${mb.toFixed(0)} MB`, target: `${limitMb} MB`, met: mb < limitMb };
  };
  yield peak("Memory, reading a 200 MB file", 150, [
    ["read_file", { path: "large.log" }, /^1\tan ordinary/m],
    ["read_file", { path: "large.log", offset: lastLine }, /the needle/],
  ]);
  yield peak("Memory, searching it", 150, [
    ["grep", { pattern: "needle" }, /the needle/],
    ["grep", { pattern: "ordinary" }, new RegExp(`^${lastLine - 1} matching lines`)],
  ]);
  yield peak("Memory, under endless output", 200, [
    ["run_command", { command: "yes", args: ["a line that never stops coming"], wait_sec: 55 }, /Trestle stopped it/],
  ]);
}

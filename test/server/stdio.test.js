import { spawn } from "node:child_process";
import { readdirSync } from "node:fs";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";
import { CLI } from "../support/world.js";

const { world } = await sharedServer();
const MB = 2 ** 20;

test.for([false, true])("a call of 15 MB gets over_limit, and the next is served (2026: %s)", async (modern) => {
  const project = world.project(`long-${modern}`, { "a.txt": "one\n" });
  const chat = await (await world.stdio({ modern })).arm(project);
  const [long, next] = await Promise.all([
    chat.call("write_file", { path: "long.txt", content: "x".repeat(15 * MB) }),
    chat.call("read_file", { path: "a.txt" }),
  ]);
  expect([long.isError, long.error]).toEqual([true, "over_limit"]);
  expect(long.body).toMatch(/is 15(\.0)? MB, and may be 10(\.0)? MB/);
  expect(next.body).toContain("one");
  expect(readdirSync(project.root)).toEqual([".git", "a.txt"]);
});

test("the answer goes to the long message's own id, and one at the limit is served", async () => {
  const child = spawn(process.execPath, [CLI, "stdio", world.root], { env: world.env });
  onTestFinished(() => child.kill());
  const ping = (id, padding) => `${JSON.stringify({ id, jsonrpc: "2.0", method: "ping", params: { padding } })}\n`;
  const atLimit = "x".repeat(10 * MB - ping(2, "").length);
  child.stdin.write(ping('é "1"', [{ id: 7 }, `"},"id":8,\\${atLimit}\\`]));
  child.stdin.write(`${ping(undefined, `${atLimit}a notification`)}${atLimit}${"no JSON ".repeat(50)}\r\n`);
  child.stdin.write(ping(2, atLimit));
  const answers = [];
  for await (const line of createInterface(child.stdout)) if (answers.push(JSON.parse(line)) === 2) break;
  expect(answers).toMatchObject([
    { id: 'é "1"', error: { message: expect.stringContaining("Nothing was done") } },
    { id: 2, result: {} },
  ]);
});

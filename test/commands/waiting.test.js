import { describe, expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";
import { script, words } from "./calls.js";

const normal = await sharedServer({ settings: { approvals: { mode: "normal" } } });
const auto = await sharedServer({ settings: { approvals: { mode: "auto" } } });

describe("env", () => {
  test("reaches the command as it was given, and no later one", async () => {
    const { project, chat } = await auto.armed({ "a.txt": "" });
    const show = script(project, 'echo "[$A] [$PORT]"');
    const { body } = await chat.ok("run_command", { ...show, env: { A: "it's $(id) a=b", PORT: 3000 } });
    expect(body).toContain("[it's $(id) a=b] [3000]");
    expect((await chat.ok("run_command", show)).body).toContain("[] []");
  });

  test.each(["PATH", "LD_PRELOAD", "GIT_EXTERNAL_DIFF"])("with %s a safe command asks, and shows it", async (name) => {
    const { chat } = await normal.armed({ "a.txt": "a\n" });
    const { fields, body } = await chat.call("run_command", words("git diff", { env: { [name]: "./x" } }));
    expect(fields.status).toBe("approval_required");
    expect(body).toContain(`Run env ${name}=./x git diff`);
  });

  test("a remembered command asks again with other variables", async () => {
    const { chat } = await normal.armed({ "t.js": "" });
    const run = async (env) => (await chat.call("run_command", words("node t.js", { env }))).fields;
    for (const env of [undefined, { A: "1", B: "2" }])
      await normal.world.cli(["approve", (await run(env)).approval_id, "--always"]);
    expect((await run({ B: "2", A: "1" })).status).toBe("completed");
    expect((await run({ NODE_OPTIONS: "--require ./x.js" })).status).toBe("approval_required");
  });

  test.each([
    [words("ls", { env: { "-S": "x" } }), "invalid_arguments"],
    [words("ls", { env: { A: "a\0b" } }), "invalid_arguments"],
    [words("ls", { env: { A: {} } }), "invalid_arguments"],
    [words("cat .env", { env: { A: "1" } }), "private_file"],
  ])("%j gives %s", async (args, error) => {
    const { chat } = await auto.armed({ ".env": "A=1\n" });
    expect((await chat.call("run_command", args)).error).toBe(error);
  });
});

describe("wait_for", () => {
  const SERVER = 'setTimeout(() => require("http").createServer((_, reply) => reply.end("hello")).listen(47311), 300)';
  const CLIENT = 'fetch("http://localhost:47311").then((reply) => reply.text()).then(console.log)';

  test("a port returns with the server running, and is refused while it is taken", async () => {
    const { chat } = await auto.armed({ "server.js": SERVER, "client.js": CLIENT });
    const { fields, body } = await chat.ok("run_command", words("node server.js", { wait_for: 47311 }));
    expect([fields.status, body]).toEqual(["running", "Port 47311 is open. It keeps running."]);
    expect((await chat.ok("run_command", words("node client.js"))).body).toContain("hello");
    expect((await chat.call("run_command", words("node server.js", { wait_for: 47311 }))).error).toBe("port_in_use");
    await chat.ok("job_cancel", { job_id: fields.job_id });
    const other = await chat.ok("run_command", words("node server.js", { wait_for: 47311 }));
    expect(other.body).toContain("Port 47311 is open.");
    await chat.ok("job_cancel", { job_id: other.fields.job_id });
  });

  test.each([
    ["ready in \\d+", "printf '\\033[32mReady\\033[0m in 12 ms\\n'", "has matched"],
    ["listening", "printf listening...", "has matched"],
    ["done (", "echo 'done (1 s)'", "has matched"],
    ["never", "echo other", "has not matched"],
    ["^(a+)+$", `echo ${"a".repeat(60)}b`, "too slow"],
  ])("the pattern %s after %s: %s", async (wait_for, source, expected) => {
    const { project, chat } = await auto.armed({ "a.txt": "" });
    const wait_sec = expected === "has matched" ? 30 : 2;
    const { fields, body } = await chat.ok(
      "run_command",
      script(project, `${source}; sleep 60`, { wait_for, wait_sec }),
    );
    expect(fields.status).toBe("running");
    expect(body).toContain(expected);
    await chat.ok("job_cancel", { job_id: fields.job_id });
  });

  test("a command that ends first gives its own result", async () => {
    const { project, chat } = await auto.armed({ "a.txt": "" });
    const { fields, body } = await chat.ok("run_command", script(project, "echo broken; exit 3", { wait_for: 47312 }));
    expect([fields.status, fields.exit_code, body]).toEqual(["failed", "3", "broken"]);
  });
});

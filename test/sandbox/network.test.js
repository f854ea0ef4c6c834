import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { PATIENTLY, script, startUntilReady, words } from "../commands/calls.js";
import { processesWith } from "../support/fixtures.js";
import { sandboxedServer } from "./methods.js";

const FILES = {
  "serve.js": `const [place, host] = process.argv.slice(2);
    require("http").createServer((asked, reply) => asked.url === "/echo" ? asked.pipe(reply) : reply.end("served")).listen(place, host, () => console.log("ready"));`,
  "get.js": `const place = process.argv[2];
    require("http").get(/^\\d+$/.test(place) ? { port: place } : { socketPath: place }, (reply) => reply.pipe(process.stdout));`,
};

async function listening(place = { port: 0, host: "127.0.0.1" }) {
  const server = createServer((_, reply) => reply.end("the owner's"));
  await once(server.listen(place), "listening");
  return server;
}

async function freePort() {
  const server = await listening();
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

const browse = (port) =>
  fetch(`http://127.0.0.1:${port}`).then(
    (reply) => reply.text(),
    () => "nothing",
  );
const service = await listening();
const ownersPort = service.address().port;
afterAll(() => service.close());

const { world, armed, another } = await sandboxedServer();
test("a server answers the project's later commands in any process, and the owner, but no other project", async () => {
  const [{ project, chat }, other, port] = [await armed(FILES), await armed(FILES), await freePort()];
  const job_id = await startUntilReady(chat, words(`node serve.js ${port} localhost`));
  const get = words(`node get.js ${port}`);
  expect((await chat.ok("run_command", get)).body).toBe("served");
  expect((await (await (await another()).arm(project)).ok("run_command", get)).body).toBe("served");
  expect((await other.chat.ok("run_command", get)).body).toContain("Start the server with run_command");
  const sent = "é".repeat(2_000_000);
  expect((await (await fetch(`http://127.0.0.1:${port}/echo`, { method: "POST", body: sent })).text()) === sent).toBe(
    true,
  );

  await chat.ok("job_cancel", { job_id });
  expect(await browse(port)).toBe("nothing");
  const again = await startUntilReady(chat, words(`node serve.js ${port}`));
  await expect.poll(() => browse(port), PATIENTLY).toBe("served");
  await chat.ok("job_cancel", { job_id: again });
});

test("a server on a port that the owner uses is published under another, which the job names", async () => {
  const { chat } = await armed(FILES);
  const job_id = await startUntilReady(chat, words(`node serve.js ${ownersPort}`));
  const published = async () =>
    /localhost:(\d+)/.exec((await chat.ok("job_status", { job_id, wait_sec: 0 })).body)?.[1];
  await expect.poll(published, PATIENTLY).toBeDefined();
  expect([await browse(await published()), await browse(ownersPort)]).toEqual(["served", "the owner's"]);
  await chat.ok("job_cancel", { job_id });
});

test("Unix sockets work between commands, and the owner's are out of reach even in the project", async () => {
  const { project, chat } = await armed(FILES);
  const places = [project.path("db.sock"), join(world.folder, `${ownersPort}-${Date.now()}.sock`)];
  for (const path of places) {
    const server = await listening({ path });
    onTestFinished(() => server.close());
  }
  const job_id = await startUntilReady(chat, words("node serve.js /tmp/own.sock"));
  const source = ["/tmp/own.sock", ...places].map((path) => `node get.js ${path} 2>/dev/null || echo ' no'`).join("\n");
  expect((await chat.ok("run_command", script(project, source))).body).toBe("served no\n no");
  await chat.ok("job_cancel", { job_id });
});

test("a service of the owner's is reached only by a call that names it, and only while that runs", async () => {
  const { chat } = await armed(FILES);
  const [get, hosts] = [words(`node get.js ${ownersPort}`), [`localhost:${ownersPort}`]];
  expect((await chat.ok("run_command", get)).body).toContain(`"hosts":${JSON.stringify(hosts)}`);
  expect((await chat.approved("run_command", { ...get, network: true })).body).toContain("ECONNREFUSED");
  expect((await chat.approved("run_command", { ...get, hosts })).body).toBe("the owner's");
  expect((await chat.ok("run_command", get)).body).toContain("ECONNREFUSED");
});

test("network opens the registry that the project is configured for, and the hint says so", async () => {
  const { project, chat } = await armed({
    ".npmrc": `registry=http://localhost:${ownersPort}/\n`,
    "proxied.js": `const { hostname, port } = new URL(process.env.HTTP_PROXY);
        require("http").get({ hostname, port, path: process.argv[2] }, (reply) => { process.exitCode = +(reply.statusCode > 200); reply.pipe(process.stdout); });`,
  });
  const get = words(`node proxied.js http://localhost:${ownersPort}/`);
  expect((await chat.ok("run_command", get)).body).toContain('send it again with "network":true');
  expect((await chat.approved("run_command", { ...get, network: true })).body).toBe("the owner's");
  const unlisted = script(project, "node proxied.js http://unlisted.invalid/");
  expect((await chat.ok("run_command", unlisted)).body).toContain('send it again with "hosts":["unlisted.invalid"]');
});

test("a killed Trestle leaves no process or port, and the next clears its folders", async () => {
  const [{ project, chat }, port, doomed] = [await armed(FILES), await freePort(), await another()];
  const boxes = join(world.env.TRESTLE_HOME, "sandbox/boxes");
  const before = readdirSync(boxes);
  const source = `setsid node serve.js ${await freePort()} localhost daemon-${port} >/dev/null & node serve.js ${port} localhost daemon-${port}`;
  await startUntilReady(await doomed.arm(project), script(project, source));
  await expect.poll(() => browse(port), PATIENTLY).toBe("served");
  const made = readdirSync(boxes).filter((name) => !before.includes(name));
  const left = () => [`daemon-${port}`, ...made].flatMap(processesWith);
  expect(left().length).toBeGreaterThan(3);

  process.kill(doomed.pid, "SIGKILL");
  await expect.poll(left, PATIENTLY).toEqual([]);
  expect(await browse(port)).toBe("nothing");
  expect((await chat.ok("run_command", words(`node get.js ${port}`))).body).toContain("ECONNREFUSED");
  expect(readdirSync(boxes).filter((name) => made.includes(name))).toEqual([]);
});

test("a cancelled command gets to clean up, and a daemon ends with the command that started it", async () => {
  const { project, chat } = await armed(FILES);
  const job_id = await startUntilReady(
    chat,
    script(project, "trap 'sleep 0.1; echo > cleaned; exit' TERM; echo ready; sleep 200 & wait"),
  );
  await chat.ok("job_cancel", { job_id });
  expect(project.read("cleaned")).toBe("\n");
  await chat.ok("run_command", script(project, `setsid sh -c 'sleep 200; : ${job_id}' >/dev/null 2>&1 &`));
  await expect.poll(() => processesWith(`: ${job_id}`), PATIENTLY).toEqual([]);
});

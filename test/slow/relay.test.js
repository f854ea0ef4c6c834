import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTcpServer } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test } from "vitest";
import { consentPage } from "../../src/connect/gateway/pages.ts";
import { launchBrowser } from "../support/browser.js";
import { connect } from "../support/client.js";
import { newWorld } from "../support/fixtures.js";
import { findProgram, lacks } from "../support/needs.js";
import { freePorts, listenOnLoopback } from "../support/network.js";
import { sdkAuthProvider } from "../support/oauth.js";
import { processTable } from "../support/processes.js";

/** The real OpenSSH server on loopback. Returns an ssh settings file in which it is called `relay`. */
async function startSshd(folder, port) {
  const path = (name) => join(folder, name);
  for (const key of ["host", "user"]) execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", path(key)]);
  writeFileSync(path("known"), `[127.0.0.1]:${port} ${readFileSync(path("host.pub"), "utf8")}`);
  const server = [`HostKey ${path("host")}`, `AuthorizedKeysFile ${path("user.pub")}`];
  writeFileSync(
    path("sshd_config"),
    [...server, "StrictModes no", "PasswordAuthentication no", "UsePAM yes"].join("\n"),
  );
  const client = ["HostName 127.0.0.1", `Port ${port}`, `User ${userInfo().username}`, `IdentityFile ${path("user")}`];
  writeFileSync(path("ssh_config"), ["Host relay", ...client, `UserKnownHostsFile ${path("known")}`].join("\n"));
  if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true });
  // With -i each sshd serves one connection and ends with it, so none can outlive the test.
  const listener = createTcpServer({ pauseOnConnect: true }, (socket) => {
    spawn(findProgram("sshd"), ["-i", "-f", path("sshd_config")], { stdio: [socket, socket, "ignore"] });
    socket.destroy();
  });
  onTestFinished(() => void listener.close());
  await once(listener.listen(Number(port), "127.0.0.1"), "listening");
  return path("ssh_config");
}

/** The ssh that Trestle runs with this settings file. */
function sshProcess(sshConfig) {
  return processTable().find(({ command }) => command.includes(`/ssh -F ${sshConfig} `)).pid;
}

test.skipIf(lacks("chromium", "ssh", "ssh-keygen", "sshd"))(
  "from an empty home to a tool call over the relay, and on after the tunnel and the server are killed",
  {
    timeout: 180_000,
  },
  async () => {
    const world = await newWorld();
    onTestFinished(() => world.cli(["stop"]));
    const status = async () => JSON.parse((await world.cli(["status", "--json"])).stdout);
    const project = world.project("shop", { "price.txt": "42\n" });
    const [sshPort, remotePort, port, gatewayPort] = (await freePorts(4)).map(String);
    const publicUrl = `http://127.0.0.1:${remotePort}`;

    const sshConfig = await startSshd(world.folder, sshPort);
    const setup = await world.cli([
      ...["setup", "--root", world.root, "--port", port, "--gateway-port", gatewayPort],
      ...["--tunnel", "relay", "--relay-host", "relay", "--relay-url", publicUrl, "--relay-port", remotePort],
      ...["--ssh-config", sshConfig],
    ]);
    expect(setup.code, setup.stdout + setup.stderr).toBe(0);
    expect(setup.stderr).toContain(`--to 127.0.0.1:${remotePort}`);
    expect(setup.stdout).toContain(`Give ${publicUrl}/mcp, with OAuth`);

    const callback = createServer((_request, response) => response.end("Back in the chat"));
    onTestFinished(() => void callback.close());
    const authProvider = sdkAuthProvider(`http://127.0.0.1:${await listenOnLoopback(callback)}/callback`);
    const transport = () => new StreamableHTTPClientTransport(new URL(`${publicUrl}/mcp`), { authProvider });
    const first = transport();
    await expect(connect(world, first)).rejects.toThrow(UnauthorizedError);

    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    await page.goto(authProvider.authorizeUrl);
    expect(await page.locator("main").innerText()).toContain("“Test <b>chat</b>”, asks to read and change");
    await page.getByLabel("Pairing code").fill("2222-2222");
    await page.keyboard.press("Enter");
    expect(await page.getByRole("alert").innerText()).toContain("not the code");
    await page.getByLabel("Pairing code").fill(/enter (\w{4}-\w{4})/.exec(setup.stdout)[1]);
    await page.getByRole("button", { name: "Connect" }).click();
    await page.getByText("Back in the chat").waitFor();
    await first.finishAuth(new URL(page.url()).searchParams);

    await page.setViewportSize({ width: 320, height: 640 });
    await page.setContent(String(await consentPage({ clientName: "", returnHost: "", page: "0123456789" }, "spent")));
    expect(await page.getByRole("alert").evaluate((box) => box.scrollWidth - box.clientWidth)).toBe(0);

    const chat = await (await connect(world, transport())).arm(project);
    const price = () => chat.ok("read_file", { path: "price.txt" }).then(({ body }) => body, String);
    expect(await price()).toContain("42");

    const { pid } = await status();
    process.kill(sshProcess(sshConfig), "SIGKILL");
    await expect
      .poll(async () => (await status()).tunnels[0], { timeout: 30_000 })
      .toMatchObject({ state: "up", restarts: 1 });
    expect(await price()).toContain("42");

    process.kill(pid, "SIGKILL");
    await expect.poll(async () => (await status()).running).toBe(false);
    expect((await world.cli(["start", "--detach"])).code).toBe(0);
    // As after an hour: the client has to refresh.
    authProvider.saveTokens({ ...authProvider.tokens(), access_token: "expired" });
    await expect.poll(price, { timeout: 30_000 }).toContain("42");
    expect(authProvider.signIns).toBe(1);
    expect((await status()).doors.find(({ door }) => door === "gateway").last_success.what).toBe("read_file");
  },
);

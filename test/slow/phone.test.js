import { existsSync } from "node:fs";
import jsQR from "jsqr";
import { PNG } from "pngjs";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { openConsole, seriousFaults } from "../console/owner.js";
import { launchBrowser } from "../support/browser.js";
import { announced, installStandIn, startEdge } from "../support/edge.js";
import { describeWith } from "../support/fixtures.js";
import { freePorts, rawRequest } from "../support/network.js";
import { oauthSteps } from "../support/oauth.js";
import { createWorld } from "../support/world.js";

const SECRET = "correct-horse-battery-staple-42";

describeWith(["chromium"], "a phone, through a quick tunnel", async () => {
  const [port] = await freePorts(1);
  const world = await createWorld();
  const proxy = await startEdge(world);
  installStandIn(world, "cloudflared");
  const gateway = { port, publicUrl: `http://127.0.0.1:${port}` };
  world.configure({ gateway, proxy: { url: proxy }, tunnels: [{ kind: "cloudflare" }] });
  const [server, browser] = await Promise.all([world.http(), launchBrowser()]);
  afterAll(() => Promise.all([browser.close(), world.close()]));
  const json = async (...args) => JSON.parse((await world.cli([...args, "--json"])).stdout);
  const findHost = async () => /quick-[\w.]+/.exec((await world.cli(["status"])).stdout)[0];
  const host = await vi.waitFor(findHost, { timeout: 60_000 });

  const project = world.project("shop", { "a.txt": "a\n", ".gitignore": ".env\n", ".env": `DB_PASSWORD=${SECRET}\n` });
  const chat = await (await server.connect()).arm(project);
  const faults = [];
  afterEach(() => expect(faults).toEqual([]));

  /** A request that arrives at the tunnel's public end. */
  const arrive = (path, options) =>
    rawRequest(`http://127.0.0.1:${announced(world, host)}${path}`, {
      ...options,
      headers: { host, ...options?.headers },
    });
  const post = (name, body, headers) =>
    arrive(`/phone/api/${name}`, {
      method: "POST",
      headers: { origin: `https://${host}`, ...headers },
      body: JSON.stringify(body),
    });

  async function newPhone() {
    const viewport = { width: 360, height: 720 };
    const page = await browser.newPage({ viewport, proxy: { server: proxy }, ignoreHTTPSErrors: true });
    page.setDefaultTimeout(20_000);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content Security/.test(message.text()) && faults.push(message.text()));
    const devtools = await page.context().newCDPSession(page);
    await devtools.send("WebAuthn.enable");
    const abilities = { hasResidentKey: true, hasUserVerification: true, isUserVerified: true };
    const { authenticatorId } = await devtools.send("WebAuthn.addVirtualAuthenticator", {
      options: { protocol: "ctap2", transport: "internal", ...abilities },
    });
    return {
      page,
      press: (name) => page.getByRole("button", { name }).click(),
      sees: (text) => page.getByText(text).first().waitFor(),
      failVerification: (isBadUV) => devtools.send("WebAuthn.setResponseOverrideBits", { authenticatorId, isBadUV }),
      async checkLooks() {
        for (const colorScheme of ["dark", "light"]) {
          await page.emulateMedia({ colorScheme });
          expect(await seriousFaults(page), colorScheme).toEqual([]);
        }
        expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(viewport.width);
      },
    };
  }
  const phone = await newPhone();

  /** What the page sends for `name` when `act` is done. It does not get through. */
  async function intercept(name, act) {
    await phone.page.route(`**/api/${name}`, (route) => route.abort(), { times: 1 });
    const [request] = await Promise.all([phone.page.waitForEvent("requestfailed"), act()]);
    return { body: request.postDataJSON(), session: { "x-trestle-phone": request.headers()["x-trestle-phone"] } };
  }

  test("there is no page until pairing begins, and an agent's shell cannot begin it", async () => {
    expect((await world.cli(["phone", "pair"], { env: { CODEX_THREAD_ID: "1" } })).stderr).toContain("Only the owner");
    expect([(await arrive("/phone")).status, (await post("unlockOptions", {})).status]).toEqual([404, 404]);
  });

  test("the QR code alone pairs nothing: it takes the phone's code too, and works once", async () => {
    const desk = await openConsole(world, browser, { colorScheme: "dark" });
    await desk.show("Connections");
    await desk.press("Pair a phone");
    const { data, width, height } = PNG.sync.read(await desk.page.getByRole("img", { name: "QR code" }).screenshot());
    const link = jsQR(data, width, height, { inversionAttempts: "dontInvert" }).data;
    expect(await seriousFaults(desk.page)).toEqual([]);

    await phone.page.goto(link);
    await phone.press("Create a passkey");
    const code = await phone.page.locator("output").textContent();
    await phone.press("Unlock");
    await phone.sees("That passkey was not accepted");
    await phone.checkLooks();
    expect((await post("pairOptions", { link: link.split("#")[1] })).status).toBe(403);

    const field = desk.page.getByLabel("The code that your phone shows");
    await field.fill("1");
    await field.press("Enter");
    await desk.sees("That is not the code");
    await field.fill(code);
    await field.press("Enter");
    await desk.sees(`Answers at https://${host}/phone`);
    await desk.context.close();

    await phone.page.getByRole("button", { name: "Unlock" }).press("Enter");
    await phone.sees("Nothing waits for you");
  });

  test("a call waits for the phone, which shows it masked, and allows or denies it", async () => {
    const writing = chat.call("write_file", { path: ".envrc", content: `connect ${SECRET} now\n` });
    await phone.sees("connect «masked» now");
    await phone.sees("What looks like a secret is masked");
    await phone.sees("A client with the local token");
    await phone.checkLooks();
    expect(await phone.page.title()).toBe("(1) Approval waiting · Trestle");
    await phone.press("Allow once");
    expect((await writing).isError).toBe(false);
    await phone.sees("Approved. It has run.");
    expect(project.read(".envrc")).toContain(SECRET);
    expect(await phone.page.content()).not.toContain(SECRET);

    // Only the kind of file gives this one away.
    project.write({ "compose.yaml": "services:\n  db:\n    environment:\n      POSTGRES_PASSWORD: tr0ub4dor-and-3\n" });
    const response = phone.page.waitForResponse("**/api/request");
    const committing = chat.call("git_commit", { message: "Add a database", files: ["compose.yaml"] });
    await phone.sees("POSTGRES_PASSWORD: «masked»");
    expect(await (await response).text()).not.toContain("tr0ub4dor");
    await phone.page.getByLabel("Reason for a no").fill("Not with the password");
    await phone.press("Deny");
    expect((await committing).body).toContain("Their reason: Not with the password");
  });

  test("without the passkey nothing is shown, and a proof serves only the answer that it was made for, once", async () => {
    const write = (path) => chat.call("write_file", { path, content: "{}" });
    const first = write(".mcp.json");
    await phone.sees("Write .mcp.json");
    const second = write(".vscode/tasks.json");
    await phone.sees("Request 1 of 2");
    const [shown, other] = (await json("approvals")).map(({ id }) => id);
    const { body, session } = await intercept("answer", () => phone.press("Deny"));
    expect(body.answer).toEqual({ id: shown, decision: "denied", reason: "" });

    const { access_token } = await oauthSteps(gateway.publicUrl).signIn((await json("pair")).code);
    for (const token of ["", access_token, server.token]) {
      const headers = { authorization: `Bearer ${token}`, "x-trestle-phone": token };
      for (const name of ["waiting", "request", "answerOptions", "answer"]) {
        expect(await post(name, { id: shown, ...body }, headers), name).toMatchObject({
          status: 401,
          body: JSON.stringify({ message: "This page is locked.\nUnlock it with your passkey." }),
        });
      }
    }
    expect((await post("unlockOptions", {})).body).not.toContain(body.proof.id);
    expect((await post("unlock", body)).status).toBe(403);
    expect((await post("waiting", {}, { ...session, origin: "https://chatgpt.com" })).status).toBe(403);
    expect((await post("setMode", { mode: "auto" }, session)).status).toBe(404);
    expect((await post("request", { id: "x".repeat(20_000) }, session)).status).toBe(413);
    expect((await fetch(`${gateway.publicUrl}/phone`)).status).toBe(404);

    const altered = async (change) =>
      (await post("answer", { ...body, answer: { ...body.answer, ...change } }, session)).status;
    expect(await altered({ id: other })).toBe(403);
    expect(await altered({ decision: "approved" })).toBe(403);
    expect(await altered({ reason: "Delete it all" })).toBe(403);
    expect(await altered({ decision: "always" })).toBe(400);
    expect([await altered({}), await altered({})]).toEqual([200, 403]);
    expect((await first).error).toBe("approval_denied");

    await phone.sees("Write .vscode/tasks.json");
    await phone.failVerification(true);
    await phone.press("Allow once");
    await phone.sees(/passkey was (not accepted|given)/);
    await phone.failVerification(false);
    await world.cli(["deny", other]);
    await second;
    expect(existsSync(project.path(".vscode"))).toBe(false);
  });

  test("unpairing locks an open page at once, and every step is on record", async () => {
    const [{ id }] = await json("phone");
    expect(await json("phone", "unpair", id)).toEqual({ unpaired: [id] });
    await phone.sees("Locked");
    expect((await arrive("/phone")).status).toBe(404);
    const decisions = (await json("audit")).filter(({ door, tool }) => door === "phone" || tool.startsWith("phone_"));
    expect(decisions.map(({ door, tool, outcome }) => `${door} ${tool} ${outcome}`)).toEqual([
      "console phone_link ok",
      `console phone_pair ${id}`,
      "phone write_file approved",
      "phone git_commit denied",
      "phone write_file denied",
      `cli phone_unpair ${id}`,
    ]);
  });

  test("the command line pairs too, and says when the address has changed", async () => {
    const { stdout } = await world.cli(["phone", "pair"]);
    expect(stdout).toContain("you must then pair again");
    await phone.page.goto(scanText(stdout));
    await phone.press("Create a passkey");
    const code = await phone.page.locator("output").textContent();
    expect(await json("phone", "confirm", ...code.split(" "))).toMatchObject({ url: `https://${host}/phone` });

    await server.stop();
    await world.http();
    expect((await world.cli(["phone"])).stdout).toContain("Trestle is no longer at that address");
    await phone.press("Unlock");
    await phone.sees("its tunnel may have a new address");
  });
});

/** Reads the QR code that a terminal shows, with two squares to a character. */
function scanText(text) {
  const rows = text.split("\n").filter((line) => /^[ ▄▀█]+$/.test(line));
  const [width, height] = [rows[0].length * 4, rows.length * 8];
  const pixels = Uint8ClampedArray.from({ length: width * height * 4 }, (_, index) => {
    const [x, y] = [(index >> 2) % width, Math.floor((index >> 2) / width)];
    return (y % 8 < 4 ? "▀█" : "▄█").includes(rows[y >> 3][x >> 2]) ? 0 : 255;
  });
  return jsQR(pixels, width, height).data;
}

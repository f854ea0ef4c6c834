// Runs MCP's conformance suite against a Trestle on loopback, and judges the scenarios that apply to it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { freePorts, listenOnLoopback } from "../test/support/network.js";
import { cookieClient, oauthSteps } from "../test/support/oauth.js";
import { createWorld } from "../test/support/world.js";

/** No stable release covers 2026-07-28, which ChatGPT speaks. It needs Node.js 22, so it is not a dev dependency. */
const SUITE = "@modelcontextprotocol/conformance@0.2.0-alpha.12";

/** The others call the suite's own example tools by name, or need sessions, streams, prompts or logging. */
const SCENARIOS = {
  "2025-11-25": ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"],
  "2026-07-28": ["server-stateless", "tools-list", "dns-rebinding-protection", "caching", "http-header-validation"],
};
const WITH_CARD = { "2025-11-25": ["resources-list"], "2026-07-28": ["resources-list", "sep-2164-resource-not-found"] };

/** Single checks within those scenarios that need an example tool, or a capability that Trestle does not declare. */
const NEEDS_EXAMPLE = ["sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400"];
const NEEDS_PROMPTS = ["sep-2549-prompts-list-caching-hints"];
const NEEDS_RESOURCES = ["sep-2549-resources-list-caching-hints", "sep-2549-resources-templates-list-caching-hints"];

if (Number.parseInt(process.versions.node, 10) < 22) {
  console.error("The conformance suite needs Node.js 22 or newer.");
  process.exit(1);
}

const [gatewayPort, callbackPort] = await freePorts(2);
const gateway = `http://127.0.0.1:${gatewayPort}`;
const world = await createWorld({
  settings: { approvals: { card: true }, gateway: { port: gatewayPort, publicUrl: gateway } },
});
let runs = 0;

/** Runs the suite, and returns a function that gives the checks of one scenario. */
async function runSuite(args, onLine = () => {}) {
  const results = join(world.folder, `results-${++runs}`);
  const command = ["exec", "--yes", "--prefer-offline", `--package=${SUITE}`, "--", "conformance", ...args];
  const suite = spawn("npm", [...command, "--output-dir", results], { stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(suite, "close");
  try {
    for await (const line of createInterface(suite.stdout)) await onLine(line);
    await closed;
  } finally {
    suite.kill();
  }
  return (scenario) =>
    readdirSync(results)
      .filter((folder) => new RegExp(`^(?:authorization-)?server-${scenario}-\\d{4}-`).test(folder))
      .flatMap((folder) => JSON.parse(readFileSync(join(results, folder, "checks.json"), "utf8")));
}

function judge(title, checks, excused = []) {
  const passed = checks.filter(({ status }) => status === "SUCCESS");
  const faults = checks.filter(({ id, status }) => ["FAILURE", "WARNING"].includes(status) && !excused.includes(id));
  const holds = passed.length > 0 && faults.length === 0;
  console.log(`${holds ? "ok  " : "FAIL"} ${title}: ${passed.length} passed`);
  for (const { id, errorMessage } of faults) console.log(`       ${id}: ${errorMessage}`);
  if (!holds) process.exitCode = 1;
}

async function checkProfile(profile) {
  const server = await world.http({ args: [world.root, "--profile", profile] });
  // The suite sends no token. This adds it, as OpenAI's tunnel does, and passes Host and Origin on unchanged.
  const proxy = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, "x-trestle-token": server.token };
    const relay = (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
    incoming.pipe(
      request(server.url, { method: incoming.method, headers }, relay).on("error", () => outgoing.destroy()),
    );
  });
  const url = `http://127.0.0.1:${await listenOnLoopback(proxy.unref())}/mcp`;
  const hasCard = profile !== "review";
  const excused = [...NEEDS_EXAMPLE, ...NEEDS_PROMPTS, ...(hasCard ? [] : NEEDS_RESOURCES)];
  for (const [revision, scenarios] of Object.entries(SCENARIOS)) {
    const checksOf = await runSuite(["server", "--url", url, "--suite", "all", "--spec-version", revision]);
    for (const scenario of [...scenarios, ...(hasCard ? WITH_CARD[revision] : [])])
      judge(`${profile}, ${revision}, ${scenario}`, checksOf(scenario), excused);
  }
  await server.stop();
}

async function checkGateway() {
  await world.http();
  const { client_id } = await oauthSteps(gateway).register({
    redirect_uris: [`http://127.0.0.1:${callbackPort}/callback`],
  });
  const signIn = async (url) => {
    const visit = cookieClient(gateway);
    const page = await visit(url);
    const { code } = JSON.parse((await world.cli(["pair", "--json"])).stdout);
    await fetch(page.returned ?? (await visit(page.url, { code })).returned);
  };
  const checksOf = await runSuite(
    [
      "authorization",
      "--url",
      gateway,
      `--client-id=${client_id}`,
      "--resource",
      `${gateway}/mcp`,
      "--port",
      callbackPort,
    ],
    (line) => line.startsWith(`${gateway}/authorize?`) && signIn(line),
  );
  for (const scenario of ["authorization-server-metadata-endpoint", "authorization-code-grant"])
    judge(`gateway, ${scenario}`, checksOf(scenario));
}

try {
  for (const profile of ["chat", "delegate", "review", "consult"]) await checkProfile(profile);
  await checkGateway();
} finally {
  await world.close();
}

import { createRequire } from "node:module";
import { dirname } from "node:path";
import { hint } from "../base/body.js";
import { askUser, TrestleError } from "../base/errors.js";
import { builtPath } from "../base/installation.js";
import { realPath } from "../base/paths.js";
import { platform } from "../base/platform/index.js";
import { clip, duration } from "../base/wording.js";
import type { Project } from "../policy/project.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import { findBrowser } from "./browser.js";
import type { PageReply, PageRequest, PageView } from "./page-protocol.js";

/** A call over HTTP must be answered within 45 s. */
const TIMEOUT_MS = 40_000;
const MAX_REPLY_LENGTH = 16 * 2 ** 20;
const LOOPBACK = /^(?:(?:.+\.)?localhost|127\.0\.0\.1)$/;

interface Context {
  project: Project;
  sandbox: Sandbox;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
}

/** Opens a page of the project's own server in a browser that runs, read-only, in the project's sandbox. */
export async function viewPage(
  wanted: Pick<PageRequest, "url" | "width" | "height" | "actions">,
  { project, sandbox, env, signal }: Context,
): Promise<PageView> {
  const address = localAddress(wanted.url);
  const state = await sandbox.state();
  if (!state.enforced || platform.sandbox !== "bubblewrap") {
    const reason = state.enforced ? "only that one tells a project's servers from others" : state.reason;
    throw new TrestleError("disabled", `view_page needs the Linux sandbox: ${reason}.`, askUser("look at the page."));
  }
  const browser = findBrowser(sandbox.trustedFolders, env);
  const program = realPath(builtPath("page.js"));
  const playwright = dirname(createRequire(program).resolve("playwright-core/package.json"));
  const confinement = await sandbox.enter([project], {
    mayWrite: false,
    readable: [program, playwright, ...browser.readable],
  });
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  let output = "";
  try {
    // Entering has brought the list of ports up to date.
    const served = sandbox.servedPorts(project);
    address.port = String(ownPort(address, served));
    const ports = served.map(({ port }) => port);
    const request: PageRequest = { ...wanted, url: address.href, ports, browser: browser.executable, playwright };
    await confinement.run([realPath(process.execPath), program, JSON.stringify(request)], "/", {
      signal: AbortSignal.any([signal, timeout, confinement.signal]),
      onOutput: (text) => (output += output.length < MAX_REPLY_LENGTH ? text : ""),
    });
  } finally {
    await confinement.leave();
  }
  const reply = parseReply(output);
  if ("view" in reply) return reply.view;
  const cause = timeout.aborted
    ? `it took more than ${duration(TIMEOUT_MS)}`
    : clip(project.masker.mask(reply.error).trim(), 1500);
  throw new TrestleError(
    "web_failed",
    `${address.href} could not be shown: ${cause}`,
    "job_status has the server's output.",
  );
}

function localAddress(given: string): URL {
  const text = /^[a-z][\w+.-]*:(?!\d)/i.test(given) ? given : `http://${given}`;
  const address = URL.canParse(text) ? new URL(text) : undefined;
  // Servers print these as their address.
  if (address && ["0.0.0.0", "[::]", "[::1]"].includes(address.hostname)) address.hostname = "localhost";
  if (address && /^https?:$/.test(address.protocol) && LOOPBACK.test(address.hostname) && !given.startsWith("/"))
    return address;
  const cause = `${clip(given, 200)} is not an address on localhost, and view_page opens only the project's own server.`;
  throw new TrestleError("refused", cause, "Give one such as http://localhost:5173/.");
}

/** The port inside the sandbox, also when the address has the one that the owner's browser was given. */
function ownPort(address: URL, served: { port: number; outerPort: number }[]): number {
  const wanted = Number(address.port || (address.protocol === "https:" ? 443 : 80));
  const found = served.find(({ port }) => port === wanted) ?? served.find(({ outerPort }) => outerPort === wanted);
  if (found) return found.port;
  const others = served.length > 0 ? ` Its commands listen on ${served.map(({ port }) => port).join(", ")}.` : "";
  throw new TrestleError(
    "refused",
    `No sandboxed command of this project listens on port ${wanted}.${others}`,
    hint`Start the server with run_command and wait_for. One that the user started is out of reach.`,
  );
}

function parseReply(output: string): PageReply {
  try {
    return JSON.parse(output.trimEnd().split("\n").at(-1) ?? "");
  } catch {
    return { error: output || "the browser was stopped" };
  }
}

// Runs in the sandbox: opens one page, acts on it, and prints a `PageReply` as one line. Usage: page REQUEST_JSON

import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import type { Locator, Page, Request } from "playwright-core";
import type { PageAction, PageReply, PageRequest, PageView } from "./page-protocol.js";

const LOAD_MS = 20_000;
const ACTION_MS = 5000;
const SETTLE_MS = 4000;
const QUIET_MS = 300;
const MAX_MESSAGES = 200;
const MAX_PNG_BYTES = 2 ** 20;

/** Runs in a frame. `innerText` leaves out fields and shadow roots, where Vite shows its errors with their source. */
const SHOWN_TEXT = `(function shown(root) {
  const inner = [...root.querySelectorAll("*")].flatMap((each) =>
    each.shadowRoot ? shown(each.shadowRoot) : each.matches("textarea, input:not([type=password], [type=hidden])") ? each.value : []);
  return [...[...root.children].map((each) => each.innerText ?? each.textContent), ...inner].join("\\n");
})(document)`;

const request: PageRequest = JSON.parse(process.argv[2] ?? "");
const { chromium }: typeof import("playwright-core") = createRequire(import.meta.url)(request.playwright);

const messageOf = (error: unknown) => stripVTControlCharacters(error instanceof Error ? error.message : String(error));

/** Collects what goes wrong on a page, and knows when its requests have ended. */
function observe(page: Page) {
  const [consoleErrors, failedRequests, dialogs] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const add = (set: Set<string>, text: string) => set.size < MAX_MESSAGES && set.add(text);
  const pending = new Set<Request>();
  let [lastActive, status] = [0, undefined as number | undefined];
  const ended = (each: Request) => {
    pending.delete(each);
    lastActive = Date.now();
  };
  page.on("request", (each) => each.resourceType() !== "eventsource" && pending.add(each));
  page.on("requestfinished", ended);
  page.on("requestfailed", (each) => {
    ended(each);
    const error = each.failure()?.errorText;
    const cause = error === "net::ERR_NAME_NOT_RESOLVED" ? "blocked, since the project does not serve it" : error;
    // The page itself gives requests up, as when it moves on.
    if (error !== "net::ERR_ABORTED") add(failedRequests, `${each.method()} ${each.url()}: ${cause}`);
  });
  page.on("response", (response) => {
    const each = response.request();
    if (each.isNavigationRequest() && each.frame() === page.mainFrame()) status = response.status();
    if (response.status() >= 400) add(failedRequests, `${each.method()} ${each.url()}: ${response.status()}`);
  });
  page.on("console", (message) => {
    if (!["error", "assert"].includes(message.type()) || message.text().startsWith("Failed to load resource")) return;
    const { url, lineNumber } = message.location();
    add(consoleErrors, `${message.text()}${url ? ` (${url}:${lineNumber + 1})` : ""}`);
  });
  page.on("pageerror", ({ stack, message }) =>
    add(consoleErrors, `Uncaught ${(stack || message).split("\n").slice(0, 4).join("\n")}`),
  );
  page.on("dialog", (dialog) => {
    add(dialogs, `${dialog.type()}: ${dialog.message()}`);
    dialog.accept().catch(() => {});
  });
  return {
    /** A page that polls never falls quiet, so this waits only so long. */
    async settle() {
      lastActive = Date.now();
      const until = lastActive + SETTLE_MS;
      while (Date.now() < until && (pending.size > 0 || Date.now() - lastActive < QUIET_MS)) await sleep(50);
      pending.clear();
    },
    found: () => ({
      status,
      consoleErrors: [...consoleErrors],
      failedRequests: [...failedRequests],
      dialogs: [...dialogs],
    }),
  };
}

/** A target is what a person would call the element, or a selector. An exact name wins over both. */
async function find(page: Page, { action, target = "" }: PageAction): Promise<Locator> {
  const named = (exact: boolean) => [
    ...(action === "fill" || action === "select" ? [] : (["button", "link"] as const)).map((role) =>
      page.getByRole(role, { name: target, exact }),
    ),
    page.getByLabel(target, { exact }),
    page.getByPlaceholder(target, { exact }),
    page.getByText(target, { exact }),
  ];
  const candidates = [...named(true), page.locator(target), ...named(false)].map((each) =>
    each.filter({ visible: true }),
  );
  for (const until = Date.now() + ACTION_MS; Date.now() < until; await sleep(100)) {
    // Counting fails for words that are no selector.
    for (const each of candidates) if (await each.count().catch(() => 0)) return each.first();
  }
  throw new Error("nothing visible matches its target");
}

async function perform(page: Page, step: PageAction): Promise<unknown> {
  const { action, target, text = "" } = step;
  if (action === "press" && !target) return page.keyboard.press(text);
  const element = await find(page, step);
  if (action === "click" || action === "hover") return element[action]();
  if (action === "fill" || action === "press") return element[action](text);
  return action === "select" ? element.selectOption(text) : element.scrollIntoViewIfNeeded();
}

async function view(page: Page): Promise<PageView> {
  const { settle, found } = observe(page);
  page.setDefaultTimeout(ACTION_MS);
  await page.goto(request.url, { waitUntil: "domcontentloaded", timeout: LOAD_MS }).catch((error) => {
    throw new Error(found().failedRequests[0] ?? messageOf(error));
  });
  await settle();
  let failedAction: PageView["failedAction"];
  for (const [index, action] of request.actions.entries()) {
    try {
      await perform(page, action);
    } catch (error) {
      const outline = await page
        .locator("body")
        .ariaSnapshot()
        .catch(() => "");
      failedAction = { index, error: messageOf(error), outline };
      break;
    }
    if (action.action !== "fill" || index === request.actions.length - 1) await settle();
  }
  const capture = (type: "png" | "jpeg") => page.screenshot({ type, animations: "disabled", timeout: LOAD_MS });
  const png = await capture("png");
  const [type, bytes] = png.length > MAX_PNG_BYTES ? ["jpeg", await capture("jpeg")] : ["png", png];
  const size = await page.evaluate<PageView["size"]>(
    "({ width: document.documentElement.scrollWidth, height: document.documentElement.scrollHeight })",
  );
  const picture = { data: bytes.toString("base64"), mimeType: `image/${type}` };
  // A frame may go away meanwhile.
  const texts = page
    .frames()
    .map((frame) =>
      frame.evaluate<string>(SHOWN_TEXT).catch((error) => (frame.isDetached() ? "" : Promise.reject(error))),
    );
  const text = (await Promise.all(texts)).join("\n");
  return { text, url: page.url(), title: await page.title(), size, picture, failedAction, ...found() };
}

async function main(): Promise<PageView> {
  // The sandbox also lets through the hosts that a running command was granted. These rules keep the page from them,
  // and hold for addresses, redirects and WebSockets too.
  const own = ["localhost", "*.localhost", "127.0.0.1"].flatMap((host) =>
    request.ports.map((port) => `MAP ${host}:${port} 127.0.0.1:${port}`),
  );
  const browser = await chromium.launch({
    executablePath: request.browser,
    args: ["--disable-quic", "--no-proxy-server", `--host-resolver-rules=${[...own, "MAP * ~NOTFOUND"].join(", ")}`],
  });
  try {
    return await view(await browser.newPage({ viewport: { width: request.width, height: request.height } }));
  } finally {
    await browser.close();
  }
}

const reply: PageReply = await main().then(
  (view) => ({ view }),
  (error) => ({ error: messageOf(error) }),
);
console.log(JSON.stringify(reply));

import { TrestleError } from "../../base/errors.js";
import type { Settings } from "../../base/settings-schema.js";
import { isBinary } from "../../base/text.js";
import { clip } from "../../base/wording.js";
import { mayBeText, textOf } from "../charset.js";
import type { ChildRunner } from "../child-runner.js";
import type { Admission, Network } from "../network.js";

const PAGES_KEPT = 4;
const KEPT_MS = 10 * 60_000;
const CONVERSION_MS = 15_000;

export interface WebPage {
  /** After any redirects. */
  url: string;
  text: string;
}

/** Web pages as text. The latest few are kept, so that the parts of a long one come from one download. */
export class Pages {
  private readonly kept = new Map<string, WebPage & { until: number }>();

  constructor(
    private readonly settings: Settings["web"],
    private readonly network: Network,
    private readonly childRunner: ChildRunner,
    private readonly admit: Admission,
  ) {}

  async read(address: string, isContinued: boolean, signal: AbortSignal): Promise<WebPage> {
    const kept = this.kept.get(address);
    if (isContinued && kept && kept.until > Date.now()) return kept;
    const page = await this.download(parseAddress(address), signal);
    this.kept.delete(address);
    this.kept.set(address, { ...page, until: Date.now() + KEPT_MS });
    for (const oldest of [...this.kept.keys()].slice(0, -PAGES_KEPT)) this.kept.delete(oldest);
    return page;
  }

  private async download(first: URL, signal: AbortSignal): Promise<WebPage> {
    const { maxBytes, timeoutMs } = this.settings;
    const { url, ok, status, type, body } = await this.network.download({
      url: first,
      headers: { accept: "text/html, text/markdown, text/plain, */*;q=0.5" },
      maxBytes,
      timeoutMs,
      signal,
      failure: "web_failed",
      admit: this.admit,
      checkType(given) {
        if (!mayBeText(given)) throw binary(given);
      },
    });
    const next = "Check the address, or use another page.";
    if (!ok) {
      const { STATUS_CODES } = await import("node:http");
      throw new TrestleError("web_failed", `${url.host} answered HTTP ${status} ${STATUS_CODES[status] ?? ""}.`, next);
    }
    const text = await textOf(body, type);
    if (isBinary(Buffer.from(text.slice(0, 8000)))) throw binary(type);
    const isHtml = type ? /html/i.test(type) : /^\s*<(?:!doctype html|html)\b/i.test(text);
    if (!isHtml) return { url: url.href, text };
    const failure = { code: "web_failed", what: "Turning the page into text", next } as const;
    const bounds = { timeoutMs: CONVERSION_MS, signal, failure };
    return { url: url.href, text: await this.childRunner.run("pageText", { html: text, url: url.href }, bounds) };
  }
}

/** People and models leave out "https://". */
function parseAddress(typed: string): URL {
  const text = typed.trim();
  const whole = /^[a-z][a-z\d+.-]*:(?!\d+(?:[/?#]|$))/i.test(text) ? text : `https://${text}`;
  if (URL.canParse(whole)) return new URL(whole);
  throw new TrestleError(
    "invalid_arguments",
    "url is not a web address.",
    "Give one such as https://example.com/page.",
  );
}

function binary(type: string): TrestleError {
  const cause = `That is a binary download${type && ` (${clip(type, 100)})`}, and web_fetch reads only text.`;
  return new TrestleError("unsupported_file", cause, "Look for an HTML or text version.");
}

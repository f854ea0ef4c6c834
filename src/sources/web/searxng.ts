import * as z from "zod";
import { jsonAs } from "../../base/checked-json.js";
import { askUser, TrestleError } from "../../base/errors.js";
import type { Settings } from "../../base/settings-schema.js";
import type { Network } from "../network.js";

const text = z.string().catch("");
const result = z.object({ url: text, title: text, content: text, publishedDate: text });
const answer = z.object({
  results: z.array(result),
  /** Each is an engine's name and its error. */
  unresponsive_engines: z.array(z.array(text)).catch([]),
});

/** The owner's SearXNG instance. It may be on a private network, so it is asked at its own origin and nowhere else. */
export class Searxng {
  constructor(
    private readonly settings: Settings["web"],
    private readonly network: Network,
  ) {}

  async search(query: string, signal: AbortSignal) {
    const { searxngUrl = "", maxBytes, timeoutMs } = this.settings;
    const url = new URL(searxngUrl.replace(/(?:\/search)?\/*$/, "/search"));
    // SearXNG answers a word that starts with !! by redirecting to another site.
    url.search = String(new URLSearchParams({ q: query.replace(/(?<=^|\s)!!\S*/g, '"$&"'), format: "json" }));
    const failed = (cause: string, next: string) =>
      new TrestleError("web_failed", `SearXNG at ${url.host} ${cause}.`, askUser(`${next}.`));

    const { ok, status, body } = await this.network.download({
      url,
      headers: { accept: "application/json" },
      maxBytes,
      timeoutMs,
      signal,
      failure: "web_failed",
      async admit({ origin }) {
        if (origin !== url.origin) throw failed(`redirects to ${origin}`, "check web.searxngUrl");
        return undefined;
      },
    });
    const turnOn = "add json to search.formats in its settings.yml";
    if (status === 403) throw failed("answered HTTP 403, as it does when its JSON format is turned off", turnOn);
    if (status === 429) throw failed("answered HTTP 429: its limiter refused the request", "let this machine pass it");
    if (!ok) throw failed(`answered HTTP ${status}`, "check it, and web.searxngUrl");
    const data = jsonAs(answer, body);
    if (!data) throw failed("did not answer with results in JSON", `check web.searxngUrl, and to ${turnOn}`);
    return {
      results: data.results.filter((each) => each.url),
      silent: data.unresponsive_engines.map(([engine, error]) => `${engine} (${error})`),
    };
  }
}

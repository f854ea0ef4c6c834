import { unescape as percentDecoded } from "node:querystring";
import { TrestleError } from "../base/errors.js";
import type { HttpSource } from "../base/source-settings.js";
import { clip } from "../base/wording.js";
import type { Credentials } from "./credentials.js";
import { MAX_DOCUMENT_BYTES } from "./files.js";
import type { Answer, Network } from "./network.js";

/** GET requests under the base URL of an HTTP source. */
export class Api {
  constructor(
    private readonly network: Network,
    private readonly credentials: Credentials,
  ) {}

  /** Also gives the token that was sent, which some APIs repeat in their answers. */
  async get(source: HttpSource, url: URL, signal: AbortSignal): Promise<Answer & { token?: string }> {
    const ask = async () => {
      const token = await this.credentials.token(source, signal);
      const answer = await this.network.download({
        url,
        headers: { accept: "application/json, */*;q=0.5", ...(token && { authorization: `Bearer ${token}` }) },
        maxBytes: MAX_DOCUMENT_BYTES,
        timeoutMs: source.timeout_ms,
        signal,
        failure: "source_failed",
        admit: async (next) => void underBase(source.url, next, "The redirect"),
      });
      return { ...answer, token };
    };
    const answer = await ask();
    return answer.status === 401 && this.credentials.forget(source) ? ask() : answer;
  }
}

/** The address that `path` names. A leading slash stands for the base, as in an API's own manual. */
export function addressUnder(base: string, path: string, params: Record<string, unknown>): URL {
  const folder = base.replace(/\/*$/, "/");
  const relative = path.replace(/^\/(?!\/)/, "");
  const isWhole = /^(?:[a-z][\w+.-]*:)?\/\//i.test(relative);
  const text = isWhole ? relative : /^(?:\?|$)/.test(path) ? `${base}${path}` : `./${relative}`;
  if (!URL.canParse(text, folder))
    throw new TrestleError("invalid_arguments", "The query is no path.", `Give one under ${base}.`);
  const url = new URL(text, folder);
  for (const [name, value] of Object.entries(params))
    for (const each of [value ?? []].flat()) url.searchParams.append(name, String(each));
  return underBase(base, url, "The path");
}

function underBase(base: string, url: URL, what: string): URL {
  const { origin, pathname } = new URL(base);
  // Servers differ in whether they decode a path, once or twice, before they resolve its dots.
  const climbs = /(?:^|[/\\])\.\.(?:$|[/\\;])/.test(percentDecoded(percentDecoded(url.pathname)));
  const isUnder = url.origin === origin && `${url.pathname}/`.startsWith(pathname.replace(/\/*$/, "/"));
  if (isUnder && !climbs && !url.username && !url.password) return url;
  const cause = `${what} leads outside the source, to ${clip(`${url.protocol}//${url.host}${url.pathname}`, 200)}.`;
  throw new TrestleError("refused", cause, `Use a path under ${base}.`);
}

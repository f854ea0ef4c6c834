import type { LookupAddress } from "node:dns";
import type { LookupFunction } from "node:net";
import type { Dispatcher, Response } from "undici";
import { unlessAborted } from "../base/abort.js";
import { isListed } from "../base/addresses.js";
import { isLoopback } from "../base/connect-settings.js";
import { type ErrorCode, systemCode, TrestleError } from "../base/errors.js";
import { VERSION } from "../base/installation.js";
import type { Settings } from "../base/settings-schema.js";
import { clip, duration, size } from "../base/wording.js";

const MOST_REDIRECTS = 10;

/** Throws unless `url`, the first or that of a redirect, may be asked. It may name the only addresses to connect to. */
export type Admission = (url: URL, isProxied: boolean) => Promise<LookupAddress[] | undefined>;

interface Download {
  url: URL;
  headers?: Record<string, string>;
  /** Makes it a POST, which follows no redirect. */
  form?: URLSearchParams;
  /** After decompression. */
  maxBytes: number;
  timeoutMs: number;
  signal?: AbortSignal;
  failure: ErrorCode;
  admit?: Admission;
  /** Throws if a successful answer of this type is not worth downloading. */
  checkType?(type: string): void;
}

export interface Answer {
  /** After any redirects. */
  url: URL;
  status: number;
  ok: boolean;
  /** The Content-Type header. */
  type: string;
  body: Buffer;
}

/** Bounded requests, through the owner's proxy if there is one. Nothing is kept between two: no cookie, no connection. */
export class Network {
  constructor(private readonly proxy: Settings["proxy"]) {}

  async download(request: Download): Promise<Answer> {
    const { timeoutMs, failure } = request;
    // Node 20 may collect an AbortSignal.timeout that only AbortSignal.any refers to, and it then never fires.
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), timeoutMs);
    const signal = AbortSignal.any([deadline.signal, request.signal ?? deadline.signal]);
    let { url } = request;
    try {
      for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
        const outcome = await this.ask(url, request, signal);
        if (!(outcome instanceof URL)) return outcome;
        url = outcome;
      }
      const cause = `${request.url.host} redirects in a loop, or more than ${MOST_REDIRECTS} times.`;
      throw new TrestleError(failure, cause, "It may need cookies or a login. Use another address.");
    } catch (error) {
      if (error instanceof TrestleError) throw error;
      const route = this.isProxied(url) ? " through the proxy (proxy.noProxy names the hosts to reach directly)" : "";
      const cause = deadline.signal.aborted ? `the time limit of ${duration(timeoutMs)} passed` : causeOf(error);
      const next = "Check the address, or try again later.";
      throw new TrestleError(failure, `The request to ${url.host}${route} failed: ${cause}.`, next);
    } finally {
      clearTimeout(timer);
    }
  }

  /** The answer, or where it redirects to. */
  private async ask(url: URL, request: Download, signal: AbortSignal): Promise<Answer | URL> {
    const { form, admit } = request;
    const isProxied = this.isProxied(url);
    // A name lookup takes no signal.
    const addresses = admit && (await unlessAborted(admit(url, isProxied), signal));
    const { Agent, ProxyAgent, fetch } = await import("./undici.js");
    const dispatcher: Dispatcher = isProxied
      ? new ProxyAgent({ uri: this.proxy.url, proxyTunnel: false })
      : new Agent({ connect: addresses && { lookup: answerWith(addresses) } });
    try {
      const headers = { "user-agent": `Mozilla/5.0 (compatible; Trestle/${VERSION})`, ...request.headers };
      const method = form ? "POST" : "GET";
      const response = await fetch(url, { method, headers, body: form, redirect: "manual", dispatcher, signal });
      const { status, ok } = response;
      const location = response.headers.get("location");
      // Headers are read as Latin-1, while servers write a Location in UTF-8.
      if (location && !form && [301, 302, 303, 307, 308].includes(status))
        return new URL(Buffer.from(location, "latin1").toString(), url);
      const type = response.headers.get("content-type") ?? "";
      if (ok) request.checkType?.(type);
      return { url, status, ok, type, body: await bodyOf(response, request.maxBytes) };
    } finally {
      await dispatcher.destroy();
    }
  }

  /** A proxy would take loopback for its own. */
  private isProxied(url: URL): boolean {
    return this.proxy.url !== "" && !isLoopback(url) && !isListed(url, this.proxy.noProxy);
  }
}

function answerWith(addresses: LookupAddress[]): LookupFunction {
  const [first = { address: "", family: 0 }] = addresses;
  return (_host, { all }, answer) =>
    process.nextTick(() => answer(null, all ? addresses : first.address, first.family));
}

async function bodyOf({ body }: Response, maxBytes: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > maxBytes)
      throw new TrestleError(
        "over_limit",
        `The answer is larger than the limit of ${size(maxBytes)}.`,
        "Ask for less.",
      );
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** fetch says only "fetch failed", and keeps the reason in `cause`. */
export function causeOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if (error.cause) return causeOf(error.cause);
  if (systemCode(error) === "ENOTFOUND") return "no such host is known";
  return clip(error.message.trim() || (systemCode(error) ?? error.name), 300).replace(/\.$/, "");
}

import * as z from "zod";
import { hint } from "../base/body.js";
import { jsonAs } from "../base/checked-json.js";
import { TrestleError } from "../base/errors.js";
import type { HttpSource } from "../base/source-settings.js";
import { readSmallText } from "../base/text.js";
import type { Network } from "./network.js";

/** A token this near its end is not sent. */
const MARGIN_MS = 30_000;

const grant = z.object({ access_token: z.string(), expires_in: z.coerce.number().catch(300) });
const refusal = z.object({ error: z.string().regex(/^\w{1,40}$/) });

/** The bearer tokens of HTTP sources. A file is read for each request, so another program may renew its token. */
export class Credentials {
  private readonly granted = new Map<string, { token: string; until: number }>();

  constructor(
    private readonly network: Network,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  async token({ id, auth, timeout_ms }: HttpSource, signal: AbortSignal): Promise<string | undefined> {
    if (!auth) return undefined;
    if (!auth.token_url) return fitForHeader(id, this.secret(id, auth.token_env, auth.token_file));
    const kept = this.granted.get(id);
    if (kept && kept.until > Date.now()) return kept.token;

    const client = [auth.client_id ?? "", this.secret(id, auth.client_secret_env, auth.client_secret_file)];
    const { status, body } = await this.network.download({
      url: new URL(auth.token_url),
      headers: { accept: "application/json", authorization: `Basic ${btoa(client.map(encodeURIComponent).join(":"))}` },
      form: new URLSearchParams({ grant_type: "client_credentials", ...(auth.scope && { scope: auth.scope }) }),
      maxBytes: 2 ** 20,
      timeoutMs: timeout_ms,
      signal,
      failure: "source_failed",
    });
    const data = jsonAs(grant, body);
    if (!data) {
      const reason = jsonAs(refusal, body)?.error ?? "no token";
      throw unusable(id, `was not granted: ${auth.token_url} answered ${status}, ${reason}`);
    }
    const token = fitForHeader(id, data.access_token);
    this.granted.set(id, { token, until: Date.now() + data.expires_in * 1000 - MARGIN_MS });
    return token;
  }

  /** Returns whether asking again could give another token. */
  forget({ id }: HttpSource): boolean {
    return this.granted.delete(id);
  }

  private secret(id: string, variable: string | undefined, file: string | undefined): string {
    const secret = (variable ? this.env[variable] : readSmallText(file ?? ""))?.trim();
    if (secret) return secret;
    throw unusable(
      id,
      `is missing: ${variable ? `the variable ${variable} is not set` : `${file} is empty or unreadable`}`,
    );
  }
}

/** fetch would refuse any other token with an error that quotes it. */
function fitForHeader(id: string, given: string): string {
  const token = given.replace(/^Bearer +/i, "");
  if (/^[!-~]+$/.test(token)) return token;
  throw unusable(id, "has spaces, several lines or characters beyond ASCII, so it is no token");
}

function unusable(id: string, problem: string): TrestleError {
  return new TrestleError("source_failed", `The credential of ${id} ${problem}.`, hint`Tell the user.`);
}

import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, EnvHttpProxyAgent, request } from "undici";
import { fromCompletion, toCompletionRequest } from "./chat-completions.mjs";

const RETRY_SECONDS = [2, 10, 30];
const NO_SUCH_ROUTE = [404, 405, 501];
/** These are about one request, such as one that is too long. Any other failure would spoil every later attempt too. */
const BAD_REQUEST = [400, 413, 422];

class EndpointError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
    this.endsEvaluation = !BAD_REQUEST.includes(status);
  }
}

/** An OpenAI-compatible service. Only this object has the key. */
export class Endpoint {
  #key;
  #url;
  #hasResponses = true;
  #dispatcher;

  constructor(url, key) {
    this.#url = new URL(url);
    this.#key = key;
    const hasProxy = this.#url.protocol === "https:" && (process.env.HTTPS_PROXY || process.env.https_proxy);
    // A model on the user's own machine can think for longer than the default five minutes.
    this.#dispatcher = new (hasProxy ? EnvHttpProxyAgent : Agent)({ headersTimeout: 0, bodyTimeout: 0 });
  }

  /** Answers a request in the Responses format with `{ output, usage }`, through Chat Completions if need be. */
  async respond(body, signal) {
    if (this.#hasResponses) {
      try {
        return fromEvents(await this.#post("responses", { ...body, stream: true }, signal));
      } catch (error) {
        if (!NO_SUCH_ROUTE.includes(error.status)) throw error;
        this.#hasResponses = false;
      }
    }
    return fromCompletion(JSON.parse(await this.#post("chat/completions", toCompletionRequest(body), signal)), body);
  }

  async #post(route, body, signal, waits = RETRY_SECONDS) {
    const url = new URL(this.#url);
    url.pathname = `${url.pathname.replace(/\/$/, "")}/${route}`;
    const place = url.origin + url.pathname;
    const headers = { "content-type": "application/json", ...(this.#key && { authorization: `Bearer ${this.#key}` }) };
    const options = { method: "POST", headers, body: JSON.stringify(body), signal, dispatcher: this.#dispatcher };
    const [status, answer] = await request(url, options)
      .then(async (reply) => [reply.statusCode, await text(reply.body)])
      .catch((error) => {
        signal.throwIfAborted();
        throw new EndpointError(`${place} did not answer: ${error.message || error.code}`);
      });
    // Some services quote the key that they refuse.
    const clean = this.#key?.length >= 8 ? answer.replaceAll(this.#key, "[key]") : answer;
    if (status === 200) return clean;
    const mayPass = status === 429 || (status >= 500 && !NO_SUCH_ROUTE.includes(status));
    if (!mayPass || waits.length === 0)
      throw new EndpointError(`${place} answered ${status}: ${clean.slice(0, 300)}`, status);
    await sleep(waits[0] * 1000, undefined, { signal });
    return this.#post(route, body, signal, waits.slice(1));
  }
}

function fromEvents(stream) {
  const events = stream.split("\n").flatMap((line) => (/^data: ?\{/.test(line) ? JSON.parse(line.slice(5)) : []));
  const completed = events.find(({ type }) => type === "response.completed");
  if (!completed) throw new Error(`The model's answer did not complete: ${stream.slice(-300)}`);
  const output = events.filter(({ type }) => type === "response.output_item.done").map(({ item }) => item);
  return { output, usage: completed.response.usage };
}

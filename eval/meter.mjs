import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** One model's way to the endpoint during one attempt. It counts what is spent, and ends the attempt at the limit. */
export class Meter {
  /** The tokens become NaN, for unknown, if the endpoint does not report them. `cached` is a part of `input`. */
  spent = { requests: 0, calls: 0, input: 0, cached: 0, output: 0 };

  constructor(endpoint, maxRequests, attempt) {
    Object.assign(this, { endpoint, maxRequests, attempt });
  }

  async respond(body) {
    const { spent, attempt } = this;
    try {
      if (spent.requests >= this.maxRequests) throw new Error(`Stopped after ${spent.requests} model requests.`);
      spent.requests++;
      const { output, usage } = await this.endpoint.respond(body, attempt.signal);
      spent.calls += output.filter(({ type }) => type.endsWith("_call")).length;
      spent.input += usage?.input_tokens ?? Number.NaN;
      spent.cached += usage?.input_tokens_details?.cached_tokens ?? 0;
      spent.output += usage?.output_tokens ?? Number.NaN;
      return { output, usage };
    } catch (error) {
      // A first request is refused for the model's name or the like, and so would every other be.
      if (spent.requests === 1 && error.status) error.endsEvaluation = true;
      attempt.abort(error);
      throw error;
    }
  }

  /** Serves Codex on loopback, so that it needs no key. The path is secret, since a request spends the user's money. */
  async listen() {
    const path = `/${randomUUID()}`;
    const server = createServer(async (incoming, response) => {
      if (incoming.url !== `${path}/v1/responses`) return response.writeHead(404).end();
      try {
        const { output, usage } = await this.respond(await json(incoming));
        const id = `resp_${this.spent.requests}`;
        const events = [
          { type: "response.created", response: { id } },
          ...output.map((item) => ({ type: "response.output_item.done", item })),
          { type: "response.completed", response: { id, usage } },
        ];
        response.writeHead(200, { "content-type": "text/event-stream" });
        response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
      } catch {
        response.writeHead(400).end();
      }
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    return {
      url: `http://127.0.0.1:${server.address().port}${path}`,
      close: () => new Promise((closed) => server.close(closed).closeAllConnections()),
    };
  }
}

import type { IncomingMessage } from "node:http";
import { HTTPException } from "hono/http-exception";

const MAX_BODY_BYTES = 16_384;

/** Hono's bodyLimit fails on a body in chunks, as tunnels send it, unless Node's own Request is replaced. */
export async function smallBody(request: IncomingMessage): Promise<string> {
  let body = "";
  for await (const part of request.setEncoding("utf8").iterator({ destroyOnReturn: false })) {
    body += part;
    if (body.length > MAX_BODY_BYTES) throw new HTTPException(413, { message: "The body is too large." });
  }
  return body;
}

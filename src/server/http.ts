import { timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import {
  createMcpHandler,
  hostHeaderValidationResponse,
  isLegacyRequest,
  localhostAllowedHostnames,
  localhostAllowedOrigins,
  originValidationResponse,
  type Server,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { Hono } from "hono";
import { systemCode, TrestleError } from "../base/errors.js";
import { digest } from "../base/ids.js";
import type { Services } from "../tools/services.js";
import { serverFactory } from "./mcp.js";
import type { Profile } from "./profiles.js";

/** The most that OpenAI's tunnel carries, and what the stdio transport takes. */
const maxRequestBodySize = 10 * 2 ** 20;

export interface Listener {
  url: string;
  close(): Promise<void>;
}

/** Serves MCP on the loopback address, to callers that have the local token. */
export async function listen(services: Services, profile: Profile): Promise<Listener> {
  const server = createServer(getRequestListener(routes(services, profile).fetch, { overrideGlobalObjects: false }));
  const { port } = services.settings;
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
  } catch (error) {
    if (systemCode(error) !== "EADDRINUSE") throw error;
    const cause = `Port ${port} is in use, perhaps by another Trestle.`;
    throw new TrestleError("port_in_use", cause, "Stop that program, or choose another port with --port.");
  }
  const address = server.address();
  return {
    url: `http://127.0.0.1:${typeof address === "object" ? address?.port : port}/mcp`,
    close: () => new Promise((closed) => server.close(() => closed()).closeAllConnections()),
  };
}

function routes(services: Services, profile: Profile): Hono {
  const { home, log } = services;
  const token = Buffer.from(digest(home.key("token")));
  const isToken = (given?: string) => given !== undefined && timingSafeEqual(Buffer.from(digest(given.trim())), token);
  const newServer = serverFactory(services, profile, "http");
  const onerror = (error: Error) => log.write("an HTTP request failed", error.message);
  const modern = createMcpHandler(newServer, { legacy: "reject", maxRequestBodySize, onerror });

  return new Hono()
    .use(async ({ req }, next) => {
      const refusal =
        hostHeaderValidationResponse(req.raw, localhostAllowedHostnames()) ??
        originValidationResponse(req.raw, localhostAllowedOrigins());
      return refusal ?? next();
    })
    .get("/healthz", (context) => context.text("ok"))
    .all("/mcp", async ({ req }) => {
      // A tunnel may forward its caller's Authorization beside the token that it adds, so either header will do.
      const given = [/^Bearer +(.*)/i.exec(req.header("authorization") ?? "")?.[1], req.header("x-trestle-token")];
      if (!given.some(isToken)) {
        const cause = given.some(Boolean) ? "The token is wrong." : "The request has no token.";
        const next = 'Send "Authorization: Bearer TOKEN" with the token that `trestle token` prints.';
        return refuse(401, `${cause} ${next}`, { "www-authenticate": 'Bearer realm="trestle"' });
      }
      if (req.method !== "POST")
        return refuse(405, "This server keeps no session and no stream. Use POST.", { allow: "POST" });
      const isLegacy = await isLegacyRequest(req.raw, undefined, { maxRequestBodySize });
      return isLegacy ? serveLegacy(newServer(), req.raw) : modern.fetch(req.raw);
    })
    .onError((error) => {
      onerror(error);
      return refuse(500, "The request failed; Trestle's log has the cause.");
    });
}

/** The SDK's own handler answers clients of 2025 with an event stream, which some tunnels cannot carry. */
async function serveLegacy(server: Server, request: Request): Promise<Response> {
  const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true, maxRequestBodySize });
  await server.connect(transport);
  // It would refuse a client that accepts only JSON, although JSON is all that it sends.
  const headers = new Headers(request.headers);
  headers.set("accept", "application/json, text/event-stream");
  const accepting = new Request(request.url, { method: "POST", headers, body: request.body, duplex: "half" });
  const dropped = once(request.signal, "abort").then(() => new Response(null, { status: 499 }));
  try {
    return await Promise.race([transport.handleRequest(accepting), dropped]);
  } finally {
    await server.close();
  }
}

function refuse(status: number, message: string, headers?: Record<string, string>): Response {
  return Response.json({ jsonrpc: "2.0", id: null, error: { code: -32000, message } }, { status, headers });
}

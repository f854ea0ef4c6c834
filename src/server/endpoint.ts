import { once } from "node:events";
import {
  createMcpHandler,
  isLegacyRequest,
  type Server,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import type { Services } from "../tools/services.js";
import { CARD_SESSION, cardRole, showsCards } from "./card.js";
import { type Admitted, MAX_REQUEST_BYTES as maxRequestBodySize, serverFactory } from "./mcp.js";
import type { Profile } from "./profiles.js";
import { TransportStatus } from "./transport-status.js";

/** Trestle's own checks send this as their user agent, and are not noted as arrivals. */
export const PROBE_AGENT = "trestle-doctor";

/** MCP over HTTP at one channel, with no state and one JSON body for each reply. The channel decides who gets in. */
export class Endpoint {
  private readonly transports: TransportStatus;
  private readonly factories = new Map<Profile, (admitted?: Admitted) => Server>();

  constructor(
    private readonly services: Services,
    private readonly channel: "http" | "gateway",
  ) {
    this.transports = new TransportStatus(services.store, services.settings);
  }

  async serve(request: Request, profile: Profile, admitted?: Admitted): Promise<Response> {
    if (request.method !== "POST") {
      return refusal(405, "This server keeps no session and no stream. Use POST.", { allow: "POST" });
    }
    this.note(request, "a request that was let in");
    const factory = this.factories.get(profile) ?? serverFactory(this.services, profile, this.channel);
    this.factories.set(profile, factory);
    if (await isLegacyRequest(request, undefined, { maxRequestBodySize })) {
      const server = factory(admitted);
      const response = await serveLegacy(server, request);
      if (cardRole(this.services.settings, profile, this.channel) && showsCards(server.getClientCapabilities()))
        response.headers.set("mcp-session-id", CARD_SESSION);
      return response;
    }
    const onerror = (error: Error) => this.services.log.write("an HTTP request failed", error.message);
    return createMcpHandler(() => factory(admitted), { legacy: "reject", maxRequestBodySize, onerror }).fetch(request);
  }

  refuse(request: Request, status: 401 | 403, cause: string, next: string, headers?: Record<string, string>): Response {
    this.note(request, `refused with ${status}: ${cause}`);
    return refusal(status, `${cause} ${next}`, headers);
  }

  readonly failed = (error: Error): Response => {
    this.services.log.write("an HTTP request failed", error);
    return refusal(500, "The request failed; Trestle's log has the cause.");
  };

  private note(request: Request, what: string): void {
    try {
      if (request.headers.get("user-agent") !== PROBE_AGENT) this.transports.arrived(this.channel, what);
    } catch (error) {
      // The call itself will tell its caller what is wrong with the store.
      this.services.log.write("an arrival could not be noted", error);
    }
  }
}

export function bearerToken(request: Request): string | undefined {
  return /^Bearer +(\S+)/i.exec(request.headers.get("authorization") ?? "")?.[1];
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

function refusal(status: number, message: string, headers?: Record<string, string>): Response {
  return Response.json({ jsonrpc: "2.0", id: null, error: { code: -32000, message } }, { status, headers });
}

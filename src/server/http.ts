import { once } from "node:events";
import { createServer } from "node:http";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import {
  hostHeaderValidationResponse,
  localhostAllowedHostnames,
  localhostAllowedOrigins,
  originValidationResponse,
} from "@modelcontextprotocol/server";
import { Hono } from "hono";
import { systemCode, TrestleError } from "../base/errors.js";
import { isSameSecret } from "../base/ids.js";
import type { Services } from "../tools/services.js";
import { bearerToken, Endpoint } from "./endpoint.js";
import { PROFILE_BY_NAME, type Profile } from "./profiles.js";

/** Longer than tunnels keep an idle connection, or they would now and then send a call down one that is closing. */
const KEEP_ALIVE_MS = 150_000;

const OPENAI_CLIENT = { name: "ChatGPT, through OpenAI's tunnel" };

export type Routes = Hono<{ Bindings: HttpBindings }>;

export interface Listener {
  port: number;
  origin: string;
  close(): Promise<void>;
}

/** Listens on the loopback address. `howToChange` names the flag or setting that chose `port`. */
export async function listen(routes: Routes, port: number, howToChange: string): Promise<Listener> {
  const handler = getRequestListener(routes.fetch, { overrideGlobalObjects: false });
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, handler);
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
  } catch (error) {
    if (systemCode(error) !== "EADDRINUSE") throw error;
    const cause = `Port ${port} is in use, perhaps by another Trestle.`;
    throw new TrestleError("port_in_use", cause, `Stop that program, or choose another port with ${howToChange}.`);
  }
  const address = server.address();
  const bound = typeof address === "object" && address ? address.port : port;
  return {
    port: bound,
    origin: `http://127.0.0.1:${bound}`,
    close: () => new Promise((closed) => server.close(() => closed()).closeAllConnections()),
  };
}

/** Routes that refuse a Host or an Origin other than this machine, as a page sends after DNS rebinding. */
export function loopbackRoutes(): Routes {
  const routes: Routes = new Hono();
  return routes.use(async ({ req }, next) => {
    const refusal =
      hostHeaderValidationResponse(req.raw, localhostAllowedHostnames()) ??
      originValidationResponse(req.raw, localhostAllowedOrigins());
    return refusal ?? next();
  });
}

/** MCP for callers on this machine that have the local token. */
export function localRoutes(services: Services): Routes {
  const token = services.home.key("token");
  const endpoint = new Endpoint(services, "http");
  const hasOpenaiTunnel = services.settings.tunnels.some(({ kind }) => kind === "openai");

  const serve = (request: Request, profile: Profile) => {
    // A tunnel may forward its caller's Authorization beside the token that it adds, so either header will do.
    const given = [bearerToken(request), request.headers.get("x-trestle-token")].filter((each) => each != null);
    const client = hasOpenaiTunnel && request.headers.has("x-trestle-token") ? OPENAI_CLIENT : undefined;
    if (given.some((each) => isSameSecret(each.trim(), token))) return endpoint.serve(request, profile, { client });
    const cause = given.length > 0 ? "The token is wrong." : "The request has no token.";
    const next = 'Send "Authorization: Bearer TOKEN" with the token that `trestle token` prints.';
    return endpoint.refuse(request, 401, cause, next, { "www-authenticate": 'Bearer realm="trestle"' });
  };

  return loopbackRoutes()
    .get("/healthz", (context) => context.text("ok"))
    .all("/mcp", ({ req }) => serve(req.raw, PROFILE_BY_NAME[services.settings.profile]))
    .all("/mcp/review", ({ req }) => serve(req.raw, PROFILE_BY_NAME.review))
    .onError(endpoint.failed);
}

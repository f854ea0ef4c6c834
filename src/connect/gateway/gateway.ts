import { createHmac } from "node:crypto";
import type { HttpBindings } from "@hono/node-server";
import { type Context, Hono } from "hono";
import { isLoopback } from "../../base/connect-settings.js";
import type { Home } from "../../base/home.js";
import { bearerToken, Endpoint } from "../../server/endpoint.js";
import type { Routes } from "../../server/http.js";
import { PROFILE_BY_NAME } from "../../server/profiles.js";
import type { Services } from "../../tools/services.js";
import { Phones } from "../phone/phones.js";
import { Grants } from "./grants.js";
import { SCOPES } from "./pairing.js";

const METADATA = "/.well-known/oauth-protected-resource";
/** Hosts call from their servers, and may name themselves as the origin. */
const HOST_ORIGINS = ["https://chatgpt.com", "https://claude.ai"];

/** What `/healthz?challenge=` answers. It shows that a public address leads to this home's gateway, and to no other. */
export function healthProof(home: Home, challenge: string): string {
  return createHmac("sha256", home.key("oauth")).update(`health:${challenge}`).digest("hex");
}

/** The only routes that the internet may reach. `origins` gives the public addresses known at the moment. */
export function gatewayRoutes(services: Services, origins: () => string[]): Routes {
  const { settings, store, home, roots } = services;
  const endpoint = new Endpoint(services, "gateway");
  const grants = new Grants(store);
  const phones = new Phones(store);
  const authorityAt = onFirstUse(async (origin) => (await import("./authority.js")).authorityRoutes(origin, services));
  const phoneAt = onFirstUse(async (origin) => (await import("../phone/routes.js")).phoneRoutes(origin, services));

  function serveMcp(request: Request, origin: string, path: string) {
    const token = bearerToken(request);
    const grant = token ? grants.admit(token, [`${origin}/mcp`, origin + path]) : undefined;
    if (!grant) {
      const challenge = `Bearer ${token ? 'error="invalid_token", ' : ""}resource_metadata="${origin}${METADATA}${path}"`;
      const cause = token
        ? "The token is unknown, has expired or is for another address."
        : "The request has no token.";
      return endpoint.refuse(request, 401, cause, "Sign in with OAuth.", { "www-authenticate": challenge });
    }
    const profile = PROFILE_BY_NAME[grant.scope === "write" && path === "/mcp" ? settings.gateway.profile : "review"];
    const granted = grant.roots ? roots.narrowedTo(grant.roots) : roots;
    const client = { name: `${grant.client}, signed in at the gateway`, label: grant.client, grantId: grant.id };
    if (granted.folders.length > 0) return endpoint.serve(request, profile, { roots: granted, client });
    return endpoint.refuse(request, 403, "None of this grant's folders is a root any more.", "Sign in again.");
  }

  async function serveAuthority({ req, env }: Context<{ Bindings: HttpBindings }>, origin: string) {
    const { host, protocol } = new URL(origin);
    Object.assign(env.incoming.headers, { "x-forwarded-host": host, "x-forwarded-proto": protocol.slice(0, -1) });
    return (await authorityAt(origin)).fetch(req.raw, env);
  }

  const routes: Routes = new Hono();
  return routes
    .all("*", async (context) => {
      const { raw: request, path } = context.req;
      const origin = publicOrigin(request, origins());
      if (!origin) return endpoint.refuse(request, 403, "The Host is not one of Trestle's public addresses.", "");
      const from = request.headers.get("origin");
      if (from && ![origin, ...HOST_ORIGINS].includes(from)) {
        return endpoint.refuse(request, 403, "The request comes from a page of another site.", "");
      }
      if (path === "/mcp" || path === "/mcp/review") return serveMcp(request, origin, path);
      if (path.split("/")[1] === "phone" && phones.isServed(origin))
        return (await phoneAt(origin)).fetch(request, context.env);
      const challenge = context.req.query("challenge");
      if (path === "/healthz") return context.text(challenge ? healthProof(home, challenge) : "ok");
      if (![METADATA, `${METADATA}/mcp`, `${METADATA}/mcp/review`].includes(path))
        return serveAuthority(context, origin);
      const isReview = path.endsWith("/review");
      return context.json({
        resource: `${origin}/mcp${isReview ? "/review" : ""}`,
        resource_name: "Trestle",
        authorization_servers: [origin],
        scopes_supported: isReview ? ["read"] : SCOPES,
        bearer_methods_supported: ["header"],
      });
    })
    .onError(endpoint.failed);
}

/** These routes need large libraries, and each public address has its own. */
function onFirstUse(load: (origin: string) => Promise<Routes>): typeof load {
  const loaded = new Map<string, Promise<Routes>>();
  return (origin) => {
    const routes = loaded.get(origin) ?? load(origin);
    loaded.set(origin, routes);
    return routes;
  };
}

/**
 * The public address that a request was sent to. Headers only choose among the known ones. A proxy that puts its
 * loopback target in `Host` and forwards no name is taken to serve the first.
 */
function publicOrigin({ headers }: Request, origins: string[]): string | undefined {
  const [host, forwarded] = [headers.get("host") ?? "", headers.get("x-forwarded-host")];
  const known = (name: string) =>
    origins.find((origin) => URL.parse(`${new URL(origin).protocol}//${name}`)?.href === `${origin}/`);
  const isLocal = isLoopback(URL.parse(`http://${host}`));
  if (forwarded === null) return known(host) ?? (isLocal ? origins[0] : undefined);
  return isLocal || known(host) === known(forwarded) ? known(forwarded) : undefined;
}

import { generateKeyPairSync } from "node:crypto";
import type { AdapterFactory } from "oidc-provider";
import * as errors from "oidc-provider/lib/helpers/errors.js";
import { Provider } from "oidc-provider/lib/provider.js";
import type { Network } from "../../sources/network.js";
import { publicOnly } from "../../sources/web/addresses.js";
import { AUTH_METHODS } from "./clients.js";
import { PAGE_HEADERS, problemPage } from "./pages.js";
import { SCOPES } from "./pairing.js";

const MINUTE = 60;
const DAY = 86_400;

/** The OAuth 2.1 server for one public address. Its one account is the owner. */
export function createProvider(origin: string, adapter: AdapterFactory, cookieKey: string, network: Network): Provider {
  const provider = new Provider(origin, {
    adapter,
    cookies: { keys: [cookieKey] },
    // It insists on a key for ID tokens, although none is ever issued.
    jwks: { keys: [generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ format: "jwk" })] },
    clientDefaults: {
      id_token_signed_response_alg: "ES256",
      token_endpoint_auth_method: "none",
      // Only a native client may come back on another loopback port than it registered, as desktop hosts do.
      application_type: "native",
    },
    clientAuthMethods: AUTH_METHODS,
    responseTypes: ["code"],
    scopes: [...SCOPES, "offline_access"],
    routes: { authorization: "/authorize", revocation: "/revoke" },
    discovery: { registration_endpoint: `${origin}/register` },
    pkce: { required: () => true },
    ttl: {
      Interaction: 10 * MINUTE,
      Session: 10 * MINUTE,
      AuthorizationCode: 5 * MINUTE,
      AccessToken: 60 * MINUTE,
      RefreshToken: 30 * DAY,
      // A grant ends with its last token.
      Grant: 36_500 * DAY,
    },
    // By default a refresh token needs prompt=consent, which MCP clients do not send.
    issueRefreshToken: (_context, client) => client.grantTypeAllowed("refresh_token"),
    rotateRefreshToken: true,
    expiresWithSession: () => false,
    // A browser that has signed in before gets no credit for it: every grant takes a new pairing code.
    loadExistingGrant: ({ oidc }) => {
      const id = oidc.result?.consent?.grantId;
      return id ? oidc.provider.Grant.find(id) : undefined;
    },
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    interactions: { url: (_context, { uid }) => `/consent/${uid}` },
    clientBasedCORS: () => false,
    // Its own fetch knows no proxy, sends no user agent and gives up after 2.5 s.
    fetch: (url) => fetchDocument(new URL(String(url)), network),
    fetchResponseBodyLimits: { "client_id metadata document": 16_384, jwks_uri: 65_536, sector_identifier_uri: 16_384 },
    async renderError(context, { error, error_description }) {
      context.set(PAGE_HEADERS);
      context.type = "html";
      context.body = String(await problemPage(error_description ?? error));
    },
    features: {
      clientIdMetadataDocument: { enabled: true, ack: "draft-03" },
      revocation: { enabled: true, allowedPolicy: (_context, client, token) => token.clientId === client.clientId },
      resourceIndicators: {
        defaultResource: (_context, _client, oneOf) => oneOf?.[0] ?? `${origin}/mcp`,
        useGrantedResource: () => true,
        getResourceServerInfo(_context, resource) {
          const path = resource.startsWith(origin) ? resource.slice(origin.length).replace(/\/$/, "") : undefined;
          if (path === "/mcp/review") return { audience: origin + path, scope: "read" };
          if (path === "/mcp" || path === "") return { audience: `${origin}/mcp`, scope: SCOPES.join(" ") };
          throw new errors.InvalidTarget(`the resource must be ${origin}/mcp or ${origin}/mcp/review`);
        },
      },
      devInteractions: { enabled: false },
      dPoP: { enabled: false },
      pushedAuthorizationRequests: { enabled: false },
      rpInitiatedLogout: { enabled: false },
      userinfo: { enabled: false },
    },
  });
  // The gateway sets the forwarded headers itself, from the address that it has recognised.
  provider.proxy = true;
  provider.use(async (context, next) => {
    if (context.path === "/authorize") context.query = { ...context.query, scope: ownScopes(context.query.scope) };
    await next();
    // A client that is told invalid_client drops its tokens, and its owner has to sign in again.
    if (context.oidc?.route === "token" && /document fetch failed/.test(Object(context.body).error_description)) {
      context.status = 503;
      Object.assign(Object(context.body), { error: "temporarily_unavailable" });
    }
    // ChatGPT asks for every OpenID scope that is advertised.
    if (context.oidc?.route === "discovery")
      Object.assign(Object(context.body), { scopes_supported: [...SCOPES, "offline_access"] });
  });
  return provider;
}

/** A client's metadata document or its keys. A stranger names the address, so it must be public, with no redirect. */
async function fetchDocument(url: URL, network: Network): Promise<Response> {
  const { status, body } = await network.download({
    url,
    headers: { accept: "application/json" },
    maxBytes: 65_536,
    timeoutMs: 10_000,
    failure: "refused",
    admit: (next, isProxied) => (next === url ? publicOnly()(url, isProxied) : Promise.reject(new Error("a redirect"))),
  });
  return new Response(body, { status });
}

/** A client that names none of Trestle's scopes asks for all; the pairing code decides what it gets. */
function ownScopes(asked: string | string[] = ""): string {
  const words = String(asked).split(" ");
  return words.includes("read") && !words.includes("write") ? "read" : SCOPES.join(" ");
}

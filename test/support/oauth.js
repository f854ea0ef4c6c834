import { createHash, randomBytes } from "node:crypto";

export const REDIRECT = "https://chat.example/callback";

/** The state of the MCP SDK's own OAuth client. `authorizeUrl` is where it last sent its user. */
export function sdkAuthProvider(redirectUrl) {
  const kept = {};
  const provider = {
    redirectUrl,
    clientMetadata: {
      client_name: "Test <b>chat</b>",
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      token_endpoint_auth_method: "none",
    },
    signIns: 0,
    redirectToAuthorization(url) {
      provider.authorizeUrl = String(url);
      provider.signIns++;
    },
  };
  for (const name of ["ClientInformation", "Tokens", "CodeVerifier", "DiscoveryState"]) {
    provider[`save${name}`] = (value) => Object.assign(kept, { [name]: value });
    provider[name[0].toLowerCase() + name.slice(1)] = () => kept[name];
  }
  return provider;
}

/** Follows redirects within `origin` and keeps cookies, as a browser does. */
export function cookieClient(origin) {
  const jar = new Map();
  return async function visit(url, form) {
    const response = await fetch(url, {
      redirect: "manual",
      headers: { cookie: [...jar].map((pair) => pair.join("=")).join("; ") },
      ...(form && { method: "POST", body: new URLSearchParams(form) }),
    });
    for (const cookie of response.headers.getSetCookie()) jar.set(...cookie.split(";")[0].split("="));
    const page = await response.text();
    const next = response.headers.has("location") ? new URL(response.headers.get("location"), url) : undefined;
    return next?.origin === origin ? visit(next) : { url, status: response.status, page, returned: next };
  };
}

/** The steps of OAuth one by one, for tests that get one of them wrong. */
export function oauthSteps(origin) {
  const post = async (path, init) => {
    const response = await fetch(origin + path, { method: "POST", ...init });
    return { status: response.status, ...(await response.json().catch(() => ({}))) };
  };
  const steps = {
    register: (metadata) =>
      post("/register", {
        headers: { "content-type": "application/json" },
        body: JSON.stringify({ redirect_uris: [REDIRECT], token_endpoint_auth_method: "none", ...metadata }),
      }),
    token: (form, headers) => post("/token", { body: new URLSearchParams(form), headers }),
    revoke: (form) => post("/revoke", { body: new URLSearchParams(form) }),

    /** Opens the sign-in page. A parameter that is undefined is left out. */
    async authorize(params = {}, visit = cookieClient(origin)) {
      const code_verifier = randomBytes(32).toString("base64url");
      const query = {
        client_id: params.client_id ?? (await steps.register()).client_id,
        response_type: "code",
        redirect_uri: REDIRECT,
        scope: "read write offline_access",
        resource: `${origin}/mcp`,
        state: "s1",
        code_challenge: createHash("sha256").update(code_verifier).digest("base64url"),
        code_challenge_method: "S256",
        ...params,
      };
      const opened = await visit(`${origin}/authorize?${new URLSearchParams(JSON.parse(JSON.stringify(query)))}`);
      const { client_id, redirect_uri } = query;
      return {
        ...opened,
        visit,
        client_id,
        enter: (code) => visit(opened.url, { code }),
        exchange: ({ returned }, more, headers) =>
          steps.token(
            {
              grant_type: "authorization_code",
              code: returned.searchParams.get("code"),
              code_verifier,
              client_id,
              redirect_uri,
              ...more,
            },
            headers,
          ),
      };
    },

    async signIn(code, params) {
      const signIn = await steps.authorize(params);
      return { client_id: signIn.client_id, ...(await signIn.exchange(await signIn.enter(code))) };
    },

    refresh: ({ client_id, refresh_token }, more) =>
      steps.token({ grant_type: "refresh_token", client_id, refresh_token, ...more }),

    mcp: (token, message, path = "/mcp") =>
      post(path, {
        headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
        body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list", ...message }),
      }),
  };
  return steps;
}

// A client's metadata document must lie at a public HTTPS address, so this answers for that one address.

const DOCUMENT = "https://chat.example/oauth/client.json";
const realFetch = globalThis.fetch;

globalThis.fetch = async (url, options) =>
  String(url) === DOCUMENT
    ? Response.json({
        client_id: DOCUMENT,
        client_name: "Chat",
        redirect_uris: ["https://chat.example/callback"],
        grant_types: ["authorization_code", "refresh_token"],
        token_endpoint_auth_method: "none",
      })
    : realFetch(url, options);

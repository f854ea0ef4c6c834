import type { HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { type Context, Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import type { InteractionResults } from "oidc-provider";
import * as errors from "oidc-provider/lib/helpers/errors.js";
import { digest, newId } from "../../base/ids.js";
import { clip } from "../../base/wording.js";
import type { Routes } from "../../server/http.js";
import type { Services } from "../../tools/services.js";
import { smallBody } from "./body.js";
import { Clients, registration } from "./clients.js";
import { Grants } from "./grants.js";
import { consentPage, PAGE_HEADERS, problemPage } from "./pages.js";
import { Pairing } from "./pairing.js";
import { createProvider } from "./provider.js";
import { repeatingRedirects } from "./repeats.js";
import { storage } from "./storage.js";

const MAX_URL_LENGTH = 4096;

/** The OAuth routes of one public address: registration, the consent page, and those of oidc-provider. */
export function authorityRoutes(origin: string, { store, home, audit, log, network }: Services): Routes {
  const [grants, pairing, clients] = [new Grants(store), new Pairing(store), new Clients(home.key("oauth"))];
  const provider = createProvider(origin, storage(store, grants, clients), home.key("oauth"), network);
  provider.on("server_error", (_context, error) => log.write("an OAuth request failed", error));
  const handOver = provider.callback();

  async function register(context: Context<{ Bindings: HttpBindings }>) {
    const body = await smallBody(context.env.incoming);
    const parsed = registration.safeParse(await new Response(body).json().catch(() => undefined));
    if (parsed.success) return context.json(clients.register(parsed.data), 201, { "cache-control": "no-store" });
    const { path = [], message } = parsed.error.issues[0] ?? {};
    const error = path[0] === "redirect_uris" ? "invalid_redirect_uri" : "invalid_client_metadata";
    return context.json({ error, error_description: `${path.join(".") || "The body"}: ${message}` }, 400);
  }

  async function consent(context: Context<{ Bindings: HttpBindings }>) {
    const { incoming, outgoing } = context.env;
    const { uid, params } = await provider.interactionDetails(incoming, outgoing);
    const client = await provider.Client.find(String(params.client_id));
    const resources = [params.resource].flat().map(String);
    const signIn = {
      clientName: clip(client?.clientName ?? "no name", 60),
      returnHost: new URL(String(params.redirect_uri)).host,
      wantsWrite: String(params.scope).includes("write") && resources.some((each) => !/\/review\/?$/.test(each)),
      page: digest(uid).slice(0, 10),
    };
    if (context.req.method === "GET") return context.html(consentPage(signIn), 200, PAGE_HEADERS);

    const finish = async (result: InteractionResults) =>
      context.redirect(await provider.interactionResult(incoming, outgoing, result), 303);
    const form = new URLSearchParams(await smallBody(incoming));
    if (form.has("cancel")) return finish({ error: "access_denied", error_description: "The owner said no." });
    const redemption = pairing.redeem(form.get("code") ?? "", signIn.page);
    if ("refused" in redemption) return context.html(consentPage(signIn, redemption.refused), 403, PAGE_HEADERS);

    const scope = signIn.wantsWrite ? redemption.offer.scope : "read";
    const grant = new provider.Grant({ accountId: "owner", clientId: String(params.client_id) });
    grant.jti = newId("grant");
    // A scope that is neither given nor refused would bring the consent page back.
    grant.addOIDCScope("read");
    grant[scope === "write" ? "addOIDCScope" : "rejectOIDCScope"]("write");
    for (const resource of resources) {
      grant.addResourceScope(resource, "read");
      grant[scope === "write" ? "addResourceScope" : "rejectResourceScope"](resource, "write");
    }
    grants.add({
      ...redemption.offer,
      scope,
      origin,
      id: grant.jti,
      client: `${signIn.clientName} (${signIn.returnHost})`,
    });
    audit.decided("gateway", "pair", scope);
    return finish({ login: { accountId: "owner", remember: false }, consent: { grantId: await grant.save() } });
  }

  const routes: Routes = new Hono();
  return routes
    .use(async ({ req }, next) => (req.url.length > MAX_URL_LENGTH ? new Response(null, { status: 414 }) : next()))
    .post("/register", register)
    .post("/consent/:uid", repeatingRedirects())
    .get("/authorize/:uid", repeatingRedirects())
    .on(["GET", "POST"], "/consent/:uid", consent)
    .all("*", async ({ env }) => {
      await handOver(env.incoming, env.outgoing);
      return RESPONSE_ALREADY_SENT;
    })
    .onError((error, context) => {
      if (error instanceof HTTPException) return error.getResponse();
      if (!(error instanceof errors.OIDCProviderError)) throw error;
      const cause = error instanceof errors.SessionNotFound ? "This page has expired." : error.error_description;
      return context.html(problemPage(cause ?? error.error), 400, PAGE_HEADERS);
    });
}

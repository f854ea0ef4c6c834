import { readFileSync } from "node:fs";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { getCookie, setCookie } from "hono/cookie";
import * as z from "zod";
import { asTrestleError, TrestleError } from "../base/errors.js";
import { builtPath } from "../base/installation.js";
import { size } from "../base/wording.js";
import { ConsoleAccess, SIGN_IN_MS } from "../owner/console-access.js";
import type { Routes } from "../server/http.js";
import type { Services } from "../tools/services.js";
import { approvalCalls } from "./calls/approvals.js";
import { checkpointCalls } from "./calls/checkpoints.js";
import { connectionCalls } from "./calls/connections.js";
import { consultationCalls } from "./calls/consultations.js";
import { jobCalls } from "./calls/jobs.js";
import { recordCalls } from "./calls/record.js";
import { timelineCalls } from "./calls/timeline.js";
import { type CallName, type Handlers, INPUTS, type Input } from "./contract.js";

const MAX_BODY_BYTES = 20 * 2 ** 20;

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
  "cache-control": "no-store",
};

const TYPES = { html: "text/html", js: "text/javascript", css: "text/css", svg: "image/svg+xml" };

/** The owner's page, for the local listener only. That has already refused any Host but this machine's. */
export function consoleRoutes(services: Services): Routes {
  const access = new ConsoleAccess(services.store);
  const handlers: Handlers = {
    ...approvalCalls(services),
    ...recordCalls(services),
    ...jobCalls(services),
    ...timelineCalls(services),
    ...checkpointCalls(services),
    ...consultationCalls(services),
    ...connectionCalls(services),
  };
  const inputs: { [Name in CallName]: z.ZodType<Input<Name>> } = INPUTS;
  const dispatch = <Name extends CallName>(name: Name, body: unknown, signal: AbortSignal) => {
    const input = inputs[name].safeParse(body);
    if (input.success) return handlers[name](input.data, signal);
    throw new TrestleError("invalid_arguments", z.prettifyError(input.error), "Reload the page.");
  };

  const cookieOf = (context: Context) => getCookie(context, cookieName(context)) ?? "";
  const locked = (context: Context) => file(context, "locked", "html", 401);
  const routes: Routes = new Hono();
  return routes
    .get("/enter", (context) => {
      // Hono answers HEAD with this route too, and a link preview must not use the link up.
      const code = context.req.method === "GET" ? context.req.query("code") : undefined;
      const signIn = access.follow(code ?? "", cookieOf(context));
      if (!signIn) return locked(context);
      // Not Strict, so that a link from the chat opens the page. Only the key lets anything be read or done.
      const options = { httpOnly: true, sameSite: "Lax", path: "/", maxAge: SIGN_IN_MS / 1000 } as const;
      setCookie(context, cookieName(context), signIn.cookie, options);
      return context.body(null, 303, { ...HEADERS, location: `/#key/${signIn.key}` });
    })
    .get("/", (context) => (access.knows(cookieOf(context)) ? file(context, "index", "html") : locked(context)))
    .get("/main.js", (context) => file(context, "main", "js"))
    .get("/main.css", (context) => file(context, "main", "css"))
    .get("/icon.svg", (context) => file(context, "icon", "svg"))
    .post(
      "/api/:name",
      async (context, next) => {
        const { req } = context;
        if (req.header("origin") !== new URL(req.url).origin) return refuse(context, 403, "Only the console may ask.");
        const signIn = { cookie: cookieOf(context), key: req.header("x-trestle-console") ?? "" };
        return access.admits(signIn) ? next() : refuse(context, 401, "This browser is not signed in.");
      },
      bodyLimit({
        maxSize: MAX_BODY_BYTES,
        onError: (context) => refuse(context, 413, `That is over ${size(MAX_BODY_BYTES)}.`),
      }),
      async (context) => {
        const { req } = context;
        const name = z.object(INPUTS).keyof().safeParse(req.param("name")).data;
        if (!name) return refuse(context, 404, "Trestle has changed since this page was loaded. Reload it.");
        try {
          const output = await dispatch(name, await req.json().catch(() => undefined), req.raw.signal);
          return context.body(JSON.stringify(output), 200, { ...HEADERS, "content-type": "application/json" });
        } catch (thrown) {
          const { code, ownerMessage } = asTrestleError(thrown);
          if (code === "internal") services.log.write(`the console's ${name} failed`, thrown);
          return refuse(context, code === "internal" ? 500 : 400, ownerMessage);
        }
      },
    );
}

/** Two homes may each serve a console. */
function cookieName({ req }: Context): string {
  return `trestle_console_${new URL(req.url).port}`;
}

function file(context: Context, name: string, type: keyof typeof TYPES, status: 200 | 401 = 200): Response {
  const content = readFileSync(builtPath("console", `${name}.${type}`), "utf8");
  return context.body(content, status, { ...HEADERS, "content-type": `${TYPES[type]}; charset=utf-8` });
}

function refuse(context: Context, status: 400 | 401 | 403 | 404 | 413 | 500, message: string): Response {
  return context.json({ message }, status, HEADERS);
}

import { readFileSync } from "node:fs";
import { type Context, Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import * as z from "zod";
import { asTrestleError, type ErrorCode, TrestleError } from "../../base/errors.js";
import { builtPath } from "../../base/installation.js";
import type { Routes } from "../../server/http.js";
import type { Services } from "../../tools/services.js";
import { smallBody } from "../gateway/body.js";
import { phoneCalls, type Visitor } from "./calls.js";
import { type CallName, INPUTS, type Input } from "./contract.js";

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "cross-origin-opener-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
  "cache-control": "no-store",
};

const STATUSES: Partial<Record<ErrorCode, 401 | 403>> = { invalid_session: 401, refused: 403 };

/** The phone's page at one public address. It takes no cookie and no OAuth token. */
export function phoneRoutes(origin: string, services: Services): Routes {
  const handlers = phoneCalls(origin, services);
  const inputs: { [Name in CallName]: z.ZodType<Input<Name>> } = INPUTS;
  const dispatch = <Name extends CallName>(name: Name, body: unknown, visitor: Visitor) => {
    const input = inputs[name].safeParse(body);
    if (input.success) return handlers[name](input.data, visitor);
    throw new TrestleError("invalid_arguments", "The request is malformed.", "Reload the page.");
  };
  const file = (name: string, type: string) => (context: Context) =>
    context.body(readFileSync(builtPath("console", name), "utf8"), 200, {
      ...HEADERS,
      "content-type": `${type}; charset=utf-8`,
    });

  const routes: Routes = new Hono();
  return routes
    .get("/phone", file("phone.html", "text/html"))
    .get("/phone/main.js", file("phone.js", "text/javascript"))
    .get("/phone/main.css", file("main.css", "text/css"))
    .get("/phone/icon.svg", file("icon.svg", "image/svg+xml"))
    .post("/phone/api/:name", async (context) => {
      const { req, env } = context;
      const name = z.object(INPUTS).keyof().safeParse(req.param("name")).data;
      if (!name) return context.notFound();
      if (req.header("origin") !== origin) throw new TrestleError("refused", "Only the phone's page may ask.", "");
      const body = await new Response(await smallBody(env.incoming)).json().catch(() => undefined);
      const visitor = { session: req.header("x-trestle-phone") ?? "", userAgent: req.header("user-agent") ?? "" };
      const output = JSON.stringify(await dispatch(name, body, visitor));
      return context.body(output, 200, { ...HEADERS, "content-type": "application/json" });
    })
    .onError((error, context) => {
      if (error instanceof HTTPException) return error.getResponse();
      const { code, ownerMessage } = asTrestleError(error);
      // These name the machine's paths. The gateway logs them, and says no more than that.
      if (code === "internal" || code === "system_error") throw error;
      return context.json({ message: ownerMessage }, STATUSES[code] ?? 400, HEADERS);
    });
}

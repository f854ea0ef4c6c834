import type { HttpBindings } from "@hono/node-server";
import type { MiddlewareHandler } from "hono";

const REMEMBERED_MS = 30_000;

/**
 * For a step of a sign-in that works only once. A browser drops the answer to the first half of a double click, so a
 * repeat waits its turn and gets the same redirect. Only that browser knows the path, which names the sign-in.
 */
export function repeatingRedirects(): MiddlewareHandler<{ Bindings: HttpBindings }> {
  const redirects = new Map<string, Promise<string | undefined>>();
  return async (context, next) => {
    const { path } = context.req;
    const run = async () => {
      await next();
      // oidc-provider writes its own responses.
      return context.res.headers.get("location") ?? context.env.outgoing.getHeader("location")?.toString();
    };
    const own = Promise.resolve(redirects.get(path)).then((earlier) => earlier ?? run());
    const shared = own.catch(() => undefined);
    redirects.set(path, shared);
    shared.then((location) => {
      const forget = () => redirects.get(path) === shared && redirects.delete(path);
      if (location) setTimeout(forget, REMEMBERED_MS).unref();
      else forget();
    });
    const location = await own;
    return location && !context.finalized ? context.redirect(location, 303) : undefined;
  };
}

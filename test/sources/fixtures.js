import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { connect } from "../../src/base/sqlite.ts";

/** A folder outside every project, for a whole test file. */
export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "trestle-sources-")));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return (name) => join(folder, name);
}

/** A SQLite file, and the connection of the program that owns it. */
export function database(path, sql) {
  const connection = connect(path, 10_000);
  connection.exec(sql);
  return { path, exec: (more) => connection.exec(more), rows: (select) => connection.prepare(select).raw().all() };
}

/** A server on loopback for a whole test file. `routes` are by path, and `requests` records what arrives. */
export async function serve(routes, server = createServer()) {
  const requests = [];
  server.on("request", (request, response) => {
    const url = new URL(request.url, "http://base");
    requests.push({ method: request.method, url: request.url, headers: request.headers });
    const route = routes[url.pathname] ?? answer("Nothing here", "text/plain", 404);
    route(response, request, url);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterAll(() => server.close().closeAllConnections());
  return { server, port: server.address().port, requests };
}

export const answer = (body, type, status = 200, headers = {}) => {
  return (response) => response.writeHead(status, { ...(type && { "content-type": type }), ...headers }).end(body);
};
export const json = (value, status) => answer(JSON.stringify(value), "application/json", status);
export const redirect = (location, headers) => answer("", undefined, 302, { location, ...headers });

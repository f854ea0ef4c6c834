import { randomInt } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { createServer } from "node:net";
import { text } from "node:stream/consumers";

export async function listenOnLoopback(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

/** Each worker has its own thousand, below the ports that the system gives to any program that asks for port 0. */
let nextPort = 20_000 + 1000 * Number(process.env.VITEST_POOL_ID ?? 0) + randomInt(500);

/** Ports that were free a moment ago, for settings that must name one beforehand. */
export async function freePorts(count) {
  const ports = [];
  while (ports.length < count) {
    const port = nextPort++;
    const server = createServer().listen(port, "127.0.0.1");
    try {
      await once(server, "listening");
    } catch (error) {
      if (error.code === "EADDRINUSE") continue;
      throw error;
    }
    await once(server.close(), "close");
    ports.push(port);
  }
  return ports;
}

/** One request with exactly these headers; `fetch` would not let a test choose `Host`. */
export async function rawRequest(url, { body, ...options } = {}) {
  const [response] = await once(request(url, { agent: false, ...options }).end(body), "response");
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

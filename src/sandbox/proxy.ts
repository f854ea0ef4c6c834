import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer, type IncomingMessage, type OutgoingHttpHeaders, request, type ServerResponse } from "node:http";
import { connect, isIP, type LookupFunction, type Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { connect as connectTls } from "node:tls";
import { isListed } from "../base/addresses.js";
import { systemCode } from "../base/errors.js";
import type { Settings } from "../base/settings-schema.js";
import { canonicalName, type Host, isLocalAddress, matchesHost } from "./proxy-hosts.js";

export { describeHosts, type Host, loopbackPorts, parseHost, proxyVariables } from "./proxy-hosts.js";

/** The hosts that one command or job may reach while it runs. */
export interface Grant {
  /** Each `host` or `host:port` that the proxy has refused meanwhile. */
  readonly refused: string[];
  add(hosts: readonly Host[]): void;
  /** Also cuts the connections that no other grant covers. */
  end(): void;
}

const MOST_REFUSALS = 20;
const HOP_BY_HOP = /^(?:connection|keep-alive|proxy-.*|te|trailer|upgrade)$/;

class Refusal extends Error {}

/** The only way from a project's sandbox to the network: an HTTP proxy that passes the granted hosts. */
export class NetworkProxy {
  private readonly grants = new Set<{ hosts: Host[]; refused: string[] }>();
  private readonly connections = new Map<Duplex, { name: string; port: number }>();
  // An upload may take longer than Node's usual limit for a request.
  private readonly server = createServer({ requestTimeout: 0 }, (asked, reply) => void this.forward(asked, reply));

  constructor(private readonly upstream: Settings["proxy"]) {
    this.server.on("connect", (asked, client, head) => void this.tunnel(asked, client, head));
  }

  /** Listens on a Unix socket, or on a loopback port (0 for any), which it returns. */
  async listen(place: string | number): Promise<number | undefined> {
    if (typeof place === "string") rmSync(place, { force: true });
    this.server.listen(typeof place === "string" ? { path: place } : { port: place, host: "127.0.0.1" }).unref();
    await once(this.server, "listening");
    const address = this.server.address();
    return typeof address === "object" ? address?.port : undefined;
  }

  grant(hosts: readonly Host[]): Grant {
    const grant = { hosts: [...hosts], refused: [] };
    this.grants.add(grant);
    return {
      refused: grant.refused,
      add: (more) => void grant.hosts.push(...more),
      end: () => {
        this.grants.delete(grant);
        for (const [socket, { name, port }] of this.connections)
          if (this.covering(name, port).length === 0) socket.destroy();
      },
    };
  }

  close(): void {
    this.grants.clear();
    for (const socket of this.connections.keys()) socket.destroy();
    this.server.close().closeAllConnections();
  }

  private async tunnel({ url = "" }: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    client.on("error", () => {});
    try {
      const target = new URL(`https://${url}`);
      const { socket, isUpstream } = await this.open(target);
      if (isUpstream) await this.askUpstream(socket, `${target.hostname}:${target.port || 443}`);
      client.write("HTTP/1.1 200 Connection established\r\n\r\n");
      socket.write(head);
      pipeline(client, socket, client, () => {
        socket.destroy();
        client.destroy();
      });
    } catch (error) {
      const { status, text } = failure(error);
      client.end(`HTTP/1.1 ${status} ${text}\r\ncontent-length: 0\r\nconnection: close\r\n\r\n`);
    }
  }

  private async forward(asked: IncomingMessage, reply: ServerResponse): Promise<void> {
    const fail = (error: unknown) => {
      const { status, text } = failure(error);
      if (reply.headersSent) reply.destroy();
      else reply.writeHead(status, text, { connection: "close" }).end(`${text}\n`);
    };
    try {
      const target = new URL(asked.url ?? "");
      if (target.protocol !== "http:") throw new Refusal("Use CONNECT for anything but http");
      const { socket, isUpstream } = await this.open(target);
      reply.on("close", () => socket.destroy());
      // The Host header follows the granted name, so that a shared server cannot be asked for another site.
      const headers = { ...endToEnd(asked), host: target.host, ...(isUpstream ? this.upstreamLogin() : {}) };
      const path = `${isUpstream ? target.origin : ""}${target.pathname}${target.search}`;
      const sent = request({ createConnection: () => socket, method: asked.method, path, headers }, (answer) => {
        reply.writeHead(answer.statusCode ?? 502, endToEnd(answer));
        pipeline(answer, reply, () => {});
      });
      asked.pipe(sent.on("error", fail));
    } catch (error) {
      fail(error);
    }
  }

  /** Connects to the target, or to the owner's proxy for it. A name is looked up only once it is granted. */
  private async open(target: URL): Promise<{ socket: Socket; isUpstream: boolean }> {
    const name = canonicalName(target.hostname);
    const port = Number(target.port || (target.protocol === "http:" ? 80 : 443));
    const granted = this.covering(name, port);
    if (granted.length === 0) throw this.refuse(name, port, "is not granted");
    const isUpstream = this.upstream.url !== "" && name !== "localhost" && !isListed(target, this.upstream.noProxy);
    // Behind a proxy, it is often only the proxy that can look a public name up.
    const addresses =
      name === "localhost"
        ? ["127.0.0.1", "::1"].map((address) => ({ address, family: isIP(address) }))
        : await lookup(name.replace(/^\[|\]$/g, ""), { all: true }).catch((error) =>
            isUpstream ? [] : Promise.reject(error),
          );
    if (!granted.some(({ local }) => local) && addresses.some(({ address }) => isLocalAddress(address))) {
      throw this.refuse(name, port, "leads to this machine or a private network");
    }
    // Only the addresses that were judged are used: a second lookup could give others.
    const judged: LookupFunction = (_name, _options, answer) => process.nextTick(() => answer(null, addresses));
    const socket = isUpstream
      ? this.connectUpstream()
      : connect({
          host: name.replace(/^\[|\]$/g, ""),
          port,
          lookup: judged,
          autoSelectFamily: true,
          allowHalfOpen: true,
        });
    this.connections.set(socket, { name, port });
    socket.on("error", () => {}).on("close", () => this.connections.delete(socket));
    await once(socket, "connect");
    if (this.covering(name, port).length > 0) return { socket: socket.setNoDelay(), isUpstream };
    socket.destroy();
    throw this.refuse(name, port, "is not granted");
  }

  private covering(name: string, port: number): Host[] {
    return [...this.grants].flatMap(({ hosts }) => hosts.filter((host) => matchesHost(host, name, port)));
  }

  private refuse(name: string, port: number, reason: string): Refusal {
    const shown = (port === 80 || port === 443) && name !== "localhost" ? name : `${name}:${port}`;
    for (const { refused } of this.grants)
      if (!refused.includes(shown) && refused.length < MOST_REFUSALS) refused.push(shown);
    return new Refusal(`Blocked by Trestle's sandbox: ${shown} ${reason}`);
  }

  private connectUpstream(): Socket {
    const { protocol, hostname, port } = new URL(this.upstream.url);
    const host = hostname.replace(/^\[|\]$/g, "");
    if (protocol === "http:") return connect({ host, port: Number(port || 80) });
    return connectTls({ host, port: Number(port || 443), servername: isIP(host) ? undefined : host });
  }

  /** The password of the owner's proxy is added here, so no command sees it. */
  private upstreamLogin(): OutgoingHttpHeaders {
    const { username, password } = new URL(this.upstream.url);
    const login = Buffer.from(`${decodeURIComponent(username)}:${decodeURIComponent(password)}`).toString("base64");
    return username ? { "proxy-authorization": `Basic ${login}` } : {};
  }

  private async askUpstream(socket: Socket, authority: string): Promise<void> {
    const headers = { host: authority, ...this.upstreamLogin() };
    const asked = request({ createConnection: () => socket, method: "CONNECT", path: authority, headers }).end();
    const [{ statusCode }, , head] = (await once(asked, "connect")) as [IncomingMessage, Socket, Buffer];
    if (statusCode === 200) return socket.unshift(head);
    socket.destroy();
    throw new Error(`the owner's proxy answered ${statusCode}`);
  }
}

function endToEnd({ headers }: IncomingMessage): OutgoingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}

/** The text goes in a status line, which is all that most tools print. */
function failure(error: unknown): { status: number; text: string } {
  if (error instanceof Refusal) return { status: 403, text: error.message };
  const cause = systemCode(error) ?? (error instanceof Error ? error.message : "");
  return { status: 502, text: `Trestle's proxy could not connect (${cause.replace(/[^ -~]/g, " ")})` };
}

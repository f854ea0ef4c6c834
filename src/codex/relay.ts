import { once } from "node:events";
import type { AddressInfo } from "node:net";
import type { WebSocket, WebSocketServer } from "ws";
import { newSecret } from "../base/ids.js";

/** One job's address, which admits a single connection. */
export interface Route {
  url: string;
  close(): void;
}

/** The loopback port on which the app-server reaches each job's environment. It opens on first use. */
export class Relay {
  private listening?: Promise<WebSocketServer>;
  private readonly expected = new Map<string, (socket: WebSocket) => void>();

  async open(onConnect: (socket: WebSocket) => void): Promise<Route> {
    this.listening ??= this.listen();
    const { port } = (await this.listening).address() as AddressInfo;
    const path = `/${newSecret()}`;
    this.expected.set(path, onConnect);
    return { url: `ws://127.0.0.1:${port}${path}`, close: () => void this.expected.delete(path) };
  }

  async close(): Promise<void> {
    (await this.listening)?.close();
  }

  private async listen(): Promise<WebSocketServer> {
    const { WebSocketServer } = await import("ws");
    const verifyClient = ({ req }: { req: { url?: string } }) => this.expected.has(req.url ?? "");
    const server = new WebSocketServer({ host: "127.0.0.1", port: 0, verifyClient });
    server.on("connection", (socket, { url = "" }) => {
      socket.on("error", () => {});
      this.expected.get(url)?.(socket);
      this.expected.delete(url);
    });
    await once(server, "listening");
    return server;
  }
}

import { once } from "node:events";
import type { AddressInfo } from "node:net";
import type { WebSocket, WebSocketServer } from "ws";
import { newSecret } from "../base/ids.js";

/** One job's address, which admits a single connection. */
export interface Route {
  /** Codex cannot forget an environment, but replaces one of the same id, so ids are reused. */
  id: string;
  url: string;
  close(): void;
}

/** The loopback port on which the app-server reaches each job's environment. It opens on first use. */
export class Relay {
  private listening?: Promise<WebSocketServer>;
  private readonly expected = new Map<string, (socket: WebSocket) => void>();
  private readonly ids = new Set<string>();

  async open(onConnect: (socket: WebSocket) => void): Promise<Route> {
    this.listening ??= this.listen();
    const { port } = (await this.listening).address() as AddressInfo;
    const path = `/${newSecret()}`;
    let number = 0;
    while (this.ids.has(`trestle-${number}`)) number++;
    const id = `trestle-${number}`;
    this.ids.add(id);
    this.expected.set(path, onConnect);
    const close = () => {
      this.expected.delete(path);
      this.ids.delete(id);
    };
    return { id, url: `ws://127.0.0.1:${port}${path}`, close };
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

import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { newId } from "../base/ids.js";
import { joinSockets, type Order, SOCKET_NAME } from "./relay-protocol.js";

const PATIENCE_MS = 5000;
const LONGEST_LINE = 8192;

const port = z.int().min(1).max(65_535);
const greeting = z.union([
  z.object({ kind: z.literal("control") }),
  z.object({ kind: z.literal("out"), port }),
  z.object({ kind: z.literal("in"), id: z.string() }),
]);

/** Trestle's end of one relay. A command can pose as a relay, so nothing that one says opens anything. */
export class Relay {
  listening: number[] = [];
  private forwarding = "";
  private asked: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly control: Socket,
    private readonly clients: Map<string, Socket>,
  ) {}

  /** Has it listen on `forward` in its sandbox. With `report`, `listening` is brought up to date. */
  async update(forward: number[], report: boolean): Promise<void> {
    if (!report && this.forwarding === forward.join()) return void (await this.asked);
    this.forwarding = forward.join();
    this.asked = this.asked.then(async () => {
      this.send({ forward, report });
      const ports = await readLine(this.control, z.array(port).nullable());
      if (ports) this.listening = ports;
    });
    await this.asked;
  }

  /** Joins `client` to a port in the sandbox. */
  connect(client: Socket, inner: number): void {
    const id = newId("client");
    this.clients.set(id, client);
    setTimeout(() => this.clients.delete(id) && client.destroy(), PATIENCE_MS).unref();
    this.send({ connect: inner, id });
  }

  private send(order: Order): void {
    this.control.write(`${JSON.stringify(order)}\n`);
  }
}

export interface RelayEvents {
  joined(relay: Relay): void;
  left(relay: Relay): void;
  /** A command has connected to a forwarded port. */
  outgoing(socket: Socket, port: number): void;
}

/** Listens for the relays of one sandbox. Returns the function that ends this. */
export async function acceptRelays(folder: string, events: RelayEvents): Promise<() => void> {
  const [clients, sockets] = [new Map<string, Socket>(), new Set<Socket>()];
  const server = createServer({ allowHalfOpen: true }, async (socket) => {
    sockets.add(socket.unref().on("error", () => {}));
    socket.on("close", () => sockets.delete(socket));
    const said = await readLine(socket, greeting);
    const client = said?.kind === "in" && clients.get(said.id);
    if (client && clients.delete(said.id)) joinSockets(client, socket);
    else if (said?.kind === "out") events.outgoing(socket, said.port);
    else if (said?.kind === "control") {
      const relay = new Relay(socket, clients);
      socket.on("end", () => socket.destroy()).on("close", () => events.left(relay));
      events.joined(relay);
    } else socket.destroy();
  });
  const short = shortPath(folder, SOCKET_NAME);
  await once(server.listen(short.path).unref(), "listening");
  return () => {
    server.close(short.release);
    for (const socket of sockets) socket.destroy();
  };
}

/** The path of a socket is limited to about 100 bytes, which Trestle's home may exceed. */
export function shortPath(folder: string, name: string) {
  const descriptor = openSync(folder, "r");
  return { path: `/proc/self/fd/${descriptor}/${name}`, release: () => closeSync(descriptor) };
}

/** Takes `socket`'s bytes up to `end`, and leaves the rest in it. Undefined if they do not come in time. */
export async function readUntil(socket: Socket, end: string): Promise<string | undefined> {
  const done = new AbortController();
  const { signal } = done;
  const late = Promise.race([sleep(PATIENCE_MS, false, { signal }), once(socket, "close", { signal })]).then(
    () => false,
    () => false,
  );
  let held = Buffer.alloc(0);
  try {
    while (held.length < LONGEST_LINE && !socket.destroyed) {
      const piece: Buffer | null = socket.read();
      if (!piece && !(await Promise.race([once(socket, "readable", { signal }), late]).catch(() => false))) break;
      held = piece ? Buffer.concat([held, piece]) : held;
      const at = held.indexOf(end);
      if (at < 0) continue;
      if (held.length > at + end.length) socket.unshift(held.subarray(at + end.length));
      return held.toString("utf8", 0, at);
    }
    socket.destroy();
    return undefined;
  } finally {
    done.abort();
  }
}

async function readLine<T>(socket: Socket, schema: z.ZodType<T>): Promise<T | undefined> {
  try {
    return schema.parse(JSON.parse((await readUntil(socket, "\n")) ?? ""));
  } catch {
    socket.destroy();
    return undefined;
  }
}

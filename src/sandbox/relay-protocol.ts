import type { Socket } from "node:net";

export const SOCKET_NAME = "relay";

/** What a connection from a relay is for: orders, a port outside its sandbox, or the answer to a `connect` order. */
export type Greeting = { kind: "control" } | { kind: "out"; port: number } | { kind: "in"; id: string };

/** `forward` is answered with one line: the ports on which commands listen if `report` is set, else null. */
export type Order = { forward: number[]; report: boolean } | { connect: number; id: string };

/** Both must allow half-open connections, so that a client that has finished sending still gets its reply. */
export function joinSockets(a: Socket, b: Socket): void {
  for (const [from, to] of [
    [a, b],
    [b, a],
  ] as const) {
    from.pipe(to);
    from.on("error", () => to.destroy()).on("close", () => to.destroySoon());
  }
}

import { Transform } from "node:stream";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";
import { size } from "../base/wording.js";
import { failedCall } from "./failed-call.js";
import { MAX_REQUEST_BYTES } from "./mcp.js";

const NEWLINE = 10;
const LONGEST_OUTLINE = 4000;
const INVALID_REQUEST = -32600;

const request = z.object({ id: z.union([z.string(), z.number()]), method: z.string() });

/** The SDK's transport closes at a message over its limit. This one answers it, and goes on with the next. */
export function stdioTransport(): StdioServerTransport {
  const refuse = (outline: Outline) => {
    const { id, method } = outline.request() ?? {};
    if (id === undefined) return;
    const body = `The call is ${size(outline.bytes)}, and may be ${size(MAX_REQUEST_BYTES)}. Nothing was done.\nSend it in smaller parts.`;
    const answer =
      method === "tools/call"
        ? { result: { ...failedCall("over_limit", body), resultType: "complete" } }
        : { error: { code: INVALID_REQUEST, message: body } };
    transport.send({ jsonrpc: "2.0", id, ...answer }).catch(() => {});
  };
  const input = process.stdin.pipe(withoutLongLines(refuse));
  process.stdin.on("error", (error) => input.destroy(error));
  const transport = new StdioServerTransport(input, process.stdout, { maxBufferSize: Number.POSITIVE_INFINITY });
  return transport;
}

function withoutLongLines(onLong: (outline: Outline) => void): Transform {
  let held: Buffer[] = [];
  let heldBytes = 0;
  let long: Outline | undefined;
  return new Transform({
    transform(chunk: Buffer, _encoding, next) {
      for (let start = 0, end = 0; start < chunk.length; start = end) {
        end = chunk.indexOf(NEWLINE, start) + 1 || chunk.length;
        held.push(chunk.subarray(start, end));
        heldBytes += end - start;
        if (heldBytes > MAX_REQUEST_BYTES) long ??= new Outline();
        if (long) for (const piece of held.splice(0)) long.add(piece);
        if (chunk[end - 1] !== NEWLINE) break;
        if (long) onLong(long);
        else this.push(Buffer.concat(held));
        [held, heldBytes, long] = [[], 0, undefined];
      }
      next();
    },
  });
}

/** The top level of a JSON text that is too long to hold. Its id may come before the long part, or after. */
class Outline {
  bytes = 0;
  private text = "";
  private depth = 0;
  private place: "outside" | "string" | "escape" = "outside";

  add(piece: Buffer): void {
    this.bytes += piece.length;
    for (const character of piece.toString("latin1")) {
      const before = this.depth;
      if (this.place === "escape") this.place = "string";
      else if (character === '"') this.place = this.place === "string" ? "outside" : "string";
      else if (this.place === "string") this.place = character === "\\" ? "escape" : "string";
      else if ("{[".includes(character)) this.depth++;
      else if ("]}".includes(character)) this.depth--;
      if (Math.min(before, this.depth) <= 1 && this.text.length < LONGEST_OUTLINE) this.text += character;
    }
  }

  request(): z.infer<typeof request> | undefined {
    try {
      return request.parse(JSON.parse(Buffer.from(this.text, "latin1").toString()));
    } catch {
      // A notification, a response or no JSON at all: nobody waits for an answer.
      return undefined;
    }
  }
}

import { StringDecoder } from "node:string_decoder";
import type { Masker } from "../policy/masker.js";
import type { Message } from "./executor.js";
import type { ProcessLog } from "./logging.js";

/** After this long without more, a line with no end is taken for a prompt, and passed on. */
const IDLE_MS = 250;
const LONGEST_HELD = 2 ** 20;
const KEPT_CHUNKS = 128;

interface Stream {
  decoder: StringDecoder;
  masks: ((lines: string) => string)[];
  held: string;
}

/** What Codex hears of one process: its output in whole lines, masked, and then its end. */
export class ProcessOutput {
  private readonly streams = new Map<string, Stream>();
  private readonly chunks: { seq: number; stream: string; chunk: string }[] = [];
  private seq = 0;
  private exitCode?: number;
  private exited = false;
  private closed = false;
  private idle?: NodeJS.Timeout;

  constructor(
    private readonly processId: string,
    private readonly maskers: readonly Masker[],
    private readonly send: (message: Message) => void,
    private readonly log: ProcessLog,
  ) {}

  write(name: string, base64: string): void {
    const stream = this.streams.get(name) ?? {
      decoder: new StringDecoder(),
      masks: this.maskers.map((masker) => masker.lineByLine()),
      held: "",
    };
    this.streams.set(name, stream);
    const piece = stream.decoder.write(Buffer.from(base64, "base64"));
    this.log.write(name, piece, this.maskers);
    stream.held += piece;
    const isEndless = stream.held.length > LONGEST_HELD;
    this.release(name, stream, stream.held.lastIndexOf("\n") + 1 || (isEndless ? stream.held.length : 0));
    clearTimeout(this.idle);
    this.idle = setTimeout(() => this.flush(), IDLE_MS);
  }

  /** Output can still follow. `close` comes only once no child holds the pipes, which may be never. */
  exit(code: number): void {
    this.exitCode = code;
    setTimeout(() => this.reportExit(), IDLE_MS + 50).unref();
  }

  close(): void {
    if (this.closed) return;
    this.flush();
    this.reportExit();
    this.closed = true;
    this.log.flush();
    this.notify("process/closed", {});
  }

  /** The answer to `process/read`, with which Codex catches up after it has fallen behind. */
  read(afterSeq: number): object {
    const { exited, closed } = this;
    const chunks = this.chunks.filter(({ seq }) => seq > afterSeq);
    const exitCode = exited ? (this.exitCode ?? -1) : null;
    return { chunks, nextSeq: this.seq + 1, exited, exitCode, closed, failure: null, sandboxDenied: false };
  }

  private flush(): void {
    clearTimeout(this.idle);
    for (const [name, stream] of this.streams) this.release(name, stream, stream.held.length);
  }

  private release(name: string, stream: Stream, length: number): void {
    if (length === 0 || this.closed) return;
    const masked = stream.masks.reduce((text, mask) => mask(text), stream.held.slice(0, length));
    const chunk = Buffer.from(masked).toString("base64");
    stream.held = stream.held.slice(length);
    this.notify("process/output", { stream: name, chunk });
    if (this.chunks.push({ seq: this.seq, stream: name, chunk }) > KEPT_CHUNKS) this.chunks.shift();
  }

  private reportExit(): void {
    if (this.exited) return;
    this.exited = true;
    this.log.exit(this.exitCode ?? -1);
    this.notify("process/exited", { exitCode: this.exitCode ?? -1, sandboxDenied: false });
  }

  private notify(method: string, details: object): void {
    const params = { processId: this.processId, seq: ++this.seq, ...details };
    this.send({ method, params });
  }
}

import { appendFileSync, statSync } from "node:fs";
import { moveFile } from "./files.js";

const ROTATE_AT_BYTES = 5 * 2 ** 20;

/** Trestle's own diagnostics, as JSON lines. It keeps two files of 5 MB. */
export class Log {
  constructor(
    private readonly path: string,
    private readonly mask: (text: string) => string,
  ) {}

  write(event: string, detail?: unknown): void {
    const text = detail instanceof Error ? (detail.stack ?? detail.message) : String(detail ?? "");
    const entry = { time: new Date().toISOString(), pid: process.pid, event, detail: this.mask(text).slice(0, 4000) };
    try {
      const bytes = statSync(this.path, { throwIfNoEntry: false })?.size ?? 0;
      if (bytes > ROTATE_AT_BYTES) moveFile(this.path, `${this.path}.1`);
      appendFileSync(this.path, `${JSON.stringify(entry)}\n`, { mode: 0o600 });
    } catch {
      // A full disk must not turn the report of one fault into a second.
    }
  }
}

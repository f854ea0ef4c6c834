import { existsSync, readFileSync } from "node:fs";
import { applyEdits, type JSONPath, modify, parse } from "jsonc-parser";
import { writeWhole } from "../base/files.js";
import { fingerprint } from "../base/ids.js";
import { realPath } from "../base/paths.js";
import { decode } from "../base/text.js";

/** The owner's settings file, to be changed key by key. Its comments and its other keys stay. */
export class SettingsFile {
  private text: string;
  private readonly changed = new Set<string>();

  constructor(private readonly path: string) {
    this.text = existsSync(path) ? decode(readFileSync(path)) : "";
  }

  /** The value as it is written, with no default. */
  get(...path: JSONPath): unknown {
    return path.reduce((value, key) => value?.[key], parse(this.text, [], { allowTrailingComma: true }));
  }

  set(path: JSONPath, value: unknown): void {
    if (value === undefined || fingerprint(value) === fingerprint(this.get(...path) ?? null)) return;
    this.changed.add(String(path[0]));
    // In a file of comments alone, the library would put the object in front of them.
    if (this.get() === undefined) this.text += `${/[^\n]$/.test(this.text) ? "\n" : ""}{}\n`;
    this.text = applyEdits(
      this.text,
      modify(this.text, path, value, { formattingOptions: { insertSpaces: true, tabSize: 2 } }),
    );
  }

  /** Returns the top-level keys that have changed. */
  save(): string[] {
    if (this.changed.size > 0) writeWhole(realPath(this.path), this.text, { mode: 0o600, flush: true });
    return [...this.changed];
  }
}

import { unescape as percentDecoded } from "node:querystring";
import { askUser, type NextStep, TrestleError } from "../base/errors.js";
import type { HttpSource, Source, SqliteSource } from "../base/source-settings.js";
import { isBinary, splitLines } from "../base/text.js";
import { clip } from "../base/wording.js";
import type { Masker } from "../policy/masker.js";
import { MASK } from "../policy/secret-shapes.js";
import { type Api, addressUnder } from "./api.js";
import { mayBeText, textOf } from "./charset.js";
import type { Bounds, ChildRunner } from "./child-runner.js";
import type { JsonQuery } from "./json.js";
import { cellText, cutTo, type Page, rowText, withFirstCut } from "./rows.js";
import type { Query } from "./sqlite/query.js";

export interface Reading extends Omit<Query, "source"> {
  masker: Masker;
  signal: AbortSignal;
}

/** Reads the sources that the owner has listed, each within its limits. */
export class DataSources {
  constructor(
    readonly all: readonly Source[],
    private readonly childRunner: ChildRunner,
    private readonly api: Api,
  ) {}

  find(id: string): Source {
    const source = this.all.find((each) => each.id === id);
    if (source) return source;
    const next = `Use one of: ${this.all.map((each) => each.id).join(", ")}.`;
    throw new TrestleError("not_found", `There is no source ${clip(id, 100)}.`, next);
  }

  tables(source: SqliteSource, table: string | undefined, signal: AbortSignal) {
    return this.childRunner.run("tables", { source, table }, boundsOf(source, signal));
  }

  shape(source: Source, signal: AbortSignal): Promise<string[]> {
    return this.childRunner.run("jsonShape", { source }, boundsOf(source, signal));
  }

  query(source: Source, given: Reading): Promise<Page> {
    const reading = { ...given, bytes: Math.min(given.bytes, source.max_bytes ?? given.bytes) };
    if (source.kind === "sqlite") return this.select(source, reading);
    const { params, query } = reading;
    if (source.kind === "http_readonly" && !Array.isArray(params)) return this.request(source, params, reading);
    if (Object.keys(params).length > 0) {
      const next = source.kind === "json_file" ? "Leave them out." : "Write them in the path, as in items?page=2.";
      throw new TrestleError("invalid_arguments", `${source.id} takes no list of params.`, next);
    }
    if (source.kind === "http_readonly") return this.request(source, {}, reading);
    return this.point({ source, pointer: query, prefix: "" }, reading);
  }

  private async select(source: SqliteSource, { masker, signal, ...query }: Reading): Promise<Page> {
    const { columns, rows, more } = await this.childRunner.run("query", { source, ...query }, boundsOf(source, signal));
    const head = cutTo(JSON.stringify(columns), query.bytes / 2);
    const room = query.bytes - Buffer.byteLength(head) - 1;
    const cells = rows.map((row) => row.map((cell) => cellText(cell, masker)));
    const whole = cells.map((row) => rowText(row));
    const shown = withFirstCut(whole, room, () => rowText(cells[0] ?? [], room));
    return { head, unit: "row", ...shown, total: more ? undefined : query.offset + rows.length };
  }

  private async point(place: Omit<JsonQuery, "offset" | "bytes">, reading: Reading): Promise<Page> {
    const { offset, bytes, signal } = reading;
    const page = await this.childRunner.run("jsonPage", { ...place, offset, bytes }, boundsOf(place.source, signal));
    return pageOf(page, reading);
  }

  private async request(source: HttpSource, params: Record<string, unknown>, reading: Reading): Promise<Page> {
    const { query, offset, masker, signal } = reading;
    const [path = "", ...fragment] = query.trim().split("#");
    const { ok, status, type, body, token } = await this.api.get(
      source,
      addressUnder(source.url, path, params),
      signal,
    );
    const isText = mayBeText(type) && !isBinary(body);
    const sent = isText ? await textOf(body, type) : "";
    // Some encoders of JSON write a slash as \/.
    const text = token ? sent.replaceAll(token, MASK).replaceAll(token.replaceAll("/", "\\/"), MASK) : sent;
    const failed = (cause: string, next: NextStep) => new TrestleError("source_failed", `${source.id} ${cause}`, next);
    if (!ok) {
      const reason = source.redact.length > 0 ? "" : clip(masker.mask(text).replace(/\s+/g, " "), 500);
      const next = status === 401 || status === 403 ? askUser("check its credential.") : "Check the path.";
      throw failed(`answered HTTP ${status}. ${reason}`.trim(), next);
    }
    if (!isText) throw failed(`answered with binary data (${clip(type, 100)}).`, "Ask it for JSON or text.");
    // Only in JSON can the fields to redact be found, so a source that has any must answer in it.
    const isJson = /\bjson\b(?!-seq)/i.test(type) || source.redact.length > 0 || fragment.length > 0;
    if (isJson && text.trim())
      return this.point({ source, text, pointer: percentDecoded(fragment.join("#")), prefix: `${path}#` }, reading);
    const all = splitLines(masker.mask(text));
    return pageOf({ unit: "line", total: all.length, rows: all.slice(offset, offset + source.max_rows) }, reading);
  }
}

function pageOf({ unit, total, rows }: { unit: string; total: number; rows: string[] }, reading: Reading): Page {
  const masked = rows.map((row) => reading.masker.mask(row));
  return { unit, total, ...withFirstCut(masked, reading.bytes) };
}

function boundsOf({ timeout_ms }: Source, signal: AbortSignal): Bounds {
  return {
    timeoutMs: timeout_ms,
    signal,
    failure: { code: "source_failed", what: "The query", next: "Ask for less." },
  };
}

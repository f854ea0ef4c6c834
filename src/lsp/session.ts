// One call's use of a server. Every path that the server names passes the file policy here.

import { basename, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Diagnostic, Hover, Location, LocationLink } from "vscode-languageserver-protocol";
import { TrestleError } from "../base/errors.js";
import { clip, count, firstLine } from "../base/wording.js";
import type { TextFile } from "../edit/text-file.js";
import { isDependency } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { sourceOf } from "../workspace/outline.js";
import type { Client } from "./client.js";
import { Document } from "./document.js";
import type { FileEvent, Inventory } from "./inventory.js";
import { type Language, languageId } from "./languages.js";

const MOST_KEPT_OPEN = 500;
const LONGEST_TYPE = 800;
const REQUESTS_AT_ONCE = 32;

/** A running server, and what it has been told. */
export interface Running {
  client: Client;
  inventory: Inventory;
  documents: Map<string, Document>;
  lastVersion: number;
}

/** A position in a file of the project. */
export interface Place {
  path: string;
  offset: number;
}

/** What a server's answer points at. Of a library only the file's name and the line are kept. */
export type Target = Place | { library: string };

export function keyOf(target: Target): string {
  return "library" in target ? target.library : `${target.offset} ${target.path}`;
}

export async function inGroups<Item, Result>(items: Item[], visit: (item: Item) => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  for (let start = 0; start < items.length; start += REQUESTS_AT_ONCE)
    results.push(...(await Promise.all(items.slice(start, start + REQUESTS_AT_ONCE).map(visit))));
  return results;
}

/** The server has answered with an error, and still runs. */
export function isRefusal(error: unknown): boolean {
  return error instanceof TrestleError && error.code === "refused";
}

export class Session {
  private readonly files = new Map<string, TextFile | undefined>();
  private readonly pretended = new Map<string, string>();

  constructor(
    readonly project: Project,
    readonly language: Language,
    private readonly running: Running,
    readonly signal: AbortSignal,
  ) {}

  get client(): Client {
    return this.running.client;
  }

  /** Why the server's answers may have gaps. */
  get caveats(): string[] {
    const { client, inventory } = this.running;
    return [
      client.problem ? `${client.name} reports: ${this.safe(firstLine(client.problem, 300))}` : [],
      inventory.hidden > 0 ? `${count(inventory.hidden, "private source file")} could not be looked at.` : [],
    ].flat();
  }

  speaks(path: string): boolean {
    return languageId(this.language, path) !== undefined;
  }

  /** Tells the server what has changed on disk. It reads a file in its own time, so each is also sent whole. */
  async update(events: readonly FileEvent[]): Promise<void> {
    const { documents } = this.running;
    if (documents.size > MOST_KEPT_OPEN) for (const path of [...documents.keys()]) this.close(path);
    const changes = events.map(({ path, type }) => ({ uri: this.uriOf(path), type }));
    if (changes.length > 0) this.client.notify("workspace/didChangeWatchedFiles", { changes });
    for (const { path } of events) await this.open(path);
  }

  /** The file as this call first read it. Undefined if it is missing, binary or too large. */
  async file(path: string): Promise<TextFile | undefined> {
    if (!this.files.has(path)) this.files.set(path, await sourceOf(this.project, path).catch(() => undefined));
    return this.files.get(path);
  }

  /** Gives the server the file's masked text, so that no answer about it can quote a secret. */
  async open(path: string): Promise<Document | undefined> {
    const file = await this.file(path);
    if (file) return this.show(path, this.pretended.get(path) ?? file.masked);
    this.close(path);
    return undefined;
  }

  /** Has the server take `text` for the file's, until `stopPretending`. */
  pretend(path: string, text: string): void {
    this.pretended.set(path, text);
    this.show(path, text);
  }

  async stopPretending(): Promise<void> {
    const paths = [...this.pretended.keys()];
    this.pretended.clear();
    for (const path of paths) await this.open(path);
  }

  private show(path: string, text: string): Document {
    const known = this.running.documents.get(path);
    const document = new Document(text, this.running.lastVersion + 1);
    if (known?.text === document.text) return known;
    const [uri, version] = [this.uriOf(path), ++this.running.lastVersion];
    this.running.documents.set(path, document);
    this.client.forgetDiagnostics(uri);
    if (known) {
      const contentChanges = [{ text: document.text }];
      this.client.notify("textDocument/didChange", { textDocument: { uri, version }, contentChanges });
    } else {
      const textDocument = { uri, version, languageId: languageId(this.language, path) ?? "", text: document.text };
      this.client.notify("textDocument/didOpen", { textDocument });
    }
    return document;
  }

  /** A file that is open. */
  document(path: string): Document {
    const document = this.running.documents.get(path);
    if (document) return document;
    throw new TrestleError("unsupported_file", `${path} is too large, or is not text.`, "Use grep and edit_file.");
  }

  ask<Result>(method: string, { path, offset }: Place, more = {}): Promise<Result | null> {
    const params = { textDocument: { uri: this.uriOf(path) }, position: this.document(path).positionAt(offset) };
    return this.client.ask(this.signal, `textDocument/${method}`, { ...params, ...more });
  }

  /**
   * Asks until the answer names only files that were open with their present text. A position in any other counts in
   * an older text or in the server's own reading, which may have a byte-order mark, another encoding or a secret.
   */
  async askInOpenFiles<Item extends { uri: string }>(ask: () => Promise<Item[]>): Promise<Item[]> {
    const asked = new Map(this.running.documents);
    const items = await ask();
    let isSettled = true;
    for (const uri of new Set(items.map((item) => item.uri))) {
      const path = this.pathOf(uri);
      const document = path && (await this.open(path));
      if (document && document !== asked.get(path)) isSettled = false;
    }
    return isSettled ? items : this.askInOpenFiles(ask);
  }

  async targets(method: "definition" | "references", place: Place): Promise<Target[]> {
    const more = method === "references" ? { context: { includeDeclaration: true } } : {};
    const locations = await this.askInOpenFiles(async () =>
      [(await this.ask<Location | (Location | LocationLink)[]>(method, place, more)) ?? []]
        .flat()
        .map((each) => ("uri" in each ? each : { uri: each.targetUri, range: each.targetSelectionRange })),
    );
    return locations.flatMap(({ uri, range: { start } }): Target | [] => {
      const path = this.pathOf(uri);
      const document = path && this.running.documents.get(path);
      if (document) return { path, offset: document.offsetAt(start) };
      return path === null ? [] : { library: `${path ?? basename(decodeURIComponent(uri))}:${start.line + 1}` };
    });
  }

  /** None where the server refuses the file, as gopls does with one that a build tag leaves out. */
  knownTargets(method: "definition" | "references", place: Place): Promise<Target[]> {
    return this.targets(method, place).catch((error) => (isRefusal(error) ? [] : Promise.reject(error)));
  }

  /** The declaration that the server shows for a place, without its documentation. */
  async typeAt(place: Place): Promise<string | undefined> {
    const [first = ""] = [(await this.ask<Hover>("hover", place))?.contents ?? []].flat();
    const text = typeof first === "string" ? first : first.value;
    const code = /(?:```.*\n[\s\S]*?\n```\s*)+/.exec(text)?.[0].replace(/```.*/g, "") ?? text.split("\n\n")[0];
    return clip(this.safe(code ?? ""), LONGEST_TYPE) || undefined;
  }

  async errorsIn(path: string): Promise<Diagnostic[]> {
    // Such a server would not look again at a file that has not changed, though its imports have.
    if (this.client.onlyPublishes) {
      const { text } = this.document(path);
      this.close(path);
      this.show(path, text);
    }
    const all = await this.client.diagnostics(this.signal, this.uriOf(path), this.document(path).version);
    return all.filter(({ severity = 1 }) => severity === 1);
  }

  /** The server's own words on one line. It cuts long string literals short, and the masker knows only whole secrets. */
  safe(text: string): string {
    return this.project.masker
      .mask(text)
      .replace(/(?<=["'`])[^"'`]{12,}(?:\.{3}|…)/g, "…")
      .replaceAll(`${this.project.root}/`, "")
      .replace(/\s+/g, " ")
      .trim();
  }

  /** Null for a private file, and undefined for one outside the project or among its installed packages. */
  pathOf(uri: string): string | null | undefined {
    try {
      const { relative } = this.project.files.resolve(fileURLToPath(uri));
      return isDependency(relative) ? undefined : relative;
    } catch (error) {
      return error instanceof TrestleError && error.code === "private_file" ? null : undefined;
    }
  }

  private close(path: string): void {
    if (this.running.documents.delete(path))
      this.client.notify("textDocument/didClose", { textDocument: { uri: this.uriOf(path) } });
  }

  private uriOf(path: string): string {
    return pathToFileURL(join(this.project.root, path)).href;
  }
}

// One running language server, as the protocol sees it. This module is loaded on first use.

import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import {
  CancellationTokenSource,
  createMessageConnection,
  type MessageConnection,
  ResponseError,
} from "vscode-jsonrpc/node";
import type {
  ClientCapabilities,
  ConfigurationParams,
  Diagnostic,
  DocumentDiagnosticReport,
  InitializeResult,
  LogMessageParams,
  PublishDiagnosticsParams,
  RegistrationParams,
} from "vscode-languageserver-protocol";
import { unlessAborted } from "../base/abort.js";
import { orTellUser, TrestleError } from "../base/errors.js";
import { platform } from "../base/platform/index.js";
import { launch } from "../base/programs.js";
import { clip, firstLine } from "../base/wording.js";
import { signalAll } from "../sandbox/process-tree.js";
import type { Confinement } from "../sandbox/sandbox.js";
import { underVariables } from "../sandbox/variables.js";
import type { Program } from "./languages.js";

const CAPABILITIES: ClientCapabilities = {
  general: { positionEncodings: ["utf-16"] },
  window: { workDoneProgress: true },
  workspace: {
    configuration: true,
    workspaceFolders: true,
    didChangeWatchedFiles: { dynamicRegistration: true },
    workspaceEdit: { documentChanges: true },
  },
  textDocument: {
    hover: { contentFormat: ["markdown", "plaintext"] },
    diagnostic: { dynamicRegistration: true },
    publishDiagnostics: { versionSupport: true },
    rename: {},
  },
  experimental: { serverStatusNotification: true },
};

/** The protocol's codes for a request that crossed a change, and should be sent again. */
const TRY_AGAIN = [-32801, -32802];
/** A server that reports its indexing as progress has this long to begin. */
const FIRST_PROGRESS_MS = 1000;
/** A server may publish syntax errors first and type errors later, and never says that it is done. */
const QUIET_MS = 500;

interface TsserverDiagnostic {
  start: { line: number; offset: number };
  text: string;
  code: number;
  category: string;
}

export class Client {
  readonly name: string;
  /** What the server has said is wrong with the project. */
  problem?: string;
  /** Aborts, with the error to report, when the server has ended. */
  private readonly ended = new AbortController();
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly connection: MessageConnection;
  private readonly events = new EventEmitter();
  /** What must end before an answer is whole. */
  private readonly pending = new Set<unknown>();
  private readonly published = new Map<string, PublishDiagnosticsParams>();
  private canPull = false;
  isAlive = true;

  constructor(
    private readonly program: Program,
    private readonly root: string,
    readonly confinement: Confinement,
    variables?: Record<string, string>,
  ) {
    this.name = basename(program.argv[0]).replace(/(?:-langserver)?(?:\.exe|\.cmd)?$/, "");
    const { argv, env } = confinement.wrap(variables ? underVariables(variables, program.argv) : program.argv, root);
    this.child = launch(argv[0] ?? "", argv.slice(1), { cwd: root, env, detached: platform.hasProcessGroups });
    let stderr = "";
    this.child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(0, 4000);
    });
    this.child.stdin.on("error", () => {});
    this.connection = createMessageConnection(this.child.stdout, this.child.stdin);
    void once(this.child, "close")
      .catch((error) => (stderr = String(error)))
      .then(() => {
        const said = /^.*\berror\b.*$/im.exec(stderr)?.[0] ?? stderr;
        this.end(confinement.signal.reason ?? (firstLine(said, 300) || "it gave no reason"));
      });
    confinement.signal.addEventListener("abort", () => void this.stop());
    this.listen();
  }

  async initialize(signal: AbortSignal): Promise<void> {
    const { readyOn, options } = this.program;
    const uri = pathToFileURL(this.root).href;
    const { capabilities } = await this.send<InitializeResult>(signal, "initialize", {
      // A server ends itself when it cannot see this process, and in the sandbox it cannot.
      processId: null,
      rootUri: uri,
      workspaceFolders: [{ uri, name: basename(this.root) }],
      capabilities: CAPABILITIES,
      initializationOptions: options,
    });
    this.canPull ||= Boolean(capabilities.diagnosticProvider);
    if (readyOn) this.pending.add("start");
    this.notify("initialized", {});
    if (this.program.settings) this.notify("workspace/didChangeConfiguration", { settings: null });
    if (readyOn === "progress") setTimeout(() => this.mark("start", false), FIRST_PROGRESS_MS);
  }

  notify(method: string, params: object): void {
    // The next request reports a server that has ended.
    if (this.isAlive) (async () => this.connection.sendNotification(method, params))().catch(() => {});
  }

  /** An answer that the server gave while it had the whole project. */
  async ask<Result>(signal: AbortSignal, method: string, params: object): Promise<Result | null> {
    for (;;) {
      while (this.pending.size > 0) await this.nextEvent(signal);
      const result = await this.send<Result | null>(signal, method, params, TRY_AGAIN);
      if (result !== undefined && this.pending.size === 0) return result;
      await sleep(50);
    }
  }

  /** The diagnostics of an open document at `version`. */
  async diagnostics(signal: AbortSignal, uri: string, version: number): Promise<Diagnostic[]> {
    if (this.program.wrapsTsserver) return this.tsserverDiagnostics(signal, uri);
    while (this.pending.size > 0) await this.nextEvent(signal);
    if (this.canPull) {
      const params = { textDocument: { uri } };
      const report = await this.ask<DocumentDiagnosticReport>(signal, "textDocument/diagnostic", params);
      // Gopls leaves out the report's kind.
      return report && "items" in report ? (report.items ?? []) : this.noDiagnostics();
    }
    for (;;) {
      const latest = this.published.get(decodeURIComponent(uri));
      const isCurrent = latest && (latest.version ?? version) === version;
      await (isCurrent ? sleep(QUIET_MS) : this.nextEvent(signal));
      if (isCurrent && latest === this.published.get(decodeURIComponent(uri))) return latest.diagnostics;
    }
  }

  /** Whether its diagnostics only come when it chooses to send them, which is after a document opens or changes. */
  get onlyPublishes(): boolean {
    return !this.canPull && !this.program.wrapsTsserver;
  }

  forgetDiagnostics(uri: string): void {
    this.published.delete(decodeURIComponent(uri));
  }

  /** It has nothing to save, so it is not asked to shut down. */
  async stop(): Promise<void> {
    if (!this.isAlive) return;
    this.isAlive = false;
    this.child.stdin.end();
    await this.confinement.leave().catch(() => {});
    // On macOS the sandbox ends nothing itself, and a server has children, such as cargo.
    if (platform.hasProcessGroups && this.child.pid) signalAll("SIGKILL", [-this.child.pid]);
    this.child.kill("SIGKILL");
  }

  private end(cause: string): void {
    void this.stop();
    const reason = `${this.name} ended: ${cause.replace(/\.?$/, ".")}`;
    this.ended.abort(new TrestleError("system_error", reason, orTellUser("Try again")));
  }

  private noDiagnostics(): never {
    throw new TrestleError("system_error", `${this.name} gave no diagnostics.`, orTellUser("Try again"));
  }

  private async tsserverDiagnostics(signal: AbortSignal, file: string): Promise<Diagnostic[]> {
    const answers = ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"].map((command) =>
      this.ask<{ body?: TsserverDiagnostic[] }>(signal, "workspace/executeCommand", {
        command: "typescript.tsserverRequest",
        arguments: [command, { file }],
      }),
    );
    return (await Promise.all(answers))
      .flatMap((answer) => answer?.body ?? this.noDiagnostics())
      .map(({ start: { line, offset }, text, code, category }) => {
        const start = { line: line - 1, character: offset - 1 };
        return { range: { start, end: start }, message: text, code, severity: category === "error" ? 1 : 2 };
      });
  }

  private send<Result>(signal: AbortSignal, method: string, params: object): Promise<Result>;
  private send<Result>(
    signal: AbortSignal,
    method: string,
    params: object,
    passed: number[],
  ): Promise<Result | undefined>;
  private async send(signal: AbortSignal, method: string, params: object, passed: number[] = []) {
    const cancellation = new CancellationTokenSource();
    try {
      return await this.whileAlive(signal, this.connection.sendRequest(method, params, cancellation.token));
    } catch (error) {
      if (error instanceof TrestleError) {
        if (this.isAlive) cancellation.cancel();
        throw error;
      }
      // Any other error is the pipe's, and the end of the process has the cause.
      if (!(error instanceof ResponseError) || error.code === -32099)
        return this.whileAlive(signal, new Promise(() => {}));
      if (passed.includes(error.code)) return undefined;
      throw new TrestleError(
        "refused",
        `${this.name} answered: ${clip(error.message, 600)}`,
        "Use grep and edit_file.",
      );
    }
  }

  private nextEvent(signal: AbortSignal): Promise<unknown> {
    return this.whileAlive(signal, once(this.events, "change"));
  }

  private whileAlive<T>(signal: AbortSignal, promise: Promise<T>): Promise<T> {
    return unlessAborted(promise, signal, this.ended.signal);
  }

  private mark(work: unknown, isPending: boolean): void {
    if (isPending) this.pending.add(work);
    else this.pending.delete(work);
    this.events.emit("change");
  }

  private listen(): void {
    const { connection, program } = this;
    const { readyOn, settings = () => program.options } = program;
    this.events.setMaxListeners(0);
    connection.onRequest("workspace/configuration", ({ items }: ConfigurationParams) =>
      items.map(({ section }) => settings(section ?? "") ?? {}),
    );
    connection.onRequest("client/registerCapability", ({ registrations }: RegistrationParams) => {
      this.canPull ||= registrations.some(({ method }) => method === "textDocument/diagnostic");
    });
    connection.onRequest("workspace/applyEdit", () => ({ applied: false }));
    connection.onRequest(() => null);
    connection.onNotification("textDocument/publishDiagnostics", (params: PublishDiagnosticsParams) => {
      if (this.onlyPublishes) this.published.set(decodeURIComponent(params.uri), params);
      this.events.emit("change");
    });
    connection.onNotification("window/logMessage", ({ message }: LogMessageParams) => {
      // The wrapper outlives its tsserver, and then answers everything with nothing.
      if (program.wrapsTsserver && /\[tsserver\] Exited\b/.test(message)) this.end("its tsserver stopped.");
      if (readyOn instanceof RegExp && readyOn.test(message)) this.mark("start", false);
    });
    connection.onNotification("experimental/serverStatus", (status: { quiescent: boolean; message?: string }) => {
      this.problem = status.message;
      this.mark("start", !status.quiescent);
    });
    connection.onUnhandledProgress(({ token, value }) => {
      // This is how gopls says that it could not load the project.
      if (value.kind === "begin" && /^error/i.test(value.title)) this.problem = `${value.title}: ${value.message}`;
      else if (readyOn === "progress") this.mark(token, value.kind !== "end");
    });
    connection.listen();
  }
}

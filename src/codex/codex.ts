import { mkdirSync } from "node:fs";
import { delimiter } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { askUser, TrestleError } from "../base/errors.js";
import type { Home } from "../base/home.js";
import { VERSION } from "../base/installation.js";
import type { Log } from "../base/log.js";
import type { Settings } from "../base/settings-schema.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import { AppServer } from "./app-server.js";
import { readConfig } from "./config.js";
import { withNextStep } from "./failures.js";
import { withProviderModels } from "./models.js";
import type { v2 } from "./protocol.js";
import { Relay } from "./relay.js";
import type { Usage } from "./usage.js";

export const OLDEST_CODEX = "0.150.0";
const CATALOG_MS = 10 * 60_000;
/** The allowance comes over the network. After this long the last known one is shown. */
const ALLOWANCE_MS = 5000;

/**
 * Plugins and apps bring servers that run outside the sandbox, and are loaded as soon as the app-server starts.
 * `connectors` is an older name for apps, which Codex lets outrank the present one.
 */
const FOR_THE_PROCESS = ["plugins", "remote_plugin", "apps", "connectors"].map((name) => `features.${name}=false`);

interface Running {
  server: AppServer;
  version: string;
  /** Null for a model provider that needs none. */
  account?: v2.Account | null;
  catalog?: { models: v2.Model[]; readAt: number };
}

/** The one app-server that all of this process's jobs share. It starts on first use, and again after it has died. */
export class Codex {
  readonly relay = new Relay();
  private running?: Promise<Running>;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly home: Home,
    private readonly usage: Usage,
    private readonly log: Log,
    private readonly env: NodeJS.ProcessEnv,
    private readonly ceilings: Settings["codex"],
  ) {}

  /** A Codex home for an exec-server, which needs neither a login nor settings. */
  get emptyHome(): string {
    const folder = this.home.path("sandbox", "codex");
    mkdirSync(folder, { recursive: true });
    return folder;
  }

  connect(): Promise<Running> {
    const restart = () => this.start();
    this.running = this.running?.then((running) => (running.server.isOpen ? running : restart()), restart) ?? restart();
    return this.running;
  }

  /** A running server with an account behind it. Codex reads its credentials when it starts, so it is asked once. */
  async ready(): Promise<Running> {
    const running = await this.connect();
    if (running.account !== undefined) return running;
    try {
      // With a ChatGPT login this goes to the network, and so fails offline or once the login has expired.
      const { account, requiresOpenaiAuth } = await running.server.request("account/read", {}).catch((error) => {
        throw withNextStep(error, askUser("check the network, and then to run `codex login`."));
      });
      if (account || !requiresOpenaiAuth) return Object.assign(running, { account });
      throw new TrestleError("codex_logged_out", "Codex is not logged in.", askUser("run `codex login`."));
    } catch (error) {
      running.server.retire();
      throw error;
    }
  }

  /** Has the next call start afresh, and so see a new login, catalog or version. Running jobs go on. */
  async renew(): Promise<void> {
    (await this.running?.catch(() => undefined))?.server.retire();
  }

  async models(): Promise<v2.Model[]> {
    const running = await this.connect();
    const [catalog, config] = await Promise.all([this.catalog(running), readConfig(running.server)]);
    return withProviderModels(catalog, config, this.ceilings);
  }

  private async catalog(running: Running): Promise<v2.Model[]> {
    const { server, catalog } = running;
    if (catalog && catalog.readAt > Date.now() - CATALOG_MS) return catalog.models;
    const models: v2.Model[] = [];
    let cursor: string | null = null;
    do {
      const page: v2.ModelListResponse = await server.request("model/list", { cursor, includeHidden: true });
      models.push(...page.data);
      cursor = page.nextCursor;
    } while (cursor);
    running.catalog = { models, readAt: Date.now() };
    return models;
  }

  /** Asks for the account's allowance. Codex has none to give without a ChatGPT login. */
  async refreshAllowance(): Promise<void> {
    const { server, account } = await this.ready();
    if (account?.type !== "chatgpt") return;
    const asked = server.request("account/rateLimits/read", undefined);
    const noted = asked.then(({ rateLimits }) => this.usage.noteAllowance(rateLimits));
    await Promise.race([noted, sleep(ALLOWANCE_MS, undefined, { ref: false })]);
  }

  async close(): Promise<void> {
    await (await this.running?.catch(() => undefined))?.server.close();
    await this.relay.close();
  }

  private async start(): Promise<Running> {
    // The relay is on loopback, which a proxy would take for its own.
    const direct = [this.env.NO_PROXY ?? this.env.no_proxy, "127.0.0.1"].filter(Boolean).join();
    const command = {
      file: this.sandbox.codex,
      args: ["app-server", ...FOR_THE_PROCESS.flatMap((setting) => ["-c", setting])],
      cwd: this.home.path("sandbox"),
      env: { ...this.env, NO_PROXY: direct, no_proxy: direct, PATH: this.sandbox.trustedFolders.join(delimiter) },
    };
    const server = new AppServer(command, this.log, ({ method, params }) => {
      if (method === "account/rateLimits/updated") this.usage.noteAllowance(params.rateLimits);
    });
    try {
      const { userAgent } = await server.request("initialize", {
        clientInfo: { name: "trestle", title: "Trestle", version: VERSION },
        // Ending a turn's commands, environments and tools of our own are all experimental.
        capabilities: { experimentalApi: true, requestAttestation: false },
      });
      server.send({ method: "initialized" });
      const version = /\/(\d+\.\d+\.\d+)/.exec(userAgent)?.[1] ?? "0";
      if (version.localeCompare(OLDEST_CODEX, "en", { numeric: true }) >= 0) return { server, version };
      const cause = `Codex ${version} is older than ${OLDEST_CODEX}, the oldest that Trestle supports.`;
      throw new TrestleError("codex_missing", cause, askUser("run `npm install -g @openai/codex`."));
    } catch (error) {
      await server.close();
      throw error;
    }
  }
}

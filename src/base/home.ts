import { existsSync, linkSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { newId, newSecret } from "./ids.js";

export const FOLDERS = [
  "keys",
  "store",
  "locks",
  "journal",
  "checkpoints",
  "worktrees",
  "jobs",
  "sandbox",
  "consultations",
  "plugin",
  "tunnels",
  "logs",
] as const;

/** The owner-only folder that holds all of Trestle's state. Several processes may share one. */
export class Home {
  readonly root: string;

  constructor(root: string) {
    for (const folder of FOLDERS) mkdirSync(join(root, folder), { recursive: true, mode: 0o700 });
    this.root = realpathSync.native(root);
  }

  path(folder: (typeof FOLDERS)[number], ...rest: string[]): string {
    return join(this.root, folder, ...rest);
  }

  /** A secret that is made on first use. Processes that race to make it all end up with the same one. */
  key(name: "token" | "request-state" | "card" | "receipts" | "oauth"): string {
    const path = this.path("keys", name);
    if (!existsSync(path)) {
      const draft = this.path("keys", newId(name));
      try {
        writeFileSync(draft, newSecret(), { mode: 0o600, flush: true });
        linkSync(draft, path);
      } catch (error) {
        if (!existsSync(path)) throw error;
      } finally {
        rmSync(draft, { force: true });
      }
    }
    return readFileSync(path, "utf8").trim();
  }
}

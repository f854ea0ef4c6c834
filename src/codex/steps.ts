import { firstLine } from "../base/wording.js";
import type { v2 } from "./protocol.js";

/** What Codex says that it did in one turn, gathered from the items that it reports. */
export class Steps {
  /** Its latest message. */
  answer = "";
  /** Some model request led to nothing that Codex reported. */
  hasGaps = false;
  readonly commands = new Map<string, { command: string; outcome: string }>();
  readonly patches = new Map<string, { changes: v2.FileUpdateChange[]; status: v2.PatchApplyStatus }>();
  /** What the current model request has last led to. */
  private latest?: "answer" | "action";

  constructor(private readonly onActivity: (line: string) => void) {}

  add(item: v2.ThreadItem, completed: boolean): void {
    if (item.type === "reasoning" || item.type === "userMessage") return;
    if (item.type === "agentMessage") {
      if (!completed) return;
      if (item.delivery === "async") {
        // It goes on without waiting, so this is no answer. A caller who sees it in time can steer.
        this.latest = "action";
        this.onActivity(`asks: ${item.text}`);
        return;
      }
      this.answer = item.text;
      if (item.phase === "commentary") this.onActivity(item.text);
      else this.latest = "answer";
      return;
    }
    if (!completed) this.latest = "action";
    if (item.type === "commandExecution") {
      const command = withoutShell(item.command);
      const outcome = item.status === "declined" ? "refused" : ending(item.exitCode);
      this.commands.set(item.id, { command, outcome });
      this.onActivity(completed ? `${outcome}: ${firstLine(command)}` : `$ ${command}`);
    } else if (item.type === "fileChange") {
      this.patches.set(item.id, { changes: item.changes, status: item.status });
      if (completed) this.onActivity(`patch ${item.status}: ${pathsOf(item.changes).join(", ")}`);
    } else if (item.type === "mcpToolCall" && completed) {
      this.onActivity(`tool ${item.server}.${item.tool}: ${item.status}`);
    }
  }

  /** Closes a model request, and returns whether it ended with an answer. */
  endRequest(): boolean {
    const { latest } = this;
    this.latest = undefined;
    this.hasGaps ||= latest === undefined;
    return latest === "answer";
  }

  patchedPaths(status: v2.PatchApplyStatus): string[] {
    const patches = [...this.patches.values()].filter((patch) => patch.status === status);
    return [...new Set(patches.flatMap(({ changes }) => pathsOf(changes)))];
  }
}

/** Codex gives -1 for a command that it has ended itself, and Trestle for one whose sandbox has ended. */
export function ending(exitCode: number | null): string {
  if (exitCode === null) return "unfinished";
  return exitCode < 0 ? "stopped" : `exit ${exitCode}`;
}

export function pathsOf(changes: readonly v2.FileUpdateChange[]): string[] {
  return changes.flatMap(({ path, kind }) =>
    kind.type === "update" && kind.move_path ? [path, kind.move_path] : path,
  );
}

/**
 * Codex reports `npm test` as `/bin/bash -c 'npm test'`, with the script quoted as one word. The model can name another
 * shell, which may be a file of its own making, so only the system's is left out.
 */
export function withoutShell(command: string): string {
  const word =
    /^(?:\/usr|\/usr\/local|\/opt\/homebrew|\/run\/current-system\/sw|\/nix\/store\/[\w.-]+)?\/bin\/[a-z]*sh -l?c (.*)$/s.exec(
      command,
    )?.[1] ?? "";
  const parts = [...word.matchAll(/'([^']*)'|"((?:[^"\\]|\\.)*)"|([^\s'"\\]+)/gsy)];
  if (!word || parts.map(([part]) => part).join("") !== word) return command;
  return parts.map(([, single, double, bare]) => single ?? bare ?? double?.replace(/\\([$`"\\])/g, "$1")).join("");
}

import { asTrestleError, TrestleError, tellUser } from "../base/errors.js";
import { builtPath } from "../base/installation.js";
import { upwards } from "../base/paths.js";
import type { AppServer } from "./app-server.js";
import { serverCommands } from "./config.js";
import { accessTool } from "./escalation.js";
import { resumeFailure } from "./failures.js";
import { LEAN_CONFIG, LEAN_INSTRUCTIONS } from "./instructions.js";
import type { JsonValue, v2 } from "./protocol.js";
import type { ThreadSettings } from "./threads.js";

/** Whatever would run code outside the sandbox, spend more than the one thread, or keep a dead endpoint from failing. */
const SWITCHED_OFF = [
  "agents.enabled",
  "allow_login_shell",
  // They lie in Codex's home, which the sandbox hides, so listing them to the model only costs tokens.
  "skills.bundled.enabled",
  ...["hooks", "shell_snapshot", "memories", "goals", "unbounded_connection_retries"].map((name) => `features.${name}`),
  // Codex lets this older name for memories outrank the present one.
  "features.memory_tool",
  ...["image_generation", "browser_use", "computer_use", "tool_suggest", "network_proxy"].map(
    (name) => `features.${name}`,
  ),
];

const SANDBOX_TYPES = {
  "read-only": "readOnly",
  "workspace-write": "workspaceWrite",
  "danger-full-access": "dangerFullAccess",
};

interface Placement {
  folder: string;
  /** Places whose `.codex` must not count either, such as the repository that a worktree belongs to. */
  alsoUntrusted: string[];
  /** The owner's MCP servers that stay on. */
  mcpServers: readonly string[];
  /** The projects whose secrets are masked in what those servers say. */
  projects: readonly string[];
}

/** Starts a thread, or loads `threadId`, and once Codex has confirmed every setting returns its id. */
export async function loadThread(
  server: AppServer,
  settings: ThreadSettings,
  placement: Placement,
  threadId?: string,
): Promise<string> {
  const params = {
    cwd: placement.folder,
    model: settings.model,
    serviceTier: "default",
    approvalPolicy: settings.onlyReads ? ("never" as const) : ("on-request" as const),
    approvalsReviewer: "user" as const,
    // Codex asks by this mode. It is Trestle's sandbox that enforces it.
    sandbox: settings.sandbox,
    config: await threadConfig(server, settings, placement),
  };
  // Only the turn gets an environment, so the app-server's own machine is never one.
  const applied = threadId
    ? await resume(server, { ...params, threadId, excludeTurns: true })
    : await server.request("thread/start", {
        ...params,
        baseInstructions: settings.isLean ? LEAN_INSTRUCTIONS : undefined,
        environments: [],
        dynamicTools: settings.onlyReads ? [] : [accessTool()],
      });

  const comparisons = {
    model: [settings.model, applied.model],
    effort: [settings.effort, applied.reasoningEffort],
    folder: [placement.folder, applied.cwd],
    "service tier": ["default", applied.serviceTier ?? "default"],
    "approval policy": [params.approvalPolicy, applied.approvalPolicy],
    "approvals reviewer": ["user", applied.approvalsReviewer],
    sandbox: [SANDBOX_TYPES[settings.sandbox], applied.sandbox.type],
  };
  const differences = Object.entries(comparisons).filter(([, [asked, got]]) => asked !== got);
  if (differences.length === 0) return applied.thread.id;
  await unloadThread(server, applied.thread.id);
  const listed = differences.map(([name, [asked, got]]) => `${name} is ${got}, not ${asked}`).join("; ");
  throw new TrestleError(
    "codex_failed",
    `Codex did not apply what was asked, so no turn was started: ${listed}.`,
    tellUser("Codex's managed requirements may forbid it."),
  );
}

/**
 * Ends the thread's commands, which outlive a turn, and unloads it. A loaded thread would ignore the next turn's
 * settings and be locked against other processes. Archiving is the one call that unloads at once, and is undone.
 */
export async function unloadThread(server: AppServer, threadId: string): Promise<void> {
  for (const method of ["thread/backgroundTerminals/clean", "thread/archive", "thread/unarchive"] as const) {
    // A thread with no turn has nothing on disk, and a dead server nothing loaded.
    await server.request(method, { threadId }).catch(() => {});
  }
}

async function resume(server: AppServer, params: v2.ThreadResumeParams): Promise<v2.ThreadResumeResponse> {
  // A crash in the middle of `unloadThread` leaves it archived.
  await server.request("thread/unarchive", { threadId: params.threadId }).catch(() => {});
  return server.request("thread/resume", params).catch((error) => {
    throw resumeFailure(params.threadId, asTrestleError(error));
  });
}

async function threadConfig(
  server: AppServer,
  settings: ThreadSettings,
  placement: Placement,
): Promise<Record<string, JsonValue>> {
  const masking = [builtPath("mask-server.js"), JSON.stringify(placement.projects)];
  const servers = [...(await serverCommands(server))].map(([name, argv]) => {
    if (!placement.mcpServers.includes(name)) return [name, { enabled: false }];
    return [name, argv ? { command: process.execPath, args: [...masking, ...argv] } : {}];
  });
  // Otherwise Codex would write the project into its config.toml as trusted, and run the project's own MCP servers.
  const untrusted = [placement.folder, ...placement.alsoUntrusted].flatMap(upwards);
  return {
    ...Object.fromEntries(SWITCHED_OFF.map((key) => [key, false])),
    ...(settings.isLean && LEAN_CONFIG),
    notify: [],
    model_reasoning_effort: settings.effort,
    web_search: settings.webSearch ? "live" : "disabled",
    mcp_servers: Object.fromEntries(servers),
    projects: Object.fromEntries(untrusted.map((folder) => [folder, { trust_level: "untrusted" }])),
    sandbox_workspace_write: { writable_roots: settings.addDirs, network_access: false },
  };
}

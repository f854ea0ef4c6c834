import * as z from "zod";
import type { Body } from "../base/body.js";
import type { ErrorCode, Facts } from "../base/errors.js";
import type { ProfileName, Settings } from "../base/settings-schema.js";
import type { ApprovalRequest } from "../policy/approvals.js";
import type { Channel } from "../policy/audit.js";
import type { Client } from "../policy/client.js";
import type { ProjectPath } from "../policy/files.js";
import type { Masker } from "../policy/masker.js";
import type { Project } from "../policy/project.js";
import type { Roots } from "../policy/roots.js";
import type { Picture } from "../workspace/pictures.js";
import type { Services } from "./services.js";

type ServiceName = keyof Services;
type Arguments = Record<string, unknown>;

/** What a tool returns. It is data: src/render makes text of it, for a model or for the owner. */
export interface ToolResult {
  /** The handles and states. */
  facts?: Facts;
  body?: Body;
  /** Takes the place of `body` for the owner. */
  ownerBody?: Body;
  /** Takes the place of both for an owner who has approved the call, and so is not the one to act on its error. */
  outcomeBody?: Body;
  /** The call went well, and what it reports on has failed. */
  error?: ErrorCode;
  /** What the owner's timeline says, where the call's arguments and the first line of its error would mislead. */
  record?: { outcome?: ErrorCode; cause?: string; paths?: string[] };
  pictures?: Picture[];
  /** For the two tools that Deep Research calls. It is sent as JSON in place of the body. */
  structured?: Record<string, unknown>;
  /** For the host's card, or for a command that has made the call. The model never sees it. */
  hidden?: Record<string, unknown>;
  /** Takes the place of the project's masker, for output that the owner has let go unmasked. */
  masker?: Masker;
}

/** What every handler knows of its call. */
export interface BaseContext {
  profile: ProfileName;
  channel: Channel;
  client: Client;
  /** The folders that this caller may work in. */
  roots: Roots;
  /** Aborts when the caller no longer waits. */
  signal: AbortSignal;
  /** When a wait of `seconds`, or of the default length, must end on this channel. */
  waitUntil(seconds?: number): number;
  progress(message: string): void;
  /** The project at `root`, if the caller may reach it: in a chat its own, else any under the roots. */
  reach(root: string): Promise<Project>;
  mayReach(root: string): boolean;
  /** The folder that `working_dir` names, or else the one that the host works in. */
  hostProject(workingDir?: string): string;
  /** What a model is to do about an approval that waits. */
  howToAnswer(approvalId: string): Body;
  /** The `content` of the request that the owner approved for this call. */
  approved?: string;
  /** Waits for an approval's answer, then runs the call that asked. */
  resume(approvalId: string, withdraw?: boolean): Promise<ToolResult>;
}

/** A call, with the services that its tool names in `uses` and no others. */
export type ToolContext<Uses extends ServiceName = never> = BaseContext & Pick<Services, Uses>;

export type ProjectContext<Uses extends ServiceName = never> = ToolContext<Uses> & { project: Project };

interface Description {
  name: string;
  description: string;
  profiles: readonly Exclude<ProfileName, "delegate,consult">[];
  /** What it can do at most. The MCP hints follow from this. */
  effect: "read" | "additive" | "destructive";
  /** It can reach beyond this machine. */
  openWorld?: boolean;
  spendsCodex?: boolean;
  /** The arguments in which ChatGPT passes a file of the chat. */
  fileParams?: readonly string[];
  /** It is listed only while `isOn`; else a call gives `disabled` and names the setting. */
  optional?: { setting: string; isOn(settings: Settings): boolean };
}

interface Handlers<Input, Context> {
  /** What the owner must be asked before this call runs, if anything. It changes nothing. */
  approval?(input: Input, call: Context): ApprovalRequest | undefined | Promise<ApprovalRequest | undefined>;
  run(input: Input, call: Context): ToolResult | Promise<ToolResult>;
}

/** A tool as the pipeline sees it. The pipeline gives the handlers what their definition asks for. */
export interface Tool extends Description, Handlers<Arguments, BaseContext> {
  input: z.ZodObject;
  uses: readonly ServiceName[];
  /** The arguments that reach the handlers as resolved paths, and as "." if they were left out. */
  paths: readonly string[];
  /** `project`: it works on one project. `session`: in a chat it needs the token all the same. */
  needs: "nothing" | "session" | "project";
}

type Resolved<Input, Paths extends keyof Input> = Omit<Input, Paths> & Record<Paths, ProjectPath>;

/** A tool that works on one project. */
export function defineTool<
  Schema extends z.ZodObject,
  Uses extends ServiceName = never,
  Paths extends keyof z.output<Schema> & string = never,
>(
  definition: Description & { input: Schema; uses?: readonly Uses[]; paths?: readonly Paths[] } & Handlers<
      Resolved<z.output<Schema>, NoInfer<Paths>>,
      ProjectContext<NoInfer<Uses>>
    >,
): Tool {
  return { uses: [], paths: [], ...definition, needs: "project" };
}

/** A tool that is about the server, or that finds its project from a handle. */
export function defineServerTool<Schema extends z.ZodObject, Uses extends ServiceName = never>(
  definition: Description & { input: Schema; uses?: readonly Uses[]; needs: "nothing" | "session" } & Handlers<
      z.output<Schema>,
      ToolContext<NoInfer<Uses>>
    >,
): Tool {
  return { uses: [], paths: [], ...definition };
}

export const projectArgument = z.string().optional().describe("A folder inside a root; the first root by default");

/** Arguments that several tools take. */
export const shared = {
  text: z.string().min(1),
  /** An empty string counts as no argument, unless it has this type. */
  mayBeEmpty: z.string().meta({ mayBeEmpty: true }),
  offset: z.int().min(0).optional(),
  list: z.array(z.string().min(1)).max(1000),
  waitSec: z.number().min(0).optional(),
  redactSecrets: z.boolean().optional().describe("false asks the owner"),
};

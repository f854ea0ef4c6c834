import * as z from "zod";
import { type ErrorCode, type Fields, TrestleError } from "../base/errors.js";
import type { ProfileName, Settings } from "../base/settings-schema.js";
import type { Question } from "../policy/approvals.js";
import type { Door } from "../policy/audit.js";
import type { ProjectPath } from "../policy/files.js";
import type { Masker } from "../policy/masker.js";
import type { Project } from "../policy/project.js";
import type { Picture } from "../workspace/pictures.js";
import type { Services } from "./services.js";

/** What a tool can do at most. The MCP hints follow from it. */
type Effect = "read" | "additive" | "destructive";

export interface Reply {
  fields?: Fields;
  body: string;
  pictures?: Picture[];
  /** For the two tools that Deep Research calls. It is sent as JSON in place of `body`, and must fit `bytes`. */
  structured?: Record<string, unknown>;
  /** For the host's card alone. The model never sees it. */
  hidden?: Record<string, unknown>;
  /** The call went well, and what it reports on has failed. */
  error?: ErrorCode;
  /** Takes the place of the session's masker, for a reply about a project that the call itself has named. */
  masker?: Masker;
}

/** One call, as a handler sees it. */
export interface Call extends Services {
  profile: ProfileName;
  door: Door;
  /** `resume_call` puts a card before the user. */
  showsCard: boolean;
  /** The most text that a reply's body may hold. */
  bytes: number;
  /** Aborts when the caller no longer waits. */
  signal: AbortSignal;
  /** When a wait of `seconds`, or of the default length, must end at this door. */
  waitUntil(seconds?: number): number;
  progress(message: string): void;
  /** The project at `root`, if the caller may reach it: in a chat its own, else any under the roots. */
  reach(root: string): Promise<Project>;
  mayReach(root: string): boolean;
  /** The `content` of the question that the owner approved for this call. */
  approved?: string;
  /** Waits for an approval's answer, then runs the call that asked. */
  resume(approvalId: string): Promise<Reply>;
}

export interface ProjectCall extends Call {
  project: Project;
}

type Resolved<Input, Paths extends keyof Input> = Omit<Input, Paths> & Record<Paths, ProjectPath>;

interface Definition<Schema extends z.ZodObject, Input, Context> {
  name: string;
  description: string;
  effect: Effect;
  /** It can reach beyond this machine. */
  openWorld?: boolean;
  spendsCodex?: boolean;
  /** It is listed only while `isOn`; else a call gives `disabled` and names the setting. */
  optional?: { setting: string; isOn(settings: Settings): boolean };
  input: Schema;
  /** What the owner must be asked before this call runs, if anything. It changes nothing. */
  question?(input: Input, call: Context): Question | undefined | Promise<Question | undefined>;
  run(input: Input, call: Context): Reply | Promise<Reply>;
}

/** A call whose input is valid and whose paths have passed the policy. */
interface BoundCall {
  question(): Question | undefined | Promise<Question | undefined>;
  run(approved?: string): Reply | Promise<Reply>;
}

export interface Tool
  extends Pick<
    Definition<z.ZodObject, unknown, unknown>,
    "name" | "description" | "effect" | "openWorld" | "spendsCodex" | "optional" | "input"
  > {
  /** `project`: it works on one project. `session`: in a chat it needs the token all the same. */
  needs: "nothing" | "session" | "project";
  bind(args: Record<string, unknown>, call: Call, project?: Project): BoundCall;
}

/** A tool that works on one project. Each argument named in `paths` reaches it resolved, as "." if it was left out. */
export function defineTool<Schema extends z.ZodObject, Paths extends keyof z.output<Schema> & string = never>(
  definition: Definition<Schema, Resolved<z.output<Schema>, NoInfer<Paths>>, ProjectCall> & { paths?: Paths[] },
): Tool {
  return {
    ...definition,
    needs: "project",
    bind(args, call, project) {
      if (!project) throw new Error(`${definition.name} was called with no project`);
      const input = parse(definition, args);
      const paths = (definition.paths ?? []).map((key) => [key, project.files.resolve(String(input[key] ?? "."))]);
      return bound(definition, { ...input, ...Object.fromEntries(paths) }, { ...call, project });
    },
  };
}

/** A tool that is about the server, or that finds its project from a handle. */
export function defineServerTool<Schema extends z.ZodObject>(
  definition: Definition<Schema, z.output<Schema>, Call> & { needs: "nothing" | "session" },
): Tool {
  return { ...definition, bind: (args, call) => bound(definition, parse(definition, args), call) };
}

function bound<Input, Context extends Call>(
  definition: Definition<z.ZodObject, Input, Context>,
  input: Input,
  call: Context,
): BoundCall {
  return {
    question: () => definition.question?.(input, call),
    run: (approved) => definition.run(input, { ...call, approved }),
  };
}

function parse<Schema extends z.ZodObject>(
  { name, input }: { name: string; input: Schema },
  args: unknown,
): z.output<Schema> {
  const parsed = input.safeParse(args);
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues
    .slice(0, 10)
    .map(({ path, message }) => [path.join("."), message].filter(Boolean).join(": "));
  const code = parsed.error.issues.some((issue) => issue.code === "too_big" && issue.origin !== "number")
    ? "over_limit"
    : "invalid_arguments";
  throw new TrestleError(
    code,
    faults.join("\n"),
    `${name} takes: ${Object.keys(input.shape).join(", ") || "nothing"}.`,
  );
}

/** The text of a call, for a reply that says how to go on. */
export function callText(tool: string, args: Record<string, unknown>): string {
  const plain = (_key: string, value: unknown) =>
    value && typeof value === "object" && "relative" in value
      ? value.relative === "."
        ? undefined
        : value.relative
      : value;
  return `${tool} ${JSON.stringify(args, plain)}`;
}

/** Arguments that several tools take. */
export const shared = {
  text: z.string().min(1),
  offset: z.int().min(0).optional(),
  /** A model may well send one item where a list is asked for. */
  list: z.preprocess(
    (value) => (typeof value === "string" ? [value].filter(Boolean) : value),
    z.array(z.string().min(1)).max(1000),
  ),
  waitSec: z.number().min(0).optional().describe("Seconds to wait before returning the job's handle"),
  redactSecrets: z.boolean().optional().describe("false asks the owner"),
};

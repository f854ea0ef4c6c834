import * as z from "zod";
import { publicUrl, tunnels } from "./connect-settings.js";
import { consultSettings } from "./consult-settings.js";
import { languageServerSettings } from "./lsp-settings.js";
import { ceiling, off, port, word, words } from "./setting-kinds.js";
import { sourceSettings } from "./source-settings.js";

const PROFILES = ["chat", "delegate", "review", "consult", "delegate,consult"] as const;
export const APPROVAL_MODES = ["normal", "auto"] as const;
/** From narrowest to widest. */
export const SANDBOXES = ["read-only", "workspace-write", "danger-full-access"] as const;
/** From least to most. */
export const EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"] as const;

export type ProfileName = (typeof PROFILES)[number];
export type ApprovalMode = (typeof APPROVAL_MODES)[number];
export type SandboxMode = (typeof SANDBOXES)[number];
export type Effort = (typeof EFFORTS)[number];

const profile = z.preprocess(
  (name) =>
    typeof name === "string" ? name.replace(/^(?:consult\W+delegate|delegate\W+consult)$/, "delegate,consult") : name,
  z.enum(PROFILES),
);

const gateway = z.strictObject({
  port: port.default(3334).describe("The one port at which a public tunnel may point"),
  profile: profile.default("chat").describe("The tools of a grant that may write. Any other gets `review`"),
  publicUrl: publicUrl.optional().describe("The address of a tunnel or proxy that you run yourself"),
});

const proxy = z.strictObject({
  url: z
    .union([z.literal(""), z.url({ protocol: /^https?$/ })], { error: "it must be an http:// or https:// address" })
    .default("")
    .describe("The proxy for web tools, sources, downloads and tunnels"),
  noProxy: z.string().default("").describe("Hosts that are reached directly, separated by commas"),
});

const approvals = z.strictObject({
  mode: z
    .enum(APPROVAL_MODES)
    .default("auto")
    .describe("`auto` runs ordinary commands unasked if the sandbox works; `normal` asks"),
  edits: off("Ask before every edit"),
  card: off("Offer a card with a button in the chat. This trusts the host"),
  fromChat: off("Count `resume_call` itself as the owner's yes. This trusts the model"),
});

const files = z.strictObject({
  deny: words("Further private files, as gitignore patterns that match at any depth"),
  allow: words("Patterns exempted from the built-in list of private files"),
});

const commands = z.strictObject({
  access: z
    .enum(["full", "review"])
    .default("full")
    .describe("`review` runs only safe commands, usual tests and builds, and `commands.allow`"),
  allow: words("Commands that `review` also runs, each given by its first words, such as `just test`"),
  env: z.record(word, z.string()).default({}).describe("Variables set for every command"),
  passEnv: words("Variables of Trestle's own environment that commands may see"),
  hosts: words("Hosts that `network` opens besides the package registries, such as `*.example.com`"),
  readable: words("Further paths that sandboxed commands may read"),
  writable: words("Further folders that sandboxed commands may write"),
});

const limits = z.strictObject({
  waitSec: z.number().min(0).max(7200).default(40).describe("How long a call waits for its job by default"),
  resultBytes: z.int().min(8000).max(500_000).default(28_000).describe("The most text in one result"),
});

const codex = z
  .strictObject({
    bin: word.default("codex").describe("The Codex executable"),
    model: word
      .optional()
      .describe(
        "The default model. Unset: `gpt-5.6-luna`, its upgrade, or else the default of Codex's catalog or provider",
      ),
    effort: z.enum(EFFORTS).default("medium").describe("The default effort"),
    instructions: z
      .enum(["lean", "stock"])
      .default("lean")
      .describe("`lean` halves each request with Trestle's own base instructions; `stock` keeps Codex's"),
    defaultSandbox: z.enum(SANDBOXES).default("read-only").describe("The sandbox of a delegation that names none"),
    maxSandbox: z.enum(SANDBOXES).default("workspace-write").describe("A call for a wider sandbox is refused"),
    allowedModels: z.array(word).min(1).optional().describe("The only models that may run"),
    maxEffort: z.enum(EFFORTS).optional().describe("A higher effort is lowered to this"),
    maxJobs: z.int().min(1).max(32).default(8).describe("Codex jobs at once; further ones queue"),
    maxJobsPerHour: ceiling("Codex jobs started in any hour, failed ones included"),
    maxTokensPerJob: ceiling("A job is stopped once its input and output tokens pass this"),
    maxRequestsPerJob: z.int().positive().default(200).describe("A job is stopped after this many model requests"),
    mcpServers: words("Those of the owner's Codex MCP servers that stay on. They run outside the sandbox"),
    webSearch: off("Let a delegation turn on Codex's web search"),
  })
  .refine(({ defaultSandbox, maxSandbox }) => SANDBOXES.indexOf(defaultSandbox) <= SANDBOXES.indexOf(maxSandbox), {
    path: ["defaultSandbox"],
    error: "it is wider than codex.maxSandbox",
  })
  .refine(({ model, allowedModels }) => !model || !allowedModels || allowedModels.includes(model), {
    path: ["model"],
    error: "it is not one of codex.allowedModels",
  });

export const settingsSchema = z.strictObject({
  $schema: z.string().optional(),
  roots: words("The folders that may hold projects. Without any, the current folder"),
  port: port.default(3333).describe("The port of `trestle start`; 0 picks a free one"),
  profile: profile.default("chat").describe("The set of tools to serve"),
  approvals: approvals.prefault({}),
  followJobs: z.boolean().default(true).describe("Show a card in the chat that says when a job or an approval ends"),
  files: files.prefault({}),
  commands: commands.prefault({}),
  languageServers: languageServerSettings.prefault({}),
  limits: limits.prefault({}),
  proxy: proxy.prefault({}),
  codex: codex.prefault({}),
  tunnels,
  gateway: gateway.prefault({}),
  consult: consultSettings.prefault({}),
  ...sourceSettings,
});

export type Settings = z.infer<typeof settingsSchema>;

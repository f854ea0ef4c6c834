import * as z from "zod";
import { TrestleError } from "../base/errors.js";
import { clip, lines } from "../base/wording.js";
import { problemsOf } from "./errors.js";
import { type Mode, namesWork, workRefused } from "./routes.js";

const ALWAYS_NEEDED = ["send", "observe", "capture", "stable_identity"] as const;
export const CAPABILITIES = [...ALWAYS_NEEDED, "chat_pro", "deep_research"] as const;
const FOR_MODE = { "chat-pro": "chat_pro", "deep-research": "deep_research" } as const;

export const manifestSchema = z
  .looseObject({
    identity: z.string().max(500).optional().describe("Names this installation. It never enters a receipt"),
    family: z.enum(["native-control-style", "oracle-style"]),
    kind: z.enum(["browser-thread-bridge", "saved-browser-session"]),
    capabilities: z
      .union([z.array(z.string()), z.record(z.string(), z.boolean())], { error: "it must be a list of names" })
      .describe(`${ALWAYS_NEEDED.join(", ")}, and chat_pro or deep_research. Never work`),
  })
  .describe("An adapter of your own, which carries a prompt to ChatGPT and reports what it sees");

export type AdapterName = "paste" | "inbox" | "browser" | "own";

export interface Adapter {
  /** `own` comes from a manifest. Trestle runs none of its code: it takes the steps itself. */
  name: AdapterName;
  identity?: string;
  family: string;
  kind: string;
  capabilities: (typeof CAPABILITIES)[number][];
  /** It sees ChatGPT's page, and so must report it before it may send. */
  seesPage: boolean;
}

const BUILT_IN: Adapter[] = [
  {
    name: "paste",
    family: "manual",
    kind: "clipboard",
    capabilities: ["send", "capture", "chat_pro", "deep_research"],
    seesPage: false,
  },
  // Deep Research calls no tool that writes, so it could never answer.
  { name: "inbox", family: "mcp", kind: "inbox", capabilities: ["send", "capture", "chat_pro"], seesPage: false },
  // The agent's own browser, which a skill of the plugin tells it how to use.
  {
    name: "browser",
    family: "native-control-style",
    kind: "browser-thread-bridge",
    capabilities: [...CAPABILITIES],
    seesPage: true,
  },
];

/** An adapter that cannot carry the mode is an error: there is no fallback to another. */
export function builtInAdapter(name: string, mode: Mode): Adapter {
  if (namesWork(name)) throw workRefused(`The adapter ${clip(name, 40)} is refused.`);
  const adapter = BUILT_IN.find((each) => each.name === name);
  if (!adapter) {
    const next = `Use one of: ${BUILT_IN.map((each) => each.name).join(", ")}.`;
    throw new TrestleError("invalid_arguments", `There is no adapter ${clip(name, 40)}.`, next);
  }
  if (!adapter.capabilities.includes(FOR_MODE[mode])) {
    throw new TrestleError("invalid_arguments", `The adapter ${name} cannot carry mode ${mode}.`, "Use paste.");
  }
  return adapter;
}

/** Names every problem of the manifest at once. */
export function ownAdapter(manifest: unknown, mode: Mode): Adapter {
  const { data, error } = manifestSchema.safeParse(manifest);
  const fields = z.record(z.string(), z.unknown()).safeParse(manifest).data ?? {};
  const listed = namesIn(fields.capabilities);
  const listsWork = [fields, ...Object.values(fields)].flatMap(namesIn).some(namesWork);
  const missing = [...ALWAYS_NEEDED, FOR_MODE[mode]].filter((name) => !listed.includes(name));
  const problems = lines(
    ...problemsOf(error),
    missing.length > 0 && `capabilities: it lacks ${missing.join(", ")}`,
    listsWork && "It lists work.",
  );
  if (listsWork) throw workRefused(`The adapter's manifest is refused.\n${problems}`);
  if (problems || !data) {
    const next = "Correct it; docs/schemas has its schema and an example.";
    throw new TrestleError("invalid_arguments", `The adapter's manifest is refused.\n${problems}`, next);
  }
  const capabilities = CAPABILITIES.filter((name) => listed.includes(name));
  return { name: "own", identity: data.identity, family: data.family, kind: data.kind, capabilities, seesPage: true };
}

/** The items of a list, or the keys that an object sets to true. */
function namesIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.filter((item) => typeof item === "string");
  return value && typeof value === "object"
    ? Object.entries(value).flatMap(([key, on]) => (on === true ? key : []))
    : [];
}

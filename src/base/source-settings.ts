import * as z from "zod";
import { ceiling, off, word } from "./setting-kinds.js";

/** An address that paths are added to. */
function baseUrl(protocol: RegExp, error: string) {
  return z
    .url({ protocol, error, abort: true })
    .refine((url) => !/^[^/]*\/\/[^/]*@|[?#]/.test(url), "it cannot hold credentials, a query or a fragment");
}

export const httpsUrl = baseUrl(/^https$/, "it must be an https:// address");
const timeout = z.int().positive().max(600_000);

const auth = z
  .strictObject({
    type: z.enum(["bearer", "oauth2"]).describe("How the API is signed in to"),
    token_env: word.optional().describe("The variable that holds the token"),
    token_file: word.optional().describe("The file that holds the token"),
    token_url: httpsUrl.optional().describe("Where OAuth's client credentials grant is made"),
    client_id: word.optional().describe("The client of that grant"),
    client_secret_env: word.optional().describe("The variable that holds the client's secret"),
    client_secret_file: word.optional().describe("The file that holds the client's secret"),
    scope: word.optional().describe("The scope that the grant asks for"),
  })
  .refine(
    (given) =>
      given.token_url
        ? given.client_id && (given.client_secret_env || given.client_secret_file)
        : given.token_env || given.token_file,
    "it needs token_env or token_file, or else token_url, client_id and client_secret_env or client_secret_file",
  );

// A pattern would match nothing, and its field would be shown.
const fieldName = z
  .string()
  .trim()
  .regex(/^[^*/[\],.$][^*/[\],]*$/, "it must be one name, such as password or users.email");

const everySource = {
  id: z
    .string()
    .regex(/^[\w.-]{1,80}$/, "it must be 1 to 80 letters, digits, dots, dashes or underscores")
    .describe("The name that tools give as `source`"),
  description: z.string().max(2000).optional().describe("What the model is told of the source"),
  max_rows: z.int().positive().default(200).describe("The most rows in one result or one change"),
  max_bytes: ceiling("The most data in one result, if that is less than limits.resultBytes"),
  timeout_ms: timeout.default(10_000).describe("A query is stopped after this long"),
  redact: z.array(fieldName).default([]).describe("Fields whose values are never shown"),
};
const path = word.describe("The file");
const alwaysReadOnly = z.literal(true, "only a sqlite source can be changed").default(true);

const source = z.discriminatedUnion("kind", [
  z.strictObject({
    ...everySource,
    kind: z.literal("sqlite"),
    path,
    read_only: z.boolean().default(true).describe("`false` allows `data_change`"),
  }),
  z.strictObject({ ...everySource, kind: z.literal("json_file"), path, read_only: alwaysReadOnly }),
  z.strictObject({
    ...everySource,
    kind: z.literal("http_readonly"),
    url: httpsUrl.describe("Every request and redirect stays under this address"),
    auth: auth.optional(),
    read_only: alwaysReadOnly,
  }),
]);

const sources = z.array(source).superRefine((list, context) => {
  for (const [index, { id }] of list.entries()) {
    if (list.findIndex((other) => other.id === id) < index)
      context.addIssue({ code: "custom", path: [index, "id"], message: "another source has this id" });
  }
});

const web = z.strictObject({
  enabled: off("Offer `web_fetch`, and with `web.searxngUrl` also `web_search`"),
  searxngUrl: baseUrl(/^https?$/, "it must be an http:// or https:// address")
    .optional()
    .describe("The SearXNG instance that `web_search` asks"),
  maxBytes: z
    .int()
    .positive()
    .max(2 ** 26)
    .default(5 * 2 ** 20)
    .describe("The largest page, after decompression"),
  timeoutMs: timeout.default(20_000).describe("The longest download, redirects included"),
});

export const sourceSettings = {
  sources: sources.default([]).describe("Databases, JSON files and APIs: see [Data](sources.md)"),
  web: web.prefault({}),
  screenshot: z.strictObject({ enabled: off("Offer `screenshot`") }).prefault({}),
};

export type Source = z.infer<typeof source>;
export type SqliteSource = Extract<Source, { kind: "sqlite" }>;
export type HttpSource = Extract<Source, { kind: "http_readonly" }>;

import * as z from "zod";
import { port, word } from "./setting-kinds.js";

export function isLoopback(url: URL | null): boolean {
  return ["127.0.0.1", "localhost", "[::1]"].includes(url?.hostname ?? "");
}

/** Whether what is sent to `url` is safe on the way: it is HTTPS, or stays on this machine. */
export function isSecureUrl(url: URL | null): url is URL {
  return url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback(url));
}

/** People paste the address with or without `/mcp`. No other path works, since OAuth's metadata lies at the root. */
export const publicUrl = z
  .string()
  .trim()
  .refine((text) => isSecureUrl(URL.parse(text)), { error: "it must be an https:// address", abort: true })
  .refine((text) => /^\/(?:mcp\/?)?$/.test(new URL(text).pathname), "it can have no path but /mcp")
  .transform((text) => new URL(text).origin);

export const TUNNEL_FIELDS = {
  tunnelId: z
    .string()
    .trim()
    .regex(/^tunnel_[a-z0-9_]{32,40}$/, "it must be tunnel_ and 32 letters or digits"),
  /** A value that starts with a dash would be read as a flag by the program that gets it. */
  argument: z
    .string()
    .trim()
    .regex(/^[^\s-]\S*$/, "it must be one word that does not start with a dash"),
  hostname: z.hostname("it must be a bare host name"),
};
const { tunnelId, argument, hostname } = TUNNEL_FIELDS;
const bin = word.optional().describe("The program, if it is not on PATH");

export const tunnelSchema = z.discriminatedUnion("kind", [
  z.strictObject({
    kind: z.literal("openai"),
    tunnelId: tunnelId.describe("The tunnel's id on the OpenAI Platform"),
    bin,
  }),
  z.strictObject({
    kind: z.literal("tailscale"),
    httpsPort: z.literal([443, 8443, 10_000]).default(443).describe("Funnel's public port"),
    bin,
  }),
  z
    .strictObject({
      kind: z.literal("cloudflare"),
      name: argument.optional().describe("A named tunnel. Without one, the address changes at every start"),
      hostname: hostname.optional().describe("The named tunnel's public name"),
      bin,
    })
    .refine(({ name, hostname }) => !name === !hostname, "a named tunnel needs name and hostname; a quick one neither"),
  z.strictObject({
    kind: z.literal("relay"),
    host: argument.describe("As ssh takes it: NAME, USER@HOST or ssh://USER@HOST:PORT"),
    publicUrl: publicUrl.describe("The server's public address"),
    remotePort: port.min(1).default(8081).describe("The tunnel's port on the server"),
    sshConfig: word.optional().describe("An ssh settings file to use in place of ~/.ssh/config"),
    bin,
  }),
]);

export type TunnelSettings = z.infer<typeof tunnelSchema>;
export type TunnelKind = TunnelSettings["kind"];

export const tunnels = z
  .array(tunnelSchema)
  .refine((all) => new Set(all.map(({ kind }) => kind)).size === all.length, "there can be one of each kind")
  .default([])
  .describe("The ways in from ChatGPT: see [the tunnels](chatgpt.md#a-tunnel-that-lasts)");

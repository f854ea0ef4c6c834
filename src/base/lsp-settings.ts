import * as z from "zod";
import { word } from "./setting-kinds.js";

const server = z.strictObject({
  language: word.describe("The language's id in the protocol, such as `cpp`"),
  extensions: z
    .array(z.string().regex(/^\.?[\w+-]+$/, "it must be a file's ending, such as .cpp"))
    .min(1)
    .describe("The endings of its files. This server replaces the built-in one for them"),
  command: z.array(word).min(1).describe("The program and its arguments. It must speak on standard input and output"),
  options: z.record(word, z.unknown()).optional().describe("Sent as its initialization options, and as its settings"),
});

export const languageServerSettings = z.strictObject({
  enabled: z.boolean().default(true).describe("Use language servers for `outline`, renames and new type errors"),
  idleSec: z.number().positive().max(86_400).default(300).describe("A server stops after this long without a call"),
  servers: z.array(server).default([]).describe("Servers for further languages"),
});

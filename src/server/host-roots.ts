import { fileURLToPath } from "node:url";
import {
  CLIENT_CAPABILITIES_META_KEY,
  inputRequired,
  inputResponse,
  type Root,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import * as z from "zod";

const ANSWER_MS = 5000;
const rootsCapable = z.object({ roots: z.object({}) });

export const askForRoots = { roots: inputRequired.listRoots() };

/** The folders that the host has open now. Undefined if it must first be sent `askForRoots`. */
export async function hostRoots(
  server: Server,
  { mcpReq }: ServerContext,
  capabilities: unknown,
): Promise<string[] | undefined> {
  if (!rootsCapable.safeParse(capabilities).success) return [];
  const response = inputResponse(mcpReq.inputResponses, "roots");
  if (response.kind === "roots") return foldersOf(response.roots);
  // From revision 2026-07-28 on, a server sends no requests of its own.
  if (CLIENT_CAPABILITIES_META_KEY in (mcpReq.envelope ?? {})) return mcpReq.inputResponses ? [] : undefined;
  const listed = await server.listRoots(undefined, { timeout: ANSWER_MS }).catch(() => undefined);
  return foldersOf(listed?.roots ?? []);
}

/** A root on another machine stays as it is written, and so is refused as outside Trestle's roots. */
function foldersOf(roots: Root[]): string[] {
  return roots.map(({ uri }) => (/^file:\/\/(?:localhost)?\//.test(uri) ? fileURLToPath(uri) : `/${uri}`));
}

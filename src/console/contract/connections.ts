import * as z from "zod";
import { type Done, id, nothing } from "./common.js";

export const CONNECTION_INPUTS = {
  health: nothing,
  permissions: nothing,
  setMode: z.object({ mode: z.enum(["normal", "auto"]) }),
  forget: z.object({ id }),
  revoke: z.object({ id }),
  pair: z.object({ scope: z.enum(["read", "write"]) }),
  pairPhone: nothing,
  confirmPhone: z.object({ code: z.string().max(100) }),
  unpairPhone: z.object({ id }),
  signOut: nothing,
};

export interface ConnectionOutputs {
  health: { name: string; state: "ok" | "warn" | "broken"; detail: string; fix?: string }[];
  permissions: Permissions;
  setMode: Done;
  forget: Done;
  revoke: Done;
  pair: { code: string; expiresAt: number };
  pairPhone: { url: string; expiresAt: number; warning?: string };
  confirmPhone: Done;
  unpairPhone: Done;
  signOut: Done;
}

export interface Permissions {
  mode: "normal" | "auto";
  remembered: { id: string; project: string; action: string }[];
  grants: { id: string; client: string; origin: string; allows: string; usedAt: number }[];
  phones: { id: string; name: string; url: string; usedAt: number; problem?: string }[];
  publicUrls: string[];
}

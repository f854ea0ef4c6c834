import * as z from "zod";
import { type Done, id, nothing } from "./common.js";

export const CONNECTION_INPUTS = {
  health: nothing,
  permissions: nothing,
  setMode: z.object({ mode: z.enum(["normal", "auto"]) }),
  forget: z.object({ id }),
  revoke: z.object({ id }),
  pair: z.object({ scope: z.enum(["read", "write"]) }),
  signOut: nothing,
};

export interface ConnectionOutputs {
  health: { name: string; state: "ok" | "warn" | "broken"; detail: string; fix?: string }[];
  permissions: Permissions;
  setMode: Done;
  forget: Done;
  revoke: Done;
  pair: { code: string; expiresAt: number };
  signOut: Done;
}

export interface Permissions {
  mode: "normal" | "auto";
  remembered: { id: string; project: string; action: string }[];
  grants: { id: string; client: string; origin: string; allows: string; usedAt: number }[];
  publicUrls: string[];
}

import type * as z from "zod";
import { TrestleError } from "../base/errors.js";
import { clip } from "../base/wording.js";

export function problemsOf(error: z.ZodError | undefined): string[] {
  const issues = error?.issues.slice(0, 10) ?? [];
  return issues.map(({ path, message }) => clip([path.join("."), message].filter(Boolean).join(": "), 300));
}

export function notApproved(what: string): TrestleError {
  return new TrestleError("conflict", `The ${what} is not the one that the owner approved.`, "Try again.");
}

export function tampered(cause: string): TrestleError {
  return new TrestleError("verification_failed", cause, "Do not rely on this consultation. Start a new one.");
}

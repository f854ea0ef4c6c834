import * as z from "zod";
import type { ShownDiff } from "../../base/shown-diff.js";

export const id = z.string().min(1).max(200);
export const project = z.string().min(1);
export const digest = z.string();
export const nothing = z.object({});

export interface Done {
  message: string;
  /** It must not be missed, so it does not go by itself. */
  stays?: boolean;
}

/** What a button would do now. It is refused once `digest` is out of date. Null means that `known` still is current. */
export interface Review {
  digest: string;
  effect: string;
  diff?: ShownDiff;
}

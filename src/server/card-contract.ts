// What the server and the card in the chat both know.

import * as z from "zod";

/** The key in a result's `_meta`, which hosts give to the card and keep from the model. */
export const CARD_KEY = "trestle/approval";
export const ANSWER_TOOL = "answer_approval";

export const cardSchema = z.object({
  id: z.string(),
  project: z.string(),
  action: z.string(),
  reason: z.string(),
  detail: z.string(),
  diff: z.string(),
  /** Some of the texts are only the start of what would be approved. */
  isCut: z.boolean(),
  /** What the button sends back. */
  value: z.string(),
});

/** Why an answer was not taken. */
export const refusalSchema = z.object({ reason: z.string() });

export type Card = z.infer<typeof cardSchema>;

// What the server and the card in the chat both know.

import * as z from "zod";

/** The keys in a result's `_meta`, which hosts give to the card and keep from the model. */
export const CARD_KEY = "trestle/approval";
export const FOLLOW_KEY = "trestle/follow";
export const ANSWER_TOOL = "answer_approval";
export const FOLLOW_TOOL = "follow_card";

/** A card that `answers` has the buttons of `approvals.card`. One that `follows` can only read a state. */
export type CardRole = "answers" | "follows";

/** A job or an approval to follow. `value` opens its state and nothing else. */
export const followedSchema = z.object({ id: z.string(), title: z.string(), value: z.string() });

export const cardSchema = z.object({
  id: z.string(),
  project: z.string(),
  action: z.string(),
  reason: z.string(),
  detail: z.string(),
  diff: z.string(),
  /** Some of the texts are only the start of what would be approved. */
  isCut: z.boolean(),
  /** A card in an older chat lacks it. */
  isMasked: z.optional(z.boolean()),
  /** What the button sends back. */
  value: z.string(),
  followed: followedSchema,
});

/** Why an answer was not taken. */
export const refusalSchema = z.object({ reason: z.string() });

export const progressSchema = z.object({
  status: z.string(),
  /** The last line of a job's output, or what it waits for. */
  latest: z.string(),
  /** Once it has ended, the words for the chat. They hold nothing that a model or a command wrote. */
  message: z.string().optional(),
  /** This card is the one to send the message by itself. */
  shouldSend: z.boolean(),
});

export type Followed = z.infer<typeof followedSchema>;
export type Progress = z.infer<typeof progressSchema>;
export type Card = z.infer<typeof cardSchema>;

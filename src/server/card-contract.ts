// What the server and the card in the chat both know.

/** The key in a result's `_meta`, which hosts give to the card and keep from the model. */
export const CARD_KEY = "trestle/approval";
export const ANSWER_TOOL = "answer_approval";

export interface Card {
  id: string;
  project: string;
  action: string;
  reason: string;
  detail: string;
  diff: string;
  /** What the button sends back. */
  value: string;
}

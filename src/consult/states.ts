const UNSENT = ["draft", "authorized", "prepared"] as const;
const UNDER_WAY = ["committing", "committed", "generating"] as const;
const SHORTFALLS = ["partial", "incomplete", "blocked", "unknown"] as const;
export const OUTCOMES = ["complete", ...SHORTFALLS] as const;
export const STATES = [...UNSENT, ...UNDER_WAY, ...OUTCOMES] as const;

export type State = (typeof STATES)[number];

/** The states in which each step may be taken. None leads back to `prepared` from a later state. */
export const LEGAL = {
  authorize: ["draft"],
  preflight: ["authorized", "prepared"],
  "begin-submit": ["prepared"],
  "confirm-submit": ["committing"],
  observe: ["committed", "generating", ...SHORTFALLS],
  capture: ["committed", "generating", ...OUTCOMES],
  recover: [...UNDER_WAY, ...SHORTFALLS],
  compress: OUTCOMES,
  verify: OUTCOMES,
  finalize: OUTCOMES,
  cancel: [...UNSENT, ...UNDER_WAY, ...SHORTFALLS],
} satisfies Record<string, readonly State[]>;

export type Step = keyof typeof LEGAL;

/** Every step but `authorize`, which only the owner may take. */
export type AdapterStep = Exclude<Step, "authorize">;
export const ADAPTER_STEPS = Object.keys(LEGAL).filter((step): step is AdapterStep => step !== "authorize");

export const ACKNOWLEDGEMENTS = ["acknowledged", "handed-over", "doubtful"] as const;
export const ANSWER_SOURCES = ["owner", "inbox", "agent"] as const;
export type AnswerSource = (typeof ANSWER_SOURCES)[number];

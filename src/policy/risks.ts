export interface Risk {
  level: "high" | "medium" | "low";
  text: string;
}

/** What the owner stands to lose by a yes, gravest first. No word of these comes from a model. */
const RISKS = {
  unconfined: [
    "high",
    "It runs outside the sandbox. It can read your credentials, change any of your files and use the network.",
  ],
  hooks: [
    "high",
    "Git runs other programs with your rights, outside the sandbox. Hooks can change or add files that are not shown here.",
  ],
  protected: [
    "high",
    "Another program, such as your editor or CI, will run or obey what is written, with your rights.",
  ],
  secrets: ["high", "The model may get to see passwords or keys. That cannot be taken back."],
  publishes: ["high", "It publishes these commits. Trestle cannot take them back."],
  tool: ["medium", "That server runs outside the sandbox. Trestle cannot see or undo what it does."],
  network: ["medium", "It can send what it reads, such as your code, to the hosts listed."],
  sends: ["medium", "The text goes to ChatGPT, and cannot be taken back."],
  download: ["medium", "The file comes from a host that anyone could own."],
  remote: ["medium", "Git connects to the remote with your credentials."],
  data: ["medium", "It changes your data. The old rows are backed up, but a rollback does not restore them."],
  deletes: ["medium", "It deletes files in the project. Those that cannot be rebuilt are saved first."],
  unasked: ["medium", "You will be asked less often, in every chat."],
  usage: ["low", "It spends your Codex allowance."],
  sandboxed: ["low", "It runs in the sandbox. You can undo what it changes in the project."],
  edits: ["low", "It changes files in the project. You can undo that."],
  repository: ["low", "It changes the repository on this machine. Nothing is published."],
} as const satisfies Record<string, [Risk["level"], string]>;

type RiskKind = keyof typeof RISKS;

/** An entry that is false does not apply. */
export type RiskKinds = readonly (RiskKind | false | undefined)[];

/** The low risks reassure, so they are left out beside a high one. */
export function describeRisks(kinds: RiskKinds): Risk[] {
  const named = new Set<unknown>(kinds);
  const risks = Object.entries(RISKS).flatMap(([kind, [level, text]]) => (named.has(kind) ? [{ level, text }] : []));
  return risks[0]?.level === "high" ? risks.filter(({ level }) => level !== "low") : risks;
}

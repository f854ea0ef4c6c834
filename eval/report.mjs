const WAYS = { codex: "Codex alone", chat: "Chat through Trestle", both: "Both" };

const shown = (number) => (Number.isNaN(number) ? "unknown" : number.toLocaleString("en"));

/** A Markdown table with one row for each way and set of instructions. Each figure is a sum over the attempts. */
export function report(results) {
  const groups = new Map();
  for (const result of results) {
    const key = `${WAYS[result.way]} | ${result.instructions ?? ""}`;
    groups.set(key, [...(groups.get(key) ?? []), result]);
  }
  const columns = {
    "Chat calls": ({ chat }) => chat.calls,
    "Codex calls": ({ codex }) => codex.calls,
    Approvals: ({ approvals }) => approvals,
    "Chat tokens": ({ chat }) => chat.input + chat.output,
    "Codex input tokens": ({ codex }) => codex.input,
    "Of those cached": ({ codex }) => codex.cached,
    "Codex output tokens": ({ codex }) => codex.output,
    "Cut short": ({ error }) => (error ? 1 : 0),
  };
  const heads = ["Way", "Instructions", "Solved", ...Object.keys(columns)];
  const rows = Array.from(groups, ([key, all]) => [
    key,
    `${all.filter(({ solved }) => solved).length} of ${all.length}`,
    ...Object.values(columns).map((pick) => shown(all.reduce((sum, each) => sum + pick(each), 0))),
  ]);
  return [heads, heads.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

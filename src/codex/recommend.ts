import { EFFORTS, type Effort, type Settings } from "../base/settings-schema.js";
import { type Choice, choose, usableModels } from "./models.js";
import type { v2 } from "./protocol.js";

export const PRIORITIES = ["quality", "balanced", "latency", "cost"] as const;
const EFFORT_SHIFT = { quality: 1, balanced: 0, latency: -1, cost: -2 };

/** Families of models, cheapest first. */
const FAMILIES = ["luna", "terra", "sol", "astra"];

interface Tier {
  kind: string;
  family: string;
  effort: Effort;
}

const EVERYDAY: Tier = { kind: "everyday work", family: "sol", effort: "medium" };

/** The first whose words occur in the task applies. */
const TIERS: [RegExp, Tier][] = [
  [/\b(?:open-ended|research|from scratch|greenfield)/i, { kind: "open-ended work", family: "astra", effort: "ultra" }],
  [
    /\b(?:race|deadlock|concurren|security|vulnerab|architect|root cause|flaky|memory leak|corrupt|algorithm|intermittent)/i,
    { kind: "a hard problem", family: "astra", effort: "xhigh" },
  ],
  [
    /\b(?:rename|typo|reformat|formatting|lint|bump|boilerplate|docstring|comments?\b|list (?:all|the)|find (?:all|where))/i,
    { kind: "mechanical work", family: "luna", effort: "low" },
  ],
  [
    /\b(?:refactor|migrat|across|several files|multiple files|end.to.end|integrat|review)/i,
    { kind: "work across files", family: "sol", effort: "high" },
  ],
];

/** A rule of thumb from the task's words, within the catalog and the ceilings. It costs no model call. */
export function recommend(
  catalog: readonly v2.Model[],
  ceilings: Settings["codex"],
  task: string,
  priority: (typeof PRIORITIES)[number],
): Choice & { kind: string } {
  const tier = TIERS.find(([words]) => words.test(task))?.[1] ?? EVERYDAY;
  const distance = ({ model, upgrade }: v2.Model) => {
    const family = FAMILIES.findIndex((name) => model.endsWith(name));
    return (family === -1 ? FAMILIES.length : Math.abs(family - FAMILIES.indexOf(tier.family))) + (upgrade ? 0.5 : 0);
  };
  // The catalog lists the newest first, and the sort keeps that order among equals.
  const [nearest] = usableModels(catalog, ceilings).sort((a, b) => distance(a) - distance(b));
  const effort = EFFORTS[Math.min(EFFORTS.indexOf(tier.effort) + EFFORT_SHIFT[priority], EFFORTS.length - 1)];
  return { ...choose(catalog, ceilings, { model: nearest?.model, effort }), kind: tier.kind };
}

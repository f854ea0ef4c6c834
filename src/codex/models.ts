import { askUser, TrestleError } from "../base/errors.js";
import { EFFORTS, type Effort, type Settings } from "../base/settings-schema.js";
import type { v2 } from "./protocol.js";

const BUILT_IN_DEFAULT = "gpt-5.6-luna";

type Ceilings = Settings["codex"];

export interface Choice {
  model: string;
  effort: Effort;
  /** Where the choice differs from what was asked, and why. */
  notes: string[];
}

export function isAllowed(model: string, { allowedModels }: Ceilings): boolean {
  return allowedModels?.includes(model) ?? true;
}

/** The models that a caller is offered, newest first. */
export function usableModels(catalog: readonly v2.Model[], ceilings: Ceilings): v2.Model[] {
  return catalog.filter(({ model, hidden }) => !hidden && isAllowed(model, ceilings));
}

export function configuredModel({ model, allowedModels }: Ceilings): string {
  return model ?? allowedModels?.[0] ?? BUILT_IN_DEFAULT;
}

/** The configured model, or what the catalog names as its upgrade. `allowedModels` pins it. */
export function defaultModel(catalog: readonly v2.Model[], ceilings: Ceilings): string {
  const configured = configuredModel(ceilings);
  const upgrade = catalog.find(({ model }) => model === configured)?.upgrade;
  return upgrade && isAllowed(upgrade, ceilings) && catalog.some(({ model }) => model === upgrade)
    ? upgrade
    : configured;
}

export function effortsOf(model: v2.Model): Effort[] {
  return EFFORTS.filter((effort) =>
    model.supportedReasoningEfforts.some(({ reasoningEffort }) => reasoningEffort === effort),
  );
}

/** Codex forwards any model and effort unchecked, so they are checked here, against the catalog and the ceilings. */
export function choose(
  catalog: readonly v2.Model[],
  ceilings: Ceilings,
  asked: { model?: string; effort?: Effort },
): Choice {
  const name = asked.model ?? defaultModel(catalog, ceilings);
  const usable = usableModels(catalog, ceilings).map(({ model }) => model);
  const others = `Usable models: ${usable.join(", ") || "none"}.`;
  const entry = catalog.find(({ model }) => model === name);
  if (!entry) {
    const next = asked.model ? "Name one of them." : askUser("set codex.model to one of them.");
    throw new TrestleError("unknown_model", `This Codex account has no model ${name}. ${others}`, next);
  }
  if (!isAllowed(name, ceilings)) {
    throw new TrestleError("over_limit", `codex.allowedModels rules out ${name}. ${others}`, "Name one of them.");
  }

  const rank = (effort: Effort) => EFFORTS.indexOf(effort);
  const wanted = asked.effort ?? ceilings.effort;
  const ceiling = rank(ceilings.maxEffort ?? "ultra");
  const [effort] = effortsOf(entry)
    .filter((each) => rank(each) <= ceiling)
    .sort((a, b) => Math.abs(rank(a) - rank(wanted)) - Math.abs(rank(b) - rank(wanted)));
  if (!effort) {
    throw new TrestleError("over_limit", `${name} has no effort within codex.maxEffort.`, "Name another model.");
  }
  const why = rank(wanted) > ceiling ? "is above codex.maxEffort" : `is not one that ${name} has`;
  return { model: name, effort, notes: effort === wanted ? [] : [`Effort ${wanted} ${why}, so it is ${effort}.`] };
}

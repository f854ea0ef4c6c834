import { askUser, TrestleError } from "../base/errors.js";
import { EFFORTS, type Effort, type Settings } from "../base/settings-schema.js";
import type { v2 } from "./protocol.js";

const BUILT_IN_DEFAULT = "gpt-5.6-luna";
/** For a catalog that no longer lists the default, and so cannot name its upgrade. */
const KNOWN_UPGRADE = "gpt-6-luna";
/** The `id` of a model that only the owner's custom provider has. */
const OF_PROVIDER = "provider";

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

/**
 * Codex lists OpenAI's models whatever the provider. If the owner has named a model of a custom provider, in Codex's
 * settings or in Trestle's, such models come first and the others are hidden.
 */
export function withProviderModels(catalog: v2.Model[], config: v2.Config, ceilings: Ceilings): v2.Model[] {
  const [template] = catalog;
  const provider = config.model_provider ?? "openai";
  const named = new Set([config.model, ceilings.model, ...(ceilings.allowedModels ?? []), config.review_model]);
  const own = [...named].flatMap((name) => (name && !catalog.some(({ model }) => model === name) ? name : []));
  if (provider === "openai" || own.length === 0 || !template) return catalog;
  const efforts = EFFORTS.map((reasoningEffort) => ({ reasoningEffort, description: "" }));
  const entries = own.map((model) => ({
    ...template,
    ...{ id: OF_PROVIDER, model, description: `From the provider ${provider}.`, upgrade: null, hidden: false },
    isDefault: model === config.model,
    supportedReasoningEfforts: efforts,
  }));
  return [...entries, ...catalog.map((entry) => ({ ...entry, hidden: !named.has(entry.model), isDefault: false }))];
}

/** The catalog's own default, if the owner has left the model to Trestle. */
export function fallbackModel(catalog: readonly v2.Model[], ceilings: Ceilings): v2.Model | undefined {
  if (ceilings.model || ceilings.allowedModels) return undefined;
  return catalog.find(({ isDefault }) => isDefault);
}

/** The configured model, or what the catalog names as its upgrade. `allowedModels` pins it. */
export function defaultModel(catalog: readonly v2.Model[], ceilings: Ceilings): string {
  const configured = configuredModel(ceilings);
  const has = (name: string) => catalog.some(({ model }) => model === name);
  const fallback = fallbackModel(catalog, ceilings);
  if (fallback?.id === OF_PROVIDER) return fallback.model;
  if (fallback && !has(configured)) return has(KNOWN_UPGRADE) ? KNOWN_UPGRADE : fallback.model;
  const upgrade = catalog.find(({ model }) => model === configured)?.upgrade;
  return upgrade && isAllowed(upgrade, ceilings) && has(upgrade) ? upgrade : configured;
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
  // A custom provider's models cannot be listed, so a name that the owner's settings lack is left to it.
  const entry = catalog.find(({ model }) => model === name) ?? catalog.find(({ id }) => id === OF_PROVIDER);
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
  const notes = effort === wanted ? [] : [`Effort ${wanted} ${why}, so it is ${effort}.`];
  const lacksOurs = !catalog.some(({ model }) => model === BUILT_IN_DEFAULT || model === KNOWN_UPGRADE);
  if (!asked.model && lacksOurs && entry === fallbackModel(catalog, ceilings))
    notes.push(`This account has no ${BUILT_IN_DEFAULT}, so the model is the catalog's default, ${name}.`);
  return { model: name, effort, notes };
}

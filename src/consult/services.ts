import type { Home } from "../base/home.js";
import type { Store } from "../base/store.js";
import type { Roots } from "../policy/roots.js";
import { Consultations } from "./consultations.js";
import { Desktop } from "./desktop.js";
import { Runs } from "./runs.js";

export function consultServices(below: { store: Store; home: Home; roots: Roots; env: NodeJS.ProcessEnv }) {
  const { store, home, roots, env } = below;
  const key = () => home.key("receipts");
  return { consultations: new Consultations(new Runs(store, home), new Desktop(roots, env), key) };
}

import type { Home } from "../base/home.js";
import type { Locks } from "../base/locks.js";
import type { Store } from "../base/store.js";
import type { Roots } from "../policy/roots.js";
import { Consultations } from "./consultations.js";
import { CycleStore } from "./cycle/cycle-store.js";
import { Cycles } from "./cycle/cycles.js";
import { Executions } from "./cycle/executions.js";
import { Recorder, type RecorderParts } from "./cycle/recorder.js";
import { Desktop } from "./desktop.js";
import { Runs } from "./runs.js";

interface Dependencies extends Omit<RecorderParts, "store" | "executions"> {
  store: Store;
  home: Home;
  locks: Locks;
  roots: Roots;
  env: NodeJS.ProcessEnv;
}

export function consultServices(services: Dependencies) {
  const { store, home, locks, roots, env } = services;
  const key = () => home.key("receipts");
  const consultations = new Consultations(new Runs(store, home), new Desktop(roots, env), key);
  const parts = { ...services, consultations, store: new CycleStore(store, locks), executions: new Executions(store) };
  return { consultations, cycles: new Cycles({ ...parts, recorder: new Recorder(parts) }) };
}

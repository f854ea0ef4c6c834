import type { Home } from "../base/home.js";
import type { Locks } from "../base/locks.js";
import type { Settings } from "../base/settings-schema.js";
import type { Store } from "../base/store.js";
import type { Repositories } from "../git/repositories.js";
import type { Roots } from "../policy/roots.js";
import { Consultations } from "./consultations.js";
import { CycleStore } from "./cycle/cycle-store.js";
import { Cycles } from "./cycle/cycles.js";
import { Evidence } from "./cycle/evidence.js";
import { Executions } from "./cycle/executions.js";
import { Recorder, type RecorderParts } from "./cycle/recorder.js";
import { Reviews } from "./cycle/reviews.js";
import { Desktop } from "./desktop.js";
import { Runs } from "./runs.js";

interface Dependencies extends Omit<RecorderParts, "store" | "executions" | "evidence"> {
  store: Store;
  home: Home;
  locks: Locks;
  roots: Roots;
  settings: Settings;
  repositories: Repositories;
  env: NodeJS.ProcessEnv;
}

export function consultServices(services: Dependencies) {
  const { store, home, locks, roots, settings, repositories, checkpoints, env } = services;
  const [runs, desktop, executions] = [new Runs(store, home), new Desktop(roots, env), new Executions(store)];
  const isConnected = settings.tunnels.length > 0 || Boolean(settings.gateway.publicUrl);
  const evidence = new Evidence(executions, checkpoints);
  const shared = { ...services, store: new CycleStore(store, locks), runs, desktop, executions, evidence, isConnected };
  const parts = { ...shared, recorder: new Recorder(shared) };
  const cycles = new Cycles(parts);
  const consultations = new Consultations(runs, desktop, repositories, () => home.key("receipts"));
  return { consultations, cycles, reviews: new Reviews(cycles, parts) };
}

import type { Home } from "../base/home.js";
import type { Locks } from "../base/locks.js";
import type { Log } from "../base/log.js";
import type { Store } from "../base/store.js";
import type { Commands } from "../commands/commands.js";
import type { Checkpoints } from "../history/checkpoints.js";
import type { Jobs } from "../jobs/jobs.js";
import type { Roots } from "../policy/roots.js";
import { Consultations } from "./consultations.js";
import { CycleStore } from "./cycle/cycle-store.js";
import { Cycles } from "./cycle/cycles.js";
import { Executions } from "./cycle/executions.js";
import { Recorder } from "./cycle/recorder.js";
import { Desktop } from "./desktop.js";
import { Runs } from "./runs.js";

interface Below {
  store: Store;
  home: Home;
  locks: Locks;
  log: Log;
  roots: Roots;
  jobs: Jobs;
  checkpoints: Checkpoints;
  commands: Commands;
  env: NodeJS.ProcessEnv;
}

export function consultServices(below: Below) {
  const { store, home, locks, roots, env } = below;
  const key = () => home.key("receipts");
  const consultations = new Consultations(new Runs(store, home), new Desktop(roots, env), key);
  const parts = { ...below, consultations, ledger: new CycleStore(store, locks), executions: new Executions(store) };
  return { consultations, cycles: new Cycles({ ...parts, recorder: new Recorder(parts) }) };
}

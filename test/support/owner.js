import { Home } from "../../src/base/home.ts";
import { Locks } from "../../src/base/locks.ts";
import { Store } from "../../src/base/store.ts";
import { Approvals } from "../../src/policy/approvals.ts";
import { Audit } from "../../src/policy/audit.ts";

/** Answers as `trestle approve` does. */
export function approve({ env }, id) {
  const home = new Home(env.TRESTLE_HOME);
  const [store, locks] = [new Store(home.path("store", "trestle.db")), new Locks(home)];
  try {
    new Approvals(store, locks, new Audit(store), {}).answer(id, "approved", "cli");
  } finally {
    locks.close();
    store.close();
  }
}

import { TrestleError } from "../../base/errors.js";
import type { Locks } from "../../base/locks.js";
import type { Store } from "../../base/store.js";
import { clip } from "../../base/wording.js";
import type { Project } from "../../policy/project.js";
import type { Cycle } from "./cycle.js";
import { checksOf } from "./reply.js";

/** Where cycles are kept. A change reads, judges and saves inside `exclusively`. */
export class CycleStore {
  constructor(
    private readonly store: Store,
    private readonly locks: Locks,
  ) {}

  exclusively<T>(project: Project, work: () => T | Promise<T>): Promise<T> {
    return this.locks.withLock(`cycles-${project.key}`, work);
  }

  /** `alongside` writes whatever must be saved with the cycle or not at all. */
  save(cycle: Cycle, alongside?: () => void): void {
    const { id, taskId, project } = cycle;
    this.store.transaction(() => {
      alongside?.();
      const record = JSON.stringify(cycle);
      this.store.insert("cycles", { id, taskId, project, record, updatedAt: Date.now() });
    });
  }

  /** Unlike `save`, this keeps the cycle's place among those that wait. */
  markFetched({ id, iteration }: Cycle): void {
    this.store.run("UPDATE cycles SET record = json_set(record, '$.fetched', ?) WHERE id = ?", iteration, id);
  }

  find(id: string): Cycle | undefined {
    return this.select("WHERE id = ?", id.trim())[0];
  }

  get(id: string): Cycle {
    const cycle = this.find(id);
    if (cycle) return cycle;
    if (!this.store.get("SELECT 1 FROM consultations WHERE id = ?", id.trim()))
      throw new TrestleError("not_found", `There is no cycle ${clip(id, 60)}.`, "Check the run's id.");
    throw new TrestleError("out_of_order", `${id} has no cycle yet.`, "Set INIT first, with the goal as the message.");
  }

  /** Those changed last come first. */
  latest(limit: number): Cycle[] {
    return this.select("ORDER BY rowid DESC LIMIT ?", limit);
  }

  ofTask(taskId: string): Cycle[] {
    return this.select("WHERE taskId = ? ORDER BY rowid DESC", taskId.trim());
  }

  ofProject({ root }: Project): Cycle[] {
    return this.select("WHERE project = ? ORDER BY rowid DESC", root);
  }

  /** Those whose reply is due, oldest first. */
  waiting(): Cycle[] {
    return this.select("WHERE record ->> '$.isWaiting' ORDER BY rowid LIMIT ?", -1);
  }

  private select(clause: string, value: string | number): Cycle[] {
    const rows = this.store.all<{ record: string }>(`SELECT record FROM cycles ${clause}`, value);
    return rows.map(({ record }) => {
      const cycle: Omit<Cycle, "checks"> & Partial<Cycle> = JSON.parse(record);
      // The first release stored only a plan's text.
      return { ...cycle, checks: cycle.checks ?? checksOf(cycle.plan ?? "") };
    });
  }
}

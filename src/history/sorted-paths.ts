/**
 * A set of paths for checking one of git's listings against another. Both come in the same order, so the next path asked
 * for is nearly always the next one held. A `Set` would hash every path twice, which is a tenth of a large checkpoint.
 */
export class SortedPaths implements Iterable<string> {
  private readonly paths: string[];
  private readonly deleted = new Set<number>();
  private next = 0;

  /** The paths must all differ. */
  constructor(paths: readonly string[]) {
    // Git orders bytes, and JavaScript UTF-16 units, which is not quite the same.
    this.paths = paths.toSorted();
  }

  get size(): number {
    return this.paths.length - this.deleted.size;
  }

  has(path: string): boolean {
    if (this.paths[this.next] !== path) {
      this.next = this.firstFrom(path);
      if (this.paths[this.next] !== path) return false;
    }
    return !this.deleted.has(this.next++);
  }

  delete(path: string): boolean {
    const had = this.has(path);
    if (had) this.deleted.add(this.next - 1);
    return had;
  }

  [Symbol.iterator](): Iterator<string> {
    return this.paths.filter((_, index) => !this.deleted.has(index)).values();
  }

  private firstFrom(path: string): number {
    let [low, high] = [0, this.paths.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.paths[middle] ?? "") < path) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

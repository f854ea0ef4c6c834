/** Finds runs of lines in a file without reading all of it for each. White space at a line's end does not count. */
export class LineFinder {
  private index?: Map<string, number[]>;

  constructor(private readonly lines: readonly string[]) {}

  get length(): number {
    return this.lines.length;
  }

  matchesAt(run: readonly string[], start: number): boolean {
    const fits = start >= 0 && start + run.length <= this.length;
    return fits && run.every((line, offset) => trimmedEnd(line) === trimmedEnd(this.lines[start + offset] ?? ""));
  }

  matchesExactlyAt(run: readonly string[], start: number): boolean {
    return run.every((line, offset) => line === this.lines[start + offset]);
  }

  /** The first `most` places of `run` at or after `from`. */
  starts(run: readonly string[], from: number, most: number): number[] {
    const { places, offset } = this.rarestLine(run);
    const starts: number[] = [];
    for (let next = firstFrom(places, from + offset); next < places.length && starts.length < most; next++) {
      const start = (places[next] ?? 0) - offset;
      if (this.matchesAt(run, start)) starts.push(start);
    }
    return starts;
  }

  /** The last place of each run, if all are to follow one another. It is -1 for one that has no room. */
  latestStarts(runs: readonly (readonly string[])[]): number[] {
    let end = this.length;
    const backwards = runs.toReversed().map((run) => {
      if (run.length === 0) return end;
      const { places, offset } = this.rarestLine(run);
      let next = firstFrom(places, end - run.length + offset + 1) - 1;
      while (next >= 0 && !this.matchesAt(run, (places[next] ?? 0) - offset)) next--;
      end = next < 0 ? -1 : (places[next] ?? 0) - offset;
      return end;
    });
    return backwards.reverse();
  }

  /** The first line at or after `from` that is `text`, however indented; failing that, the first that contains it. */
  lineWith(text: string, from: number): number | undefined {
    const places = this.placesOf(text);
    const whole = places[firstFrom(places, from)];
    if (whole !== undefined) return whole;
    for (let at = from; at < this.length; at++) if (this.lines[at]?.includes(text)) return at;
    return undefined;
  }

  private rarestLine(run: readonly string[]): { places: number[]; offset: number } {
    return run
      .map((line, offset) => ({ places: this.placesOf(line), offset }))
      .reduce((rarest, each) => (each.places.length < rarest.places.length ? each : rarest));
  }

  private placesOf(line: string): number[] {
    if (!this.index) {
      this.index = new Map();
      for (const [at, key] of this.lines.map(trimmed).entries()) {
        if (!this.index.get(key)?.push(at)) this.index.set(key, [at]);
      }
    }
    return this.index.get(trimmed(line)) ?? [];
  }
}

/** The index in `sorted` of the first number that is at least `least`. */
function firstFrom(sorted: readonly number[], least: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] ?? 0) < least) low = middle + 1;
    else high = middle;
  }
  return low;
}

// `trim` would also take a no-break space or a byte-order mark.
function trimmedEnd(line: string): string {
  let end = line.length;
  while (line[end - 1] === " " || line[end - 1] === "\t") end--;
  return line.slice(0, end);
}

function trimmed(line: string): string {
  return trimmedEnd(line).replace(/^[ \t]+/, "");
}

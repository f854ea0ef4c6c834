import type { ChildProcess } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

const SAMPLE_MS = 40;
const MOST_SPANS = 5000;
/** A file's time comes from a clock that lags by up to a tick of the kernel's. */
export const CLOCK_LAG_MS = 15;

interface Tree {
  /** Outside the sandbox, a command can have a daemon write for it. */
  isConfined: boolean;
  /** How many of its processes only wait for commands. */
  servers: number;
  last?: Usage;
}

interface Usage {
  processes: number;
  bytes: number;
}

/** A time in which the job read or wrote something, or may have. */
interface Span {
  from: number;
  to: number;
  hadCommand: boolean;
}

/**
 * When a job's processes were at work. Linux does not say who wrote a file, but it counts what each process reads and
 * writes. A file that got new bytes while those counts stood still was written by someone else.
 */
export class Activity {
  private readonly trees = new Map<number, Tree>();
  private readonly spans: Span[] = [];
  private sampledAt = 0;
  private timer?: NodeJS.Timeout;

  /** Follows a process and its descendants until it exits. A server, such as Codex's, is idle when it is given. */
  watch(child: ChildProcess, { isConfined = false, isServer = false }): void {
    const { pid } = child;
    if (!pid) return;
    // It may have begun a moment ago.
    if (this.trees.size === 0) this.sampledAt = Date.now() - SAMPLE_MS;
    this.trees.set(pid, { isConfined, servers: isServer ? (usageOf(pid)?.processes ?? Number.POSITIVE_INFINITY) : 0 });
    this.timer ??= setTimeout(() => this.sample(), SAMPLE_MS).unref();
    child.once("exit", () => {
      this.sample();
      this.trees.delete(pid);
    });
  }

  /** Whether it is certain that the job wrote no bytes between these two times of a file. */
  wasQuiet(from: number, to: number): boolean {
    const isSampled = this.trees.size > 0 ? to + CLOCK_LAG_MS <= this.sampledAt : this.spans.length > 0;
    return isSampled && !this.spans.some((span) => span.from <= to + CLOCK_LAG_MS && span.to >= from);
  }

  /** Whether a command was at work between two times, such as one that an earlier command left in the background. */
  hadCommand(from: number, to: number): boolean {
    return this.spans.some((span) => span.hadCommand && span.from <= to + CLOCK_LAG_MS && span.to > from);
  }

  /** Brings the record up to now. */
  sample(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.trees.size === 0) return;
    const startedAt = Date.now();
    let [isActive, hadCommand] = [false, false];
    for (const [pid, tree] of this.trees) {
      const usage = usageOf(pid);
      isActive ||= !tree.isConfined || !usage || usage.bytes !== tree.last?.bytes;
      hadCommand ||= Math.max(usage?.processes ?? 1, tree.last?.processes ?? 1) > tree.servers;
      tree.last = usage;
    }
    if (isActive) this.add({ from: this.sampledAt, to: Date.now(), hadCommand });
    this.sampledAt = startedAt;
    const pause = Math.max(SAMPLE_MS, Math.min(50 * (Date.now() - startedAt), 5 * SAMPLE_MS));
    this.timer = setTimeout(() => this.sample(), pause).unref();
  }

  private add(span: Span): void {
    const { spans } = this;
    const last = spans.at(-1);
    if (last && last.to >= span.from && last.hadCommand === span.hadCommand) last.to = span.to;
    else spans.push(span);
    // The oldest spans become one, which only makes less certain.
    if (spans.length > MOST_SPANS) spans.splice(0, 2, { from: 0, to: spans[1]?.to ?? 0, hadCommand: true });
  }
}

/** A process's counts include those of its children that have ended. Undefined off Linux, or if one has just ended. */
function usageOf(root: number): Usage | undefined {
  const pids = [String(root)];
  let bytes = 0;
  try {
    for (const pid of pids) {
      const counts = readFileSync(`/proc/${pid}/io`, "utf8").matchAll(/^(?:.char|write_bytes): (\d+)/gm);
      for (const [, count] of counts) bytes += Number(count);
      for (const thread of readdirSync(`/proc/${pid}/task`)) {
        pids.push(...(readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8").match(/\d+/g) ?? []));
      }
    }
  } catch {
    return undefined;
  }
  return { processes: pids.length, bytes };
}

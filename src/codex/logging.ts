// What Codex does, as entries of the job's log.

import { isInside, pathFrom } from "../base/paths.js";
import { commandLine, firstLine } from "../base/wording.js";
import { Transcript } from "../commands/transcript.js";
import type { JobLog } from "../jobs/log.js";
import type { Masker } from "../policy/masker.js";
import type { Project } from "../policy/project.js";
import type { v2 } from "./protocol.js";
import { ending, pathsOf, withoutShell } from "./steps.js";

export type ProcessLog = ReturnType<typeof logProcess>;

/** Logs an item that is complete. A command that ran is logged as a process, because Codex does not report them all. */
export function logItem(log: JobLog, { root, masker }: Project, item: v2.ThreadItem): void {
  if (item.type === "agentMessage") log.add("message", masker.mask(item.text));
  else if (item.type === "mcpToolCall") log.add("tool", `${item.server}.${item.tool}`, item.status);
  else if (item.type === "commandExecution" && item.status === "declined")
    log.add("command", masker.mask(withoutShell(item.command)), "refused");
  else if (item.type === "fileChange") {
    const paths = pathsOf(item.changes).map((path) => (isInside(path, root) ? pathFrom(root, path) : path));
    log.add("patch", masker.mask(paths.join(", ")), item.status === "declined" ? "refused" : item.status);
  }
}

export function logProcess(log: JobLog, { masker }: Project, argv: readonly string[]) {
  const [shell, flag, script = ""] = argv;
  const isScript = argv.length === 3 && withoutShell(`${shell} ${flag} script`) === "script";
  const { output, end } = log.add("command", masker.mask(isScript ? script : commandLine(argv)));
  const append = (text: string) => {
    try {
      output.append(text);
    } catch {
      // The disk is full. Codex still has to hear the output, and the job's own writes report the cause.
    }
  };
  const transcriptFor = ([first = masker, ...others]: readonly Masker[]) => {
    const masked = (text: string) => others.reduce((result, other) => other.mask(result), text);
    const showUnfinished = (line: string) => {
      output.unfinished = masked(line);
    };
    return new Transcript(first, (text) => append(masked(text)), showUnfinished);
  };
  // Each stream has its own, or a line of one could land inside a secret of the other.
  const transcripts = new Map<string, Transcript>();
  const flush = () => {
    for (const transcript of transcripts.values()) transcript.end();
  };
  return {
    flush,
    write(stream: string, piece: string, maskers: readonly Masker[]): void {
      const transcript = transcripts.get(stream) ?? transcriptFor(maskers);
      transcripts.set(stream, transcript);
      transcript.write(piece);
    },
    exit(code: number): void {
      flush();
      end(ending(code));
    },
    refuse(reason: string): void {
      append(masker.mask(firstLine(reason, 500)));
      end("not run");
    },
  };
}

import { type ErrorCode, type NextStep, TrestleError } from "../base/errors.js";
import { builtPath } from "../base/installation.js";
import { launch } from "../base/programs.js";
import { duration } from "../base/wording.js";
import { cleanEnvironment } from "../policy/environment.js";
import type { Message, Tasks } from "./child.entry.js";

const DISPLAY_VARIABLES = [
  "DISPLAY",
  "XAUTHORITY",
  "WAYLAND_DISPLAY",
  "XDG_SESSION_TYPE",
  "XDG_SESSION_ID",
  "XDG_RUNTIME_DIR",
  "DBUS_SESSION_BUS_ADDRESS",
  "SESSIONNAME",
];

type Outcome<Name extends keyof Tasks> = Awaited<ReturnType<Tasks[Name]>>;

export interface Bounds {
  timeoutMs: number;
  signal?: AbortSignal;
  /** For the error of a task that does not finish: its code, what the task is called, and the next step. */
  failure: { code: ErrorCode; what: string; next: NextStep };
}

/**
 * Runs a task in a process of its own. A thread would not do: one that is inside SQLite or a display server's library
 * cannot be stopped, and a panic in either ends the whole process.
 */
export class ChildRunner {
  constructor(private readonly env: NodeJS.ProcessEnv) {}

  run<Name extends keyof Tasks>(
    task: Name,
    input: Parameters<Tasks[Name]>[0],
    { timeoutMs, signal, failure: { code, what, next } }: Bounds,
  ): Promise<Outcome<Name>> {
    const child = launch(process.execPath, [builtPath("child.js")], {
      env: cleanEnvironment(this.env, DISPLAY_VARIABLES),
      serialization: "advanced",
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      killSignal: "SIGKILL",
      signal,
    });
    let timer: NodeJS.Timeout | undefined;
    return new Promise<Outcome<Name>>((resolve, reject) => {
      const fail = (how: string) => reject(new TrestleError(code, `${what} ${how}.`, next));
      child.on("message", (message: Message<Outcome<Name>>) => {
        if (message === "started")
          timer = setTimeout(fail, timeoutMs, `was stopped at its time limit of ${duration(timeoutMs)}`);
        else if ("value" in message) resolve(message.value);
        else reject(new TrestleError(message.code, message.reason, message.next));
      });
      child.on("error", (error) => fail(signal?.aborted ? "was cancelled" : `could not be run: ${error.message}`));
      child.on("close", (exitCode, ending) => fail(`ended its process (${ending ?? `exit code ${exitCode}`})`));
      child.send({ task, input, timeoutMs });
    }).finally(() => {
      clearTimeout(timer);
      child.kill("SIGKILL");
    });
  }
}

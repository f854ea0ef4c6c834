import { once } from "node:events";
import { connect } from "node:net";
import { runInNewContext } from "node:vm";
import { hint } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { platform } from "../base/platform/index.js";
import type { Jobs } from "../jobs/jobs.js";
import type { Project } from "../policy/project.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import type { Commands, Prepared } from "./commands.js";

const PAGE_BYTES = 2 ** 20;
const MATCH_MS = 500;

/** What a command that keeps running is waited for. */
export interface Readiness {
  /** Is polled. Once true, it stays true. */
  isMet(jobId: string): boolean;
  met: string;
  notMet(): string;
}

interface Context {
  project: Project;
  sandbox: Sandbox;
  commands: Commands;
  jobs: Jobs;
}

/** A number is a port, and anything else a pattern. Call it before the command starts. */
export async function readiness(waitFor: string, command: Prepared, context: Context): Promise<Readiness> {
  return /^\d+$/.test(waitFor) ? forPort(Number(waitFor), command, context) : forPattern(waitFor, context);
}

async function forPort(port: number, { sandboxed }: Prepared, { project, sandbox }: Context): Promise<Readiness> {
  if (port < 1 || port > 65_535)
    throw new TrestleError("invalid_arguments", `${port} is not a port.`, `To wait for that text, give "(${port})".`);
  const served = () => sandbox.servedPorts(project).map((each) => each.port);
  // A Linux sandbox has its own network, so a service of the owner's on the same port does not count.
  const isOpen = async () => (sandboxed && platform.sandbox === "bubblewrap" ? served().includes(port) : accepts(port));
  if (await isOpen()) {
    const next = hint`Use the server that is there, end it with job_cancel, or choose another port.`;
    throw new TrestleError("port_in_use", `Nothing was started: port ${port} is open already.`, next);
  }
  let isMet = false;
  return {
    isMet() {
      if (!isMet)
        void isOpen().then(
          (answer) => (isMet ||= answer),
          () => {},
        );
      return isMet;
    },
    met: `Port ${port} is open.`,
    notMet: () => `Port ${port} is not open yet.${served().length > 0 ? ` Open ports: ${served().join(", ")}.` : ""}`,
  };
}

async function accepts(port: number): Promise<boolean> {
  const answers = ["127.0.0.1", "::1"].map((host) => {
    const socket = connect({ host, port });
    return once(socket, "connect", { signal: AbortSignal.timeout(1000) }).finally(() => socket.destroy());
  });
  return (await Promise.allSettled(answers)).some(({ status }) => status === "fulfilled");
}

function forPattern(pattern: string, { jobs, commands }: Context): Readiness {
  let [offset, isMet, isRegex] = [0, false, true];
  const matches = (text: string): boolean => {
    if (text.includes(pattern)) return true;
    try {
      // The time limit keeps a pattern that backtracks without end from stopping the server.
      const test = 'new RegExp(pattern, "im").test(text)';
      return isRegex && text !== "" && runInNewContext(test, { pattern, text }, { timeout: MATCH_MS });
    } catch {
      isRegex = false;
      return false;
    }
  };
  return {
    isMet(jobId) {
      while (!isMet) {
        const { text, end, total } = jobs.output(jobId).page(offset, PAGE_BYTES);
        isMet = matches(end < total ? text : text + commands.unfinishedLine(jobId));
        offset = end;
        if (end >= total || text === "") break;
      }
      return isMet;
    },
    met: "The output has matched wait_for.",
    notMet: () =>
      `The output has not matched wait_for yet.${isRegex ? "" : " As a regex it is invalid or too slow, so it was taken as plain text."}`,
  };
}

import { fingerprint } from "../base/ids.js";
import { pathFrom } from "../base/paths.js";
import { platform } from "../base/platform/index.js";
import { commandLine, lines } from "../base/wording.js";
import type { JobSteps } from "../history/job-steps.js";
import type { ApprovalRequest, Approvals } from "../policy/approvals.js";
import type { Project } from "../policy/project.js";
import { describeHosts, type Host } from "../sandbox/proxy.js";
import type { Allowed, CommandRequest } from "./assess.js";

interface Judged {
  request: CommandRequest;
  verdict: Allowed;
  sandboxed: boolean;
  noSandbox?: string;
  hosts?: Host[];
  readable?: string[];
}

/** What the owner must be asked before a command runs, if anything. */
export async function commandApproval(
  { approvals, jobSteps }: { approvals: Approvals; jobSteps: JobSteps },
  project: Project,
  { request, verdict, sandboxed, noSandbox, hosts, readable = [] }: Judged,
): Promise<ApprovalRequest | undefined> {
  if (verdict.bucket === "safe" && sandboxed) return undefined;
  const folder = pathFrom(project.root, request.cwd);
  const run = `Run ${commandLine(request.argv)}${folder === "." ? "" : ` in ${folder}`}`;
  if (!sandboxed) {
    const reason = noSandbox ? `no sandbox holds on this machine: ${noSandbox}` : "it asks to leave the sandbox";
    const projectState = await jobSteps.beforeLeavingSandbox(project);
    return {
      action: `${run}, outside the sandbox and with all your rights`,
      reason,
      risks: ["unconfined"],
      ...projectState,
    };
  }
  const isDangerous = verdict.bucket === "dangerous";
  if (!isDangerous && approvals.mode === "auto") return undefined;

  const detail =
    hosts &&
    lines(describeHosts(hosts), platform.sandbox !== "bubblewrap" && "On this system also every service on localhost.");
  const named = request.hosts?.length ? ` and ${request.hosts.join(", ")}` : "";
  const grantsText =
    (hosts ? `, with network to package registries${named}` : "") +
    (readable.length > 0 ? `, reading ${readable.join(", ")}` : "");
  const grants = [
    ...(isDangerous && verdict.deletes ? ["delete"] : []),
    ...(hosts ? ["network", ...hosts.map(({ source: _, ...host }) => `reach ${JSON.stringify(host)}`)] : []),
    ...readable.map((path) => `read ${path}`),
  ];
  const action = run + grantsText;
  const command = { ...splitVariables(request.argv), grants, grantsText, action };
  const rememberAs = fingerprint([request.argv, folder, detail ?? false, ...readable]);
  if (approvals.rules.allow(project.root, rememberAs, command)) return undefined;
  const reason = isDangerous ? verdict.reason : "it runs the project's code, in the sandbox";
  const deletes = isDangerous && verdict.deletes;
  const risks = [readable.length > 0 && "secrets", hosts && "network", deletes ? "deletes" : "sandboxed"] as const;
  return { action, reason, risks, detail, rememberAs, command };
}

/** A command with variables is judged as `env NAME=value ...`. */
function splitVariables(argv: string[]): { words: string[]; variables: string[] } {
  const start = argv[0] === "env" ? argv.findIndex((word, index) => index > 0 && !/^\w+=/.test(word)) : 0;
  const isPlain = start > 0 && !argv[start]?.startsWith("-");
  return isPlain ? { words: argv.slice(start), variables: argv.slice(1, start) } : { words: argv, variables: [] };
}

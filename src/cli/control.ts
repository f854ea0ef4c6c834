import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { readSmallText, splitLines } from "../base/text.js";
import { visible } from "../base/visible.js";
import { ago, count, lines, paragraphs } from "../base/wording.js";
import { startDetached } from "../connect/control.js";
import { describeChecks } from "../connect/doctor.js";
import { doctorsReport } from "../connect/doctor-report.js";
import { publicUrls, type ServerRecord, Servers } from "../connect/servers.js";
import type { TunnelState } from "../connect/supervisor.js";
import { restartServers, stopServers } from "../owner/servers.js";
import { type TransportEvent, TransportStatus } from "../server/transport-status.js";
import { configFlag, report, withoutSettings, withServices } from "./open.js";
import { stopConsole } from "./standalone-console.js";

export function serverJson(server: ServerRecord) {
  const { pid, version, origin, profile, roots, startedAt, gatewayOrigin, tunnels } = server;
  return {
    pid,
    version,
    url: `${origin}/mcp`,
    profile,
    roots,
    started_at: new Date(startedAt).toISOString(),
    gateway_url: gatewayOrigin && `${gatewayOrigin}/mcp`,
    public_urls: publicUrls(server),
    tunnels,
  };
}

export function tunnelLine({ kind, state, url, problem }: TunnelState): string {
  const trouble = problem && state !== "starting" ? `. ${problem.cause} ${problem.fix}` : "";
  return visible(`Tunnel ${kind} is ${state}${url ? ` at ${url}/mcp` : ""}${trouble}`);
}

function describeServer(server: ServerRecord): string {
  const { version, profile, origin, pid, startedAt, roots, gatewayOrigin, tunnels } = server;
  return lines(
    `Trestle ${version} serves profile ${profile} at ${origin}/mcp (process ${pid}, started ${ago(startedAt)})`,
    `  Roots: ${roots.join(", ")}`,
    gatewayOrigin && `  Gateway: ${gatewayOrigin}, for ${server.publicOrigins.join(", ") || "no public address yet"}`,
    ...tunnels.map(
      (tunnel) => `  ${tunnelLine(tunnel)}${tunnel.restarts > 0 ? ` (${count(tunnel.restarts, "restart")})` : ""}`,
    ),
  );
}

export function status(_flags: unknown, command: Command): Promise<void> {
  return withoutSettings(({ store, locks, settings, jobs, approvals }) => {
    const servers = new Servers(store, locks);
    const [all, main] = [servers.running(), servers.main()];
    const transports = new TransportStatus(store, settings).states();
    const [active, waiting] = [jobs.active().length, approvals.pending().length];
    const json = (event?: TransportEvent) =>
      event ? { time: new Date(event.time).toISOString(), what: event.what } : null;
    const text = (event?: TransportEvent) => (event ? `${ago(event.time)} (${event.what})` : "never");
    report(
      command,
      {
        running: main !== undefined,
        ...(main && serverJson(main)),
        servers: all.map(serverJson),
        doors: transports.map(({ channel, arrival, success }) => ({
          door: channel,
          last_arrival: json(arrival),
          last_success: json(success),
        })),
        active_jobs: active,
        waiting_approvals: waiting,
      },
      paragraphs(
        lines(...all.map(describeServer)) || "No trestle start is running.",
        lines(
          ...transports.map(
            ({ channel, arrival, success }) =>
              `${channel.padEnd(7)}  last arrival: ${text(arrival)}; last success: ${text(success)}`,
          ),
        ),
        `${count(active, "job")} at work, ${count(waiting, "approval")} waiting.`,
      ),
    );
    if (!main) process.exitCode = 1;
  });
}

export function stop(_flags: unknown, command: Command): Promise<void> {
  return withoutSettings(async (services) => {
    const running = await stopServers(services);
    const hadConsole = await stopConsole(services);
    const text = lines(
      ...running.map(({ origin }) => `Stopped the server at ${origin}.`),
      hadConsole && "Stopped the console.",
    );
    report(command, { stopped: running.map(({ pid }) => pid) }, text || "No trestle start was running.");
  });
}

export function restart(_flags: unknown, command: Command): Promise<void> {
  return withServices(command, async (services) => {
    const started = await restartServers(services);
    const first =
      started[0] ?? (await startDetached(services, { cwd: process.cwd(), args: configFlag(services, command) }));
    report(command, serverJson(first), lines(...[first, ...started.slice(1)].map(describeServer)));
  });
}

export function doctor({ quick }: { quick?: boolean }, command: Command): Promise<void> {
  return withServices(command, async (services) => {
    const { system, checks } = await doctorsReport(services, quick);
    const broken = checks.find(({ state }) => state === "broken");
    const verdict = broken ? `The first broken link: ${broken.name}.` : "Nothing is broken.";
    report(
      command,
      { ok: !broken, broken: broken?.name, system, checks },
      paragraphs(system, describeChecks(checks), verdict),
    );
    if (broken) process.exitCode = 1;
  });
}

export function logs({ lines: most, follow, json }: { lines: number; follow?: boolean; json?: boolean }) {
  return withoutSettings(async ({ home }) => {
    const path = home.path("logs", "trestle.log");
    const entries = () =>
      [`${path}.1`, path]
        .flatMap((file) => splitLines(readSmallText(file, 2 ** 24) ?? ""))
        .filter((row) => /^\{"time".*"\}$/.test(row));
    const print = (rows: string[]) => {
      for (const row of rows) console.log(json ? row : logLine(JSON.parse(row)));
    };
    const size = () => statSync(path, { throwIfNoEntry: false })?.size;
    let [seen, seenSize] = [entries(), size()];
    print(seen.slice(-most));
    if (seen.length === 0 && !follow && !json) console.log("The log is empty. trestle audit lists the calls.");
    for (; follow; await sleep(300)) {
      if (size() === seenSize) continue;
      const last = seen.at(-1) ?? "";
      [seenSize, seen] = [size(), entries()];
      print(seen.slice(seen.lastIndexOf(last) + 1));
    }
  });
}

function logLine({ time, event, detail }: Record<"time" | "event" | "detail", string>): string {
  return `${time} ${event}${detail ? `: ${splitLines(detail).map(visible).join("\n    ")}` : ""}`;
}

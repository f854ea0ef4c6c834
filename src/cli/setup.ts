import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Command } from "commander";
import * as z from "zod";
import { TrestleError } from "../base/errors.js";
import { entryAt, isInside, realPath } from "../base/paths.js";
import { platform } from "../base/platform/index.js";
import { expandHome } from "../base/settings.js";
import type { ApprovalMode } from "../base/settings-schema.js";
import { paragraphs } from "../base/wording.js";
import { chatgptSteps } from "../connect/chatgpt.js";
import { eventually } from "../connect/control.js";
import { checkConnection, describeChecks, type HealthCheck, prerequisites } from "../connect/doctor.js";
import { writeOwnFile } from "../connect/login-service.js";
import { probe } from "../connect/probe.js";
import { publicUrls, type ServerRecord, Servers } from "../connect/servers.js";
import { SettingsFile } from "../connect/settings-file.js";
import { relayInstructions } from "../connect/tunnels/relay.js";
import { issuePairingCode } from "../owner/clients.js";
import type { Host } from "../owner/plugin.js";
import { saveSettings, startAtLogin, startWithoutService, thisHost } from "../owner/setup.js";
import { Roots } from "../policy/roots.js";
import { TransportStatus } from "../server/transport-status.js";
import type { Services } from "../tools/services.js";
import { configFlag, report, withServices } from "./open.js";
import { offerPlugin } from "./plugin.js";
import { type Choice, Questions } from "./questions.js";
import { setUpTunnels, type TunnelFlags } from "./setup-tunnels.js";

const TUNNELS_UP_MS = 45_000;

type Answering = "owner" | "card" | "chat";

interface SetupFlags extends TunnelFlags {
  root?: string[];
  approvals?: Answering;
  mode?: ApprovalMode;
  port?: number;
  gatewayPort?: number;
  plugin?: Host[] | false;
  service?: boolean;
  start: boolean;
  yes?: boolean;
}

const ANSWERING: Choice<Answering>[] = [
  { value: "owner", label: "At this machine", hint: "in the console or a terminal; trusts nobody" },
  { value: "card", label: "Also with a button in the chat", hint: "trusts ChatGPT to keep the button from the model" },
  { value: "chat", label: "Also by saying yes in the chat", hint: "trusts the model, which could then approve itself" },
];

const MODES: Choice<ApprovalMode>[] = [
  { value: "auto", label: "Run them unasked", hint: "if the sandbox works; rm, the network and pushing still ask" },
  { value: "normal", label: "Ask me first" },
];

export async function setup(folders: string[], flags: SetupFlags, command: Command): Promise<void> {
  const ask = new Questions(flags.yes);
  const wantsService = await withServices(command, async (services) => {
    const needs = await prerequisites(services);
    console.error(`${describeChecks(needs)}\n`);
    const missing = needs.find(({ state }) => state === "broken");
    if (missing)
      throw new TrestleError("not_found", `Trestle needs ${missing.name}.`, "Install it, then run setup again.");

    const file = new SettingsFile(services.settingsFile);
    await askRoots([...folders, ...(flags.root ?? [])], ask, file, services);
    await askApprovals(flags, ask, file, services);
    const question = "And tests, builds and other ordinary commands?";
    const mode = await ask.one(flags.mode, question, MODES, services.approvals.mode);
    file.set(["port"], flags.port);
    file.set(["gateway", "port"], flags.gatewayPort);
    await setUpTunnels(flags, ask, file, services);
    const host = thisHost(services, configFlag(services, command));
    const hasService = existsSync(platform.loginService(host).path);
    const atLogin =
      flags.start && (await ask.confirm(flags.service, "Start Trestle when you log in?", true, hasService));
    saveSettings(services, file, mode);
    await offerPlugin(flags.plugin, ask, services);
    if (platform.shortcut) writeOwnFile(platform.shortcut(host));
    return atLogin;
  });

  await withServices(command, async (services) => {
    const saved = `The settings are in ${services.settingsFile}.`;
    if (!flags.start) return report(command, { settings_file: services.settingsFile }, `${saved} Next: trestle start`);
    // The server is restarted even if the settings are unchanged, since a key or a program may be new.
    const start = wantsService ? startAtLogin : startWithoutService;
    await verify(await start(services, configFlag(services, command)), saved, services, command);
  });
}

async function askRoots(
  given: string[],
  ask: Questions,
  file: SettingsFile,
  { home, settingsFile }: Services,
): Promise<void> {
  const had = z.array(z.string()).catch([]).parse(file.get("roots"));
  const narrowFolder = z
    .string()
    .trim()
    .min(1, "it is empty")
    // A folder that is dragged into a terminal, or copied as a path, comes in quotes.
    .transform((typed) => resolve(expandHome(typed.replace(/^(["'])(.*)\1$/, "$2"))))
    .refine((folder) => entryAt(realPath(folder))?.isDirectory(), { error: "there is no such folder", abort: true })
    .refine(
      (folder) => !new Roots([folder], [home.root]).objection(realPath(folder)),
      "it is private, or holds your whole home; pick the folder of your projects",
    );
  const question = "Which folder holds the projects that a model may work on?";
  const added: string[] = [];
  for (const folder of given) added.push(await ask.text("--root", folder, question, narrowFolder));
  if (given.length === 0) {
    const more = () => ask.confirm(undefined, `The roots are ${[...had, ...added].join(", ")}. Add another?`, false);
    while (had.length + added.length === 0 || (await more()))
      added.push(await ask.text("--root", undefined, question, narrowFolder));
  }
  const roots = [...had];
  for (const folder of added) {
    if (!roots.some((root) => isInside(folder, resolve(dirname(settingsFile), expandHome(root)))))
      file.set(["roots", roots.push(folder) - 1], folder);
  }
}

async function askApprovals(
  flags: SetupFlags,
  ask: Questions,
  file: SettingsFile,
  { settings }: Services,
): Promise<void> {
  const { fromChat, card } = settings.approvals;
  const had = fromChat ? "chat" : card ? "card" : "owner";
  const answering = await ask.one(flags.approvals, "How will you approve commits and risky commands?", ANSWERING, had);
  if (answering !== had) {
    file.set(["approvals", "card"], answering === "card");
    file.set(["approvals", "fromChat"], answering === "chat");
  }
}

async function verify(started: ServerRecord, saved: string, services: Services, command: Command): Promise<void> {
  const { store, locks, home, settings } = services;
  const now = () => new Servers(store, locks).running().find(({ lease }) => lease === started.lease) ?? started;
  const relay = settings.tunnels.find((tunnel) => tunnel.kind === "relay");
  if (relay) console.error(`${relayInstructions(relay)}\n`);
  if (started.tunnels.length > 0) console.error("Waiting for the tunnels…");
  await eventually(TUNNELS_UP_MS, () => now().tunnels.every(({ state }) => state !== "starting"));

  const failure = await probe(started, home.key("token"), "call");
  if (!failure) new TransportStatus(store, settings).disownLatest("http");
  const tools: HealthCheck = failure
    ? { name: "Tools", state: "broken", detail: failure }
    : { name: "Tools", state: "ok", detail: "a call was answered" };
  const checks = [
    tools,
    ...(await checkConnection(services)).filter(({ tunnel, state }) => state === "broken" || tunnel),
  ];
  const isHealthy = checks.every(({ state }) => state !== "broken");
  let code: string | undefined;
  const newCode = () => (code = issuePairingCode(services, { scope: "write", roots: null }, "cli").code);
  const next = isHealthy
    ? chatgptSteps(now(), settings, newCode) ||
      `With no tunnel, only clients on this machine can connect, at ${started.origin}/mcp.`
    : "Fix what is broken; Trestle keeps trying. trestle doctor checks again, and trestle setup then gives the clicks for ChatGPT.";
  report(
    command,
    {
      ok: isHealthy,
      settings_file: services.settingsFile,
      url: `${started.origin}/mcp`,
      public_urls: publicUrls(now()),
      pairing_code: code,
      checks,
    },
    paragraphs(
      describeChecks(checks),
      `${saved} Trestle runs in the background; trestle console shows what it does.`,
      next,
    ),
  );
  if (!isHealthy) process.exitCode = 1;
}

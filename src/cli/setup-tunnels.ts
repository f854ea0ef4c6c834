import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import type { ZodType } from "zod";
import { publicUrl, TUNNEL_FIELDS, type TunnelKind, tunnelSchema } from "../base/connect-settings.js";
import { TrestleError } from "../base/errors.js";
import { platform } from "../base/platform/index.js";
import { expandHome } from "../base/settings.js";
import { decode } from "../base/text.js";
import type { SettingsFile } from "../connect/settings-file.js";
import { findTunnelClient, OPENAI_KEY_FILE, TUNNELS_PAGE } from "../connect/tunnels/openai.js";
import { RELEASES } from "../connect/tunnels/openai-release.js";
import { installTunnelClient, registerTunnel, saveTunnelKey } from "../owner/setup.js";
import type { Services } from "../tools/services.js";
import type { Choice, Questions } from "./questions.js";

export interface TunnelFlags {
  tunnel?: (TunnelKind | "none")[];
  tunnelId?: string;
  keyFile?: string;
  download?: boolean;
  releaseUrl?: string;
  cloudflareName?: string;
  cloudflareHostname?: string;
  relayHost?: string;
  relayUrl?: string;
  relayPort?: number;
  sshConfig?: string;
}

const KINDS: Choice<TunnelKind>[] = [
  { value: "openai", label: "OpenAI Secure MCP Tunnel", hint: "nothing becomes public; needs an OpenAI Platform key" },
  { value: "tailscale", label: "Tailscale Funnel", hint: "a stable public address; needs Tailscale" },
  { value: "cloudflare", label: "Cloudflare", hint: "your own domain, or a random address for a trial" },
  { value: "relay", label: "Your own server, over SSH" },
];

/** Asks which tunnels to have, gets each ready, and notes it in `file`. Flags add to the tunnels that are there. */
export async function setUpTunnels(
  flags: TunnelFlags,
  ask: Questions,
  file: SettingsFile,
  services: Services,
): Promise<void> {
  const had = services.settings.tunnels.map(({ kind }) => kind);
  const implied = {
    openai: flags.tunnelId ?? flags.keyFile,
    tailscale: undefined,
    cloudflare: flags.cloudflareName ?? flags.cloudflareHostname,
    relay: flags.relayHost ?? flags.relayUrl ?? flags.relayPort ?? flags.sshConfig,
  };
  const named = KINDS.map(({ value }) => value).filter((kind) => flags.tunnel?.includes(kind) || implied[kind]);
  const byFlags = named.length > 0 || flags.tunnel !== undefined;
  const picked = byFlags ? named : await ask.several("How will ChatGPT reach Trestle? (space picks)", KINDS, had);
  const kept = byFlags && !flags.tunnel?.includes("none") ? [...had] : had.filter((kind) => picked.includes(kind));
  if (kept.length < had.length)
    file.set(
      ["tunnels"],
      kept.map((kind) => file.get("tunnels", had.indexOf(kind))),
    );

  for (const kind of picked) {
    const index = kept.includes(kind) ? kept.indexOf(kind) : kept.push(kind) - 1;
    const current = (key: string) => file.get("tunnels", index, key)?.toString();
    const answers = await questionsFor(kind, flags, ask, current);
    if (!file.get("tunnels", index)) file.set(["tunnels", index], { kind, ...answers });
    for (const [key, value] of Object.entries(answers)) file.set(["tunnels", index, key], value);

    const tunnel = tunnelSchema.parse(file.get("tunnels", index));
    if (tunnel.kind === "cloudflare") registerTunnel(services, tunnel);
    if (tunnel.kind === "openai") {
      await askKey(flags, ask, services);
      await getClient(tunnel.bin, flags, ask, services);
    }
  }
}

async function questionsFor(
  kind: TunnelKind,
  flags: TunnelFlags,
  ask: Questions,
  current: (key: string) => string | undefined,
) {
  const { tunnelId, argument, hostname } = TUNNEL_FIELDS;
  const field = (key: string, flag: string, given: string | undefined, question: string, schema: ZodType<string>) =>
    ask.text(flag, given, question, schema, current(key) ?? (key === "name" ? "trestle" : undefined));
  const { cloudflareName: name, cloudflareHostname: domain } = flags;
  switch (kind) {
    case "tailscale":
      return {};
    case "openai": {
      const question = `The tunnel's id, from ${TUNNELS_PAGE}`;
      return { tunnelId: await field("tunnelId", "--tunnel-id", flags.tunnelId, question, tunnelId) };
    }
    case "cloudflare": {
      const question = "Do you have a domain at Cloudflare? Without one, the address changes at every start";
      if (!(name ?? domain ?? current("name")) && !(await ask.confirm(undefined, question, false))) return {};
      const example = "Its hostname, such as trestle.example.com";
      return {
        name: await field("name", "--cloudflare-name", name, "The tunnel's name", argument),
        hostname: await field("hostname", "--cloudflare-hostname", domain, example, hostname),
      };
    }
    case "relay":
      return {
        host: await field("host", "--relay-host", flags.relayHost, "Your server, as you give it to ssh", argument),
        publicUrl: await field("publicUrl", "--relay-url", flags.relayUrl, "Its public https:// address", publicUrl),
        remotePort: flags.relayPort,
        sshConfig: flags.sshConfig && resolve(expandHome(flags.sshConfig)),
      };
  }
}

async function askKey({ keyFile }: TunnelFlags, ask: Questions, services: Services): Promise<void> {
  if (!keyFile && existsSync(services.home.path("keys", OPENAI_KEY_FILE))) return;
  const given = keyFile
    ? decode(keyFile === "-" ? await buffer(process.stdin) : readFileSync(expandHome(keyFile)))
    : await ask.secret("--key-file", "A runtime API key with Tunnels Read and Use");
  saveTunnelKey(services, given.trim());
}

async function getClient(
  bin: string | undefined,
  flags: TunnelFlags,
  ask: Questions,
  services: Services,
): Promise<void> {
  try {
    findTunnelClient(bin, services);
  } catch (missing) {
    if (bin) throw missing;
    const installer = platform.tunnelClientInstaller;
    const given = flags.download ?? (installer ? false : undefined);
    if (!(await ask.confirm(given, `Download tunnel-client from ${RELEASES}?`, true, false))) {
      const next = installer ? `Run: ${installer}` : "Install it, or give --download.";
      throw new TrestleError("not_found", "tunnel-client is not installed.", next);
    }
    console.error(`Installed ${await installTunnelClient(services, flags.releaseUrl ?? RELEASES)}`);
  }
}

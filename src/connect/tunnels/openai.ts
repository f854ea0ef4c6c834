import { chmodSync, existsSync, rmSync, writeFileSync } from "node:fs";
import * as z from "zod";
import { jsonAs } from "../../base/checked-json.js";
import type { TunnelSettings } from "../../base/connect-settings.js";
import { TrestleError } from "../../base/errors.js";
import { capture } from "../../base/programs.js";
import { ago } from "../../base/wording.js";
import { locate, type Tunnel, type TunnelServices, tunnelEnvironment } from "./tunnel.js";

export const OPENAI_KEY_FILE = "openai-tunnel";
export const TUNNELS_PAGE = "https://platform.openai.com/settings/organization/tunnels";
const KEY_FIX =
  "The key needs Tunnels Read and Use for this tunnel. Give another with: trestle setup --tunnel openai --key-file FILE";

/** A poll is held open for 30 s. */
const STALE_POLL_MS = 120_000;

/**
 * The health listener also serves the client's admin pages, to anyone who can connect. A socket's path may have only
 * about 100 bytes, so this one is relative to the tunnels' folder, in which the client runs.
 */
const HEALTH_SOCKET = "openai.sock";

const healthReport = z.object({ control_plane_poll: z.object({ value: z.number().default(0) }) });

export function findTunnelClient(bin: string | undefined, services: TunnelServices): string {
  const howToGet =
    "Run trestle setup, which offers the official release; on macOS: brew install openai/tools/tunnel-client";
  return locate(bin ?? "tunnel-client", services, howToGet, [services.home.path("tunnels")]);
}

/** OpenAI's Secure MCP Tunnel. It has no public address, and adds the local token on the last hop. */
export function openaiTunnel({ tunnelId, bin }: TunnelSettings & { kind: "openai" }, services: TunnelServices): Tunnel {
  const { home } = services;
  const [profile, urlFile] = [home.path("tunnels", "openai.yaml"), home.path("tunnels", "openai.url")];
  return {
    kind: "openai",
    remedies: [[/\b40[13]\b|unauthori[sz]ed|forbidden/i, KEY_FIX]],

    async prepare({ local }) {
      const program = findTunnelClient(bin, services);
      const key = home.path("keys", OPENAI_KEY_FILE);
      if (!existsSync(key)) throw new TrestleError("not_found", "The tunnel has no runtime key.", KEY_FIX);
      // The client does not restrict its socket, so the folder must.
      chmodSync(home.path("tunnels"), 0o700);
      rmSync(home.path("tunnels", HEALTH_SOCKET), { force: true });
      // Not Authorization: a header of that name from ChatGPT would replace it.
      const headers = { "X-Trestle-Token": `file:${home.path("keys", "token")}` };
      const settings = {
        config_version: 1,
        control_plane: { tunnel_id: tunnelId, api_key: `file:${key}` },
        mcp: {
          server_urls: [{ channel: "main", url: `http://127.0.0.1:${local}/mcp` }],
          extra_headers: headers,
          discovery_extra_headers: headers,
        },
        health: { unix_socket: HEALTH_SOCKET, url_file: urlFile },
        log: { level: "warn", format: "json" },
      };
      // JSON is YAML, and needs no care in quoting a path.
      writeFileSync(profile, `${JSON.stringify(settings, null, 2)}\n`, { mode: 0o600 });
      return { argv: [program, "run", "--profile-file", profile] };
    },

    async check() {
      const args = ["health", "--url-file", urlFile, "--json", "--require-control-plane-poll"];
      const options = { cwd: home.path("tunnels"), env: tunnelEnvironment(services), timeout: 10_000 };
      const { exitCode, stdout } = await capture(findTunnelClient(bin, services), args, options);
      // The client counts as healthy once it has ever polled, however long ago that was.
      const polledAt = (jsonAs(healthReport, stdout)?.control_plane_poll.value ?? 0) * 1000;
      const fix = `Check the network, the tunnel's id at ${TUNNELS_PAGE}, and the key. trestle logs has the client's own words.`;
      if (polledAt === 0) return { cause: "tunnel-client has not reached OpenAI.", fix };
      if (polledAt < Date.now() - STALE_POLL_MS)
        return { cause: `tunnel-client last reached OpenAI ${ago(polledAt)}.`, fix };
      return exitCode === 0
        ? undefined
        : { cause: "tunnel-client reaches OpenAI, but is not ready.", fix: "See trestle logs." };
    },
  };
}

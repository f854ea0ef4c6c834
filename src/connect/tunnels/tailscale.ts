import * as z from "zod";
import { jsonAs } from "../../base/checked-json.js";
import type { TunnelSettings } from "../../base/connect-settings.js";
import { TrestleError } from "../../base/errors.js";
import { capture } from "../../base/programs.js";
import { firstLine } from "../../base/wording.js";
import { reachGateway } from "./reach.js";
import { locate, type Tunnel, type TunnelServices, tunnelEnvironment } from "./tunnel.js";

const ENABLE = "Run `tailscale funnel 1` once by hand, follow its link to enable Funnel, and end it with Ctrl-C.";

/** The app puts no command on PATH. Its own program is the command, given TAILSCALE_BE_CLI. */
const MAC_APP = "/Applications/Tailscale.app/Contents/MacOS";

const status = z.object({ BackendState: z.literal("Running"), Self: z.object({ DNSName: z.string().min(1) }) });

/** Tailscale Funnel, in the foreground, so that the port is public only while Trestle holds it. */
export function tailscaleTunnel(
  { httpsPort, bin }: TunnelSettings & { kind: "tailscale" },
  services: TunnelServices,
): Tunnel {
  return {
    kind: "tailscale",
    remedies: [
      [/not enabled|not available/i, ENABLE],
      [/access denied/i, "Let your user run Funnel: sudo tailscale set --operator=$USER"],
      [/already (?:exists|serving|in use)/i, "Tailscale serves something else there. Set httpsPort to 8443 or 10000."],
    ],

    async prepare({ gateway }) {
      const program = locate(bin ?? "tailscale", services, "Install it from https://tailscale.com/download", [MAC_APP]);
      const options = { env: tunnelEnvironment(services), timeout: 10_000 };
      const { stdout, stderr } = await capture(program, ["status", "--json"], options);
      const name = jsonAs(status, stdout)?.Self.DNSName;
      if (!name) {
        const cause = `Tailscale is not signed in and running${stderr ? `: ${firstLine(stderr, 200)}` : "."}`;
        throw new TrestleError("system_error", cause, "Run: tailscale up");
      }
      const { origin } = new URL(`https://${name.replace(/\.$/, "")}:${httpsPort}`);
      return { argv: [program, "funnel", `--https=${httpsPort}`, String(gateway)], url: origin };
    },

    check: (url) =>
      reachGateway(url, services, `A new name can take ten minutes to be known. If it stays so: ${ENABLE}`),
  };
}

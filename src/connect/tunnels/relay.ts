import type { TunnelSettings } from "../../base/connect-settings.js";
import { expandHome } from "../../base/settings.js";
import { lines } from "../../base/wording.js";
import { reachGateway } from "./reach.js";
import { locate, type Tunnel, type TunnelServices } from "./tunnel.js";

type Relay = TunnelSettings & { kind: "relay" };

const SSH_OPTIONS = [
  "BatchMode=yes",
  "ExitOnForwardFailure=yes",
  "ServerAliveInterval=30",
  "ServerAliveCountMax=3",
  "ConnectTimeout=15",
  // A shared connection would keep the forward open after this ssh has ended.
  "ControlPath=none",
];

/** An SSH reverse tunnel to the owner's own server, which holds the public address. */
export function relayTunnel(settings: Relay, services: TunnelServices): Tunnel {
  const { host, publicUrl, remotePort, sshConfig, bin } = settings;
  return {
    kind: "relay",
    remedies: [
      [/Host key verification failed/, `Run ssh ${host} once by hand, and check the server's key.`],
      [/Permission denied/, `ssh must get in with a key and no prompt. Try: ssh-copy-id ${host}`],
      [
        /remote port forwarding failed/,
        `Port ${remotePort} is taken on the server, or forwarding is off there. After a lost connection it frees itself if sshd_config has ClientAliveInterval.`,
      ],
    ],

    async prepare({ gateway }) {
      const argv = [
        locate(bin ?? "ssh", services, "Install an OpenSSH client."),
        ...(sshConfig ? ["-F", expandHome(sshConfig)] : []),
        ...SSH_OPTIONS.flatMap((option) => ["-o", option]),
        ...["-N", "-R", `127.0.0.1:${remotePort}:127.0.0.1:${gateway}`, "--", host],
      ];
      return { argv, url: publicUrl };
    },

    check: (url) =>
      reachGateway(
        url,
        services,
        `On the server, ${publicUrl} must be proxied to 127.0.0.1:${remotePort}. trestle setup prints how.`,
      ),
  };
}

export function relayInstructions({ host, publicUrl, remotePort }: Relay): string {
  return lines(
    `On ${host}, pass ${publicUrl} on to the tunnel's end, with one of:`,
    `  sudo caddy reverse-proxy --from ${new URL(publicUrl).host} --to 127.0.0.1:${remotePort}`,
    `  sudo tailscale funnel --bg --https=${new URL(publicUrl).port || 443} ${remotePort}`,
    "And have sshd free the port after a lost connection:",
    "  echo 'ClientAliveInterval 30' | sudo tee /etc/ssh/sshd_config.d/trestle.conf && sudo systemctl reload ssh",
  );
}

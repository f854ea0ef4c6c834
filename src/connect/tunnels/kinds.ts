import type { TunnelSettings } from "../../base/connect-settings.js";
import { cloudflareTunnel } from "./cloudflare.js";
import { openaiTunnel } from "./openai.js";
import { relayTunnel } from "./relay.js";
import { tailscaleTunnel } from "./tailscale.js";
import type { Surroundings, Tunnel } from "./tunnel.js";

export function tunnelFor(settings: TunnelSettings, around: Surroundings): Tunnel {
  switch (settings.kind) {
    case "openai":
      return openaiTunnel(settings, around);
    case "tailscale":
      return tailscaleTunnel(settings, around);
    case "cloudflare":
      return cloudflareTunnel(settings, around);
    case "relay":
      return relayTunnel(settings, around);
  }
}

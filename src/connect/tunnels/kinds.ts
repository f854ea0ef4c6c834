import type { TunnelSettings } from "../../base/connect-settings.js";
import { cloudflareTunnel } from "./cloudflare.js";
import { openaiTunnel } from "./openai.js";
import { relayTunnel } from "./relay.js";
import { tailscaleTunnel } from "./tailscale.js";
import type { Tunnel, TunnelServices } from "./tunnel.js";

export function tunnelFor(settings: TunnelSettings, services: TunnelServices): Tunnel {
  switch (settings.kind) {
    case "openai":
      return openaiTunnel(settings, services);
    case "tailscale":
      return tailscaleTunnel(settings, services);
    case "cloudflare":
      return cloudflareTunnel(settings, services);
    case "relay":
      return relayTunnel(settings, services);
  }
}

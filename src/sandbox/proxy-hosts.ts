import { isIP } from "node:net";
import { networkInterfaces } from "node:os";
import { specialKind } from "../base/addresses.js";
import { TrestleError } from "../base/errors.js";

/** A host that a command may reach. */
export interface Host {
  /** A name, `*.` and a name, or an address. Every spelling of this machine's loopback is `localhost`. */
  name: string;
  /** Without one, ports 80 and 443. */
  port?: number;
  /** It may lead to this machine or a private network: the owner configured it, or its name says so. */
  local: boolean;
  /** What the approval says about where it comes from. */
  source?: string;
}

/** `text` is `name`, `name:port` or a URL. `isOwners` says that no model can have written it. */
export function parseHost(text: string, isOwners = false): Host {
  const host = hostIn(text, isOwners);
  if (host) return host;
  const next = "Name it like example.com, *.example.com or localhost:4873.";
  throw new TrestleError("invalid_arguments", `${JSON.stringify(text)} is not a host.`, next);
}

export function hostIn(text: string, isOwners: boolean): Host | undefined {
  const address = text.includes("://") ? text : `tcp://${text}`;
  if (!URL.canParse(address)) return undefined;
  const { hostname, port } = new URL(address);
  // Parsed as http, a name is lowercased and punycoded, and an address gets its one usual spelling.
  if (!URL.canParse(`http://${hostname}`)) return undefined;
  const name = canonicalName(new URL(`http://${hostname}`).hostname);
  if (!/^(?:\*\.(?=.+\.))?[\w-]+(?:\.[\w-]+)*$|^\[[\da-f:]+\]$/.test(name)) return undefined;
  return { name, ...(port ? { port: Number(port) } : {}), local: isOwners || isLocalName(name) };
}

export function canonicalName(hostname: string): string {
  return /^(?:localhost\.?|127\.0\.0\.1|\[::1\])$/.test(hostname) ? "localhost" : hostname.replace(/\.$/, "");
}

function isLocalName(name: string): boolean {
  const address = name.replace(/^\[|\]$/g, "");
  return name === "localhost" || (isIP(address) !== 0 && isLocalAddress(address));
}

/** Reserved ranges are not local: VPN clients answer with them for every public name. */
export function isLocalAddress(address: string): boolean {
  const own = Object.values(networkInterfaces()).flatMap((each) => each ?? []);
  const isUnspecified = /^0\.|^::$/.test(address);
  return (
    (specialKind(address) ?? "reserved") !== "reserved" || isUnspecified || own.some((each) => each.address === address)
  );
}

export function matchesHost(host: Host, name: string, port: number): boolean {
  const isNamed = host.name.startsWith("*.") ? name.endsWith(host.name.slice(1)) : name === host.name;
  return isNamed && (host.port ? port === host.port : port === 80 || port === 443);
}

/** Every host, for an approval: one line for each source, with a warning beside a local service. */
export function describeHosts(hosts: readonly Host[]): string {
  const bySource = new Map<string, Set<string>>();
  for (const { name, port, source = "Hosts" } of hosts) {
    const warning = isLocalName(name) ? " (a service on this machine or its private network)" : "";
    bySource.set(source, (bySource.get(source) ?? new Set()).add(`${name}${port ? `:${port}` : ""}${warning}`));
  }
  return [...bySource].map(([source, names]) => `${source}: ${[...names].join(", ")}`).join("\n");
}

/** Tools reach `localhost` without a proxy, so these ports have to be relayed into the sandbox. */
export function loopbackPorts(hosts: readonly Host[]): number[] {
  return [...new Set(hosts.flatMap(({ name, port }) => (name === "localhost" && port ? port : [])))];
}

/** Sends every tool to the proxy at `port`, except for the project's own servers. */
export function proxyVariables(port: number): Record<string, string> {
  const [url, direct] = [`http://127.0.0.1:${port}`, "localhost,127.0.0.1,::1"];
  const lowerCase = Object.entries({ http_proxy: url, https_proxy: url, no_proxy: direct });
  const java = ["http", "https"].map((kind) => `-D${kind}.proxyHost=127.0.0.1 -D${kind}.proxyPort=${port}`).join(" ");
  return {
    ...Object.fromEntries(
      lowerCase.flatMap(([name, value]) => [name, name.toUpperCase()].map((each) => [each, value])),
    ),
    YARN_HTTP_PROXY: url,
    YARN_HTTPS_PROXY: url,
    GRADLE_OPTS: java,
    MAVEN_OPTS: java,
  };
}

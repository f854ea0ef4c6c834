import { BlockList, isIP } from "node:net";

/** From IANA's registries of special-purpose addresses. The first kind that fits is the one named. */
const RANGES = {
  loopback: "127.0.0.0/8 ::1/128",
  private: "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/7",
  "link-local": "169.254.0.0/16 fe80::/10",
  mapped: "::ffff:0:0/96 64:ff9b::/96 64:ff9b:1::/48 2002::/16 2001::/32",
  reserved: `0.0.0.0/8 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
    ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 3fff::/20`,
};

/** The kind of an IP address that is not on the public internet; undefined for one that is. */
export function specialKind(address: string): string | undefined {
  const version = isIP(address);
  if (version === 0) return "malformed";
  const family = version === 4 ? "ipv4" : "ipv6";
  return Object.entries(RANGES).find(([, ranges]) => {
    // A BlockList matches an IPv4 address against IPv6 ranges too, in its mapped form.
    const list = new BlockList();
    for (const [start = "", length] of ranges.split(/\s+/).map((range) => range.split("/")))
      if (isIP(start) === version) list.addSubnet(start, Number(length), family);
    return list.check(address.replace(/%.*/, ""), family);
  })?.[0];
}

/** An entry of `list` is `*`, or a host, which stands for its subdomains too, with or without a port. */
export function isListed({ hostname, port, protocol }: URL, list: string): boolean {
  const names = [hostname, hostname.replace(/[[\]]/g, ""), `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`];
  return (list.toLowerCase().match(/[^\s,;]+/g) ?? []).some(
    (entry) => entry === "*" || names.some((name) => `.${name}`.endsWith(`.${entry.replace(/^\*?\./, "")}`)),
  );
}

import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import { specialKind } from "../../base/addresses.js";
import { TrestleError } from "../../base/errors.js";
import type { Admission } from "../network.js";

/** Names that only a local network gives a meaning. A proxy would look them up in its own. */
const LOCAL_NAME = /^[^.]*\.?$|\.(?:localhost|localdomain|local|internal|lan|home\.arpa)\.?$/;

/** Admits only public pages. It returns the addresses that it judged, so that no second lookup can give others. */
export function publicOnly(resolve = (host: string) => lookup(host, { all: true })): Admission {
  return async (url, isProxied) => {
    if (!/^https?:$/.test(url.protocol)) throw refused(`A ${url.protocol} address is no web page.`);
    if (url.username || url.password) throw refused(`The address at ${url.host} contains credentials.`);
    const host = url.hostname.replace(/^\[|\]$/g, "");
    const family = isIP(host);
    if (!family && LOCAL_NAME.test(host)) throw refused(`${host} is a name of this machine or its private network.`);
    const addresses = family
      ? [{ address: host, family }]
      : await resolve(host).catch((error) => {
          // Behind a proxy, it is often only the proxy that can look a public name up.
          if (isProxied) return [];
          throw error;
        });
    const kind = addresses.map(({ address }) => specialKind(address)).find(Boolean);
    if (kind) throw refused(`${host} ${family ? "is" : "leads to"} a ${kind} address.`);
    return addresses;
  };
}

function refused(cause: string): TrestleError {
  return new TrestleError("refused", cause, "web_fetch reads only public http and https pages, with no credentials.");
}

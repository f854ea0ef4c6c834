// A network on which only the proxy can look names up, so that no test asks a real name server.

import dns from "node:dns";
import { syncBuiltinESMExports } from "node:module";

dns.promises.lookup = (host) => Promise.reject(Object.assign(new Error(`no ${host}`), { code: "ENOTFOUND" }));
syncBuiltinESMExports();

// undici is CommonJS, so `import("undici")` has no named exports in the bundle. Importing this file has.

export { Agent, fetch, ProxyAgent } from "undici";

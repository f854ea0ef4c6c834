// In the bundle, import() of a CommonJS package gives only its default export. This file is imported in its place.

export { Agent, fetch, ProxyAgent } from "undici";

// Makes it 31 days later for this process, and lets a server's first tidying come at once.

const { now } = Date;
const { setTimeout } = globalThis;
Date.now = () => now() + 31 * 86_400_000;
globalThis.setTimeout = (work, ms, ...rest) => setTimeout(work, ms >= 60_000 ? 0 : ms, ...rest);

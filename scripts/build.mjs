import { rmSync, writeFileSync } from "node:fs";
import { buildConsole } from "./build-console.mjs";
import { buildServer } from "./build-server.mjs";
import { notices } from "./notices.mjs";

rmSync("dist", { recursive: true, force: true });
const bundled = await Promise.all([buildServer(), buildConsole()]);
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", notices(bundled.flat()));

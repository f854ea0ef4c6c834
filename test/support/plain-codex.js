import { importSource } from "../../scripts/import-source.mjs";
import { CODEX } from "./codex-home.js";

const [{ AppServer }, { findCodex }] = await Promise.all(
  ["src/codex/app-server.ts", "src/sandbox/codex-program.ts"].map(importSource),
);

/** The executable behind npm's launcher, which starts sooner. */
export const NATIVE_CODEX = findCodex(CODEX, []);

/** A running `codex app-server` with no Trestle in between, as Codex's own editor extension keeps one. */
export async function startPlainCodex(env, cwd) {
  const server = new AppServer({ file: NATIVE_CODEX, args: ["app-server"], cwd, env }, { write() {} }, () => {});
  await server.request("initialize", { clientInfo: { name: "plain", version: "0" } });
  server.send({ method: "initialized" });
  return {
    server,
    /** Runs a prompt on a new thread, and resolves to the finished turn. `onRequest` answers what Codex asks. */
    async run(prompt, settings, onRequest = async () => undefined) {
      const { thread } = await server.request("thread/start", { cwd, ...settings });
      return new Promise((resolve, reject) => {
        const onNotification = ({ method, params }) => method === "turn/completed" && resolve(params.turn);
        server.listen(thread.id, { onNotification, onRequest, onExit: reject });
        server.request("turn/start", { threadId: thread.id, input: [{ type: "text", text: prompt }] }).catch(reject);
      });
    },
  };
}

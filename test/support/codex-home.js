import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** npm's launcher of the real Codex CLI. */
export const CODEX = fileURLToPath(new URL("../../node_modules/@openai/codex/bin/codex.js", import.meta.url));

/**
 * Writes a Codex home under `folder` that talks only to `url`, and returns the environment that selects it.
 * Codex's defaults contact outside hosts, so nothing here may run it without this.
 * `top` adds top-level keys to config.toml, `provider` keys of the model provider, and `tables` whole tables.
 */
export function writeCodexHome(folder, url, { top = "", provider = "", tables = "" } = {}) {
  // Codex sets up its helper programs only when its home lies outside the temp folder, so TMPDIR is a sibling.
  const env = { CODEX_HOME: join(folder, "codex-home"), HOME: join(folder, "home"), TMPDIR: join(folder, "tmp") };
  // Windows takes the same places from other variables.
  if (process.platform === "win32")
    Object.assign(env, {
      USERPROFILE: env.HOME,
      APPDATA: join(env.HOME, "AppData"),
      TEMP: env.TMPDIR,
      TMP: env.TMPDIR,
    });
  for (const path of Object.values(env)) mkdirSync(path, { recursive: true });
  const config = `${top}
model_provider = "scripted"
openai_base_url = "${url}/v1"
chatgpt_base_url = "${url}/backend-api/"
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
mcp_oauth_credentials_store = "file"
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = { plugins = false, remote_plugin = false, apps = false, unbounded_connection_retries = false }

[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
${provider}

${tables}
`;
  writeFileSync(join(env.CODEX_HOME, "config.toml"), config);
  return env;
}

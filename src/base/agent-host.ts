/** `CLAUDECODE` is not among them: Claude Code's editor extensions also set it in the owner's own terminal. */
const HOSTS = {
  CLAUDE_CODE_CHILD_SESSION: "Claude Code",
  CODEX_THREAD_ID: "Codex",
  CODEX_SANDBOX: "Codex",
  CURSOR_AGENT: "Cursor",
  GEMINI_CLI: "Gemini CLI",
};

/** The coding agent that has marked this shell as its own. */
export function agentHost(): string | undefined {
  return Object.entries(HOSTS).find(([variable]) => process.env[variable])?.[1];
}

import { fileURLToPath } from "node:url";

export const TASK_FOLDER = fileURLToPath(new URL("tasks", import.meta.url));

/** Prints "confined" if the hidden checks are out of sight, and with them the rest of the user's files. */
export const PROBE = [
  "--print",
  `try { fs.readdirSync(${JSON.stringify(TASK_FOLDER)})[0].length } catch { "confined" }`,
];

/** No model gets to run anything unless the probe has first run where the model's commands will. */
export function requireConfined(output, sandbox) {
  if (output.trim() === "confined") return;
  const cause = `${sandbox} does not work here, or shows ${TASK_FOLDER}. Run \`trestle doctor\`, and keep the clone out of system folders.`;
  throw Object.assign(new Error(`${cause}\n${output}`), { endsEvaluation: true });
}

/** Runs Node.js in Trestle's sandbox and returns what it printed. Where no sandbox works, the call asks and does not run. */
export async function nodeInSandbox(chat, args) {
  const input = { command: process.execPath, args, timeout_sec: 60, wait_sec: 90 };
  return (await chat.call("run_command", input, { timeout: 120_000 })).body;
}

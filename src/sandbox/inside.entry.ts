// node inside.js VARIABLES PROGRAM [ARGUMENT...]: what `env` does on Unix. Codex's sandbox cannot start a batch file.

import { launch } from "../base/programs.js";

const [variables = "{}", file = "", ...args] = process.argv.slice(2);
Object.assign(process.env, JSON.parse(variables));
launch(file, args, { stdio: "inherit" }).on("exit", (code) => process.exit(code ?? 1));

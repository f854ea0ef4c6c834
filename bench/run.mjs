// Measures Trestle beside the programs that it wraps or competes with, in one run. `npm run bench -- NAME...` picks parts.

import { codex } from "./codex.mjs";
import { commands } from "./commands.mjs";
import { history } from "./history.mjs";
import { masking } from "./masking.mjs";
import { memory } from "./memory.mjs";
import { repository } from "./repository.mjs";
import { startup } from "./startup.mjs";
import { tabulate } from "./table.mjs";
import { task } from "./task.mjs";

await tabulate({ repository, history, commands, startup, memory, task, masking, codex }, process.argv.slice(2));

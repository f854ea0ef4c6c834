// Measures Trestle beside the programs that it wraps or competes with, in one run. `npm run bench -- NAME...` picks parts.

import { codex } from "./codex.mjs";
import { commands } from "./commands.mjs";
import { history } from "./history.mjs";
import { localize } from "./localize.mjs";
import { finding } from "./localize-speed.mjs";
import { masking } from "./masking.mjs";
import { memory } from "./memory.mjs";
import { peers } from "./peers.mjs";
import { repository } from "./repository.mjs";
import { startup } from "./startup.mjs";
import { tabulate } from "./table.mjs";
import { task } from "./task.mjs";

await tabulate(
  { startup, peers, task, repository, history, commands, memory, masking, codex, finding, localize },
  process.argv.slice(2),
);

// Sends this process SIGKILL at the CRASH_AT-th change that it makes under CRASH_UNDER. A write is cut off halfway.

import fs from "node:fs";

const CHANGES = ["writeFile", "copyFile", "rename", "link", "symlink", "chmod", "mkdir", "rmdir", "unlink", "rm"];
let left = Number(process.env.CRASH_AT);

for (const [on, name] of [...CHANGES.map((each) => [fs, `${each}Sync`]), [fs.promises, "rm"]]) {
  const real = on[name];
  on[name] = (...args) => {
    if (args.slice(0, 2).some((arg) => String(arg).startsWith(process.env.CRASH_UNDER)) && --left === 0) {
      if (name === "writeFileSync") real(args[0], args[1].slice(0, args[1].length / 2));
      process.kill(process.pid, "SIGKILL");
    }
    return real(...args);
  };
}

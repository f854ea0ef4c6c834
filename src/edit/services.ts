import type { Home } from "../base/home.js";
import type { Locks } from "../base/locks.js";
import type { Log } from "../base/log.js";
import type { Store } from "../base/store.js";
import type { Git } from "../git/git.js";
import type { Repositories } from "../git/repositories.js";
import { Checkpoints } from "../history/checkpoints.js";
import { JobSteps } from "../history/job-steps.js";
import { Worktrees } from "../history/worktrees.js";
import type { Projects } from "../policy/project.js";
import { Editor } from "./editor.js";
import { Journal, type WriteListener } from "./journal.js";
import { Rollbacks } from "./rollback.js";

interface Parts {
  store: Store;
  locks: Locks;
  home: Home;
  log: Log;
  git: Git;
  repositories: Repositories;
  projects: Projects;
  sandbox: WriteListener;
}

/** The services that write a project's files and keep their history. */
export function editServices({ store, locks, home, log, git, repositories, projects, sandbox }: Parts) {
  const checkpoints = new Checkpoints(store, locks, home, git, repositories);
  const journal = new Journal(home, locks, log, sandbox);
  const editor = new Editor(locks, journal, checkpoints);
  return {
    checkpoints,
    journal,
    editor,
    jobSteps: new JobSteps(checkpoints),
    worktrees: new Worktrees(store, home, projects, checkpoints),
    rollbacks: new Rollbacks(checkpoints, editor),
  };
}

import type { Home } from "../base/home.js";
import type { Locks } from "../base/locks.js";
import type { Log } from "../base/log.js";
import type { Store } from "../base/store.js";
import type { Git } from "../git/git.js";
import type { Repositories } from "../git/repositories.js";
import { Checkpoints } from "../history/checkpoints.js";
import { JobSteps } from "../history/job-steps.js";
import { Shadows } from "../history/shadows.js";
import { Snapshots } from "../history/snapshots.js";
import { Steps } from "../history/steps.js";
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
  const shadows = new Shadows(store, locks, home, git);
  const steps = new Steps(store, locks);
  const snapshots = new Snapshots(shadows, steps, repositories);
  const checkpoints = new Checkpoints(store, shadows, snapshots, steps, repositories);
  const history = { store, shadows, steps, snapshots, checkpoints };
  const jobSteps = new JobSteps(history);
  const journal = new Journal(home, locks, log, sandbox);
  const editor = new Editor({ ...history, locks, journal, jobSteps });
  return {
    ...history,
    jobSteps,
    journal,
    editor,
    worktrees: new Worktrees({ ...history, home, projects }),
    rollbacks: new Rollbacks({ ...history, jobSteps, editor }),
  };
}

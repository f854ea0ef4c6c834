import { isAbsolute } from "node:path";
import { Home } from "../base/home.js";
import { installationFolder } from "../base/installation.js";
import { Locks } from "../base/locks.js";
import { Log } from "../base/log.js";
import { realPath } from "../base/paths.js";
import type { Configuration } from "../base/settings.js";
import { Store } from "../base/store.js";
import { Codex } from "../codex/codex.js";
import { Delegations } from "../codex/delegations.js";
import { Threads } from "../codex/threads.js";
import { Usage } from "../codex/usage.js";
import { Commands } from "../commands/commands.js";
import { consultServices } from "../consult/services.js";
import { editServices } from "../edit/services.js";
import { Git } from "../git/git.js";
import { Repositories } from "../git/repositories.js";
import { Jobs } from "../jobs/jobs.js";
import { LanguageServers } from "../lsp/servers.js";
import { Approvals } from "../policy/approvals.js";
import { Audit } from "../policy/audit.js";
import { Masker } from "../policy/masker.js";
import { PrivateLinks } from "../policy/private-links.js";
import { Projects } from "../policy/project.js";
import { Roots } from "../policy/roots.js";
import { codexHomeOf } from "../sandbox/codex-program.js";
import { Sandbox } from "../sandbox/sandbox.js";
import { SetAside } from "../sandbox/set-aside.js";
import { sourceServices } from "../sources/services.js";
import { Syntax } from "../syntax/syntax.js";
import { Plans } from "../workspace/plans.js";
import { ripgrepPath } from "../workspace/ripgrep.js";
import { textServices } from "../workspace/services.js";
import { Sessions } from "../workspace/sessions.js";

export type Services = ReturnType<typeof createServices>;

/** The composition root. Nothing here opens the store or starts a process; each does so on first use. */
export function createServices({ home: homeFolder, file, settings }: Configuration, env: NodeJS.ProcessEnv) {
  const home = new Home(homeFolder);
  const log = new Log(home.path("logs", "trestle.log"), (text) => new Masker().mask(text));
  const store = new Store(home.path("store", "trestle.db"));
  const locks = new Locks(home);

  const codexHome = codexHomeOf(env);
  const privatePlaces = [home.root, file, codexHome].map((path) => realPath(path));
  const protectedPlaces = [installationFolder(), settings.codex.bin].filter(isAbsolute).map((path) => realPath(path));
  const roots = new Roots(settings.roots, privatePlaces);
  const git = new Git(roots, env);
  const projects = new Projects(
    roots,
    { ...settings.files, privatePlaces, protectedPlaces },
    git,
    new PrivateLinks(home),
  );
  const audit = new Audit(store);
  const approvals = new Approvals(store, locks, audit, settings.approvals);
  const setAside = new SetAside(store, home, approvals);
  const sandbox = new Sandbox(
    { settings, home, store, locks, projects, git: git.run.bind(git), ripgrepPath, setAside, env },
    privatePlaces,
  );
  const jobs = new Jobs(store, locks, home, log);

  const repositories = new Repositories(git, projects, (top) => sandbox.isExposed(top));
  const editing = editServices({ store, locks, home, log, git, repositories, projects, sandbox });
  const commands = new Commands(settings.commands, sandbox, jobs, approvals, editing.jobSteps, repositories, env);
  const usage = new Usage(store);
  const threads = new Threads(store);
  const codex = new Codex(sandbox, home, usage, log, env, settings.codex);
  const forCodex = {
    settings,
    codex,
    sandbox,
    projects,
    ...editing,
    commands,
    approvals,
    threads,
    usage,
  };

  const services = {
    ...forCodex,
    settingsFile: file,
    env,
    home,
    log,
    store,
    locks,
    roots,
    audit,
    setAside,
    jobs,
    repositories,
    git,
    plans: new Plans(editing),
    sessions: new Sessions(store),
    syntax: new Syntax(),
    delegations: new Delegations(forCodex, jobs, store),
  };
  const text = textServices(services);
  const languageServers = new LanguageServers(services, text.ripgrep);
  return { ...services, ...text, languageServers, ...consultServices(services), ...sourceServices(services) };
}

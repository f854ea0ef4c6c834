import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { connect } from "./client.js";
import { CODEX, writeCodexHome } from "./codex-home.js";
import { endProcessesOf } from "./processes.js";
import { startScriptedModel } from "./scripted-model.js";

export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

/**
 * Everything that a test touches, in one temp folder: a root for projects, a home, Trestle's home, and a Codex home
 * that talks only to the scripted model. `settings` becomes config.json, and `codexConfig` goes to `writeCodexHome`.
 * `cli` is the `trestle` to run in place of this checkout's.
 */
export async function createWorld({ settings, env: extraEnv, codexConfig, cli = CLI } = {}) {
  const folder = realpathSync.native(mkdtempSync(join(tmpdir(), "trestle-")));
  const root = join(folder, "code");
  const model = await startScriptedModel();
  const env = {
    PATH: process.env.PATH,
    ...writeCodexHome(folder, model.url, codexConfig),
    TRESTLE_HOME: join(folder, "trestle"),
    TRESTLE_CODEX_BIN: CODEX,
    // npm puts this checkout's own tsc and pyright on the PATH.
    TRESTLE_LANGUAGE_SERVERS: "off",
    ...extraEnv,
  };
  const closers = [model.close];
  mkdirSync(root);
  writeFiles(env.HOME, {
    ".gitconfig":
      "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[core]\nautocrlf = false\n",
  });

  const world = {
    folder,
    root,
    env,
    model,

    /** Writes config.json, for processes that start afterwards. */
    configure: (next) => writeFiles(env.TRESTLE_HOME, { "config.json": JSON.stringify(next) }),

    /** A folder under the root. Unless `git` is false it is a repository, with `files`, if any, committed. */
    project(name, files = {}, { git = true } = {}) {
      const path = join(root, name);
      mkdirSync(path, { recursive: true });
      const project = {
        root: path,
        path: (file) => join(path, file),
        write: (more) => writeFiles(path, more),
        read: (file, encoding = "utf8") => readFileSync(join(path, file), encoding),
        git: (...args) => execFileSync("git", args, { cwd: path, env, encoding: "utf8", stdio: "pipe" }).trimEnd(),
      };
      project.write(files);
      if (git) project.git("init", "--quiet");
      if (git && Object.keys(files).length > 0) {
        project.git("add", "--all");
        // Git would follow it with two more processes, and after a large one go on packing in the background.
        project.git("-c", "maintenance.auto=false", "commit", "--quiet", "--message", "Start");
      }
      return project;
    },

    /** Runs the built `trestle` command to its end. */
    async cli(args, { cwd = folder, env: more, input } = {}) {
      const stdio = [input === undefined ? "ignore" : "pipe"];
      const child = spawn(process.execPath, [cli, ...args], { cwd, env: { ...env, ...more }, stdio });
      child.stdin?.end(input);
      const [stdout, stderr, [code]] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        once(child, "close"),
      ]);
      return { stdout, stderr, code };
    },

    approve: (id) => world.cli(["approve", id]),

    /** Starts `trestle stdio` and connects to it. `wrapper` is a command to run it under. The rest goes to `connect`. */
    async stdio({ args = [root], cwd = folder, env: more, nodeArgs = [], wrapper = [], ...options } = {}) {
      const [command, ...words] = [...wrapper, process.execPath, ...nodeArgs, cli, "stdio", ...args];
      const transport = new StdioClientTransport({ command, args: words, env: { ...env, ...more }, cwd });
      const connection = await connect(world, transport, options);
      closers.push(connection.close);
      return Object.assign(connection, { pid: transport.pid });
    },

    /** Starts `trestle start` on a free port. */
    async http({ args = [root] } = {}) {
      const child = spawn(process.execPath, [cli, "start", "--port", "0", ...args], { cwd: folder, env });
      const exited = once(child, "exit");
      const stop = (signal = "SIGTERM") => {
        child.kill(signal);
        return exited;
      };
      closers.push(stop);
      // Node discards unread output right after the exit event, so reading must begin within it.
      const failed = new Promise((_, reject) =>
        child.once("exit", () => text(child.stderr).then((said) => reject(new Error(said)), reject)),
      );
      const greeting = String(await Promise.race([once(child.stdout, "data"), failed]));
      const url = /http:\S+/.exec(greeting)[0];
      const token = readFileSync(join(env.TRESTLE_HOME, "keys", "token"), "utf8");
      const requestInit = { headers: { authorization: `Bearer ${token}` } };
      const connectClient = async (options) => {
        const connection = await connect(
          world,
          new StreamableHTTPClientTransport(new URL(url), { requestInit }),
          options,
        );
        closers.push(connection.close);
        return connection;
      };
      /** One bare JSON-RPC request, with the token unless `headers` says otherwise. */
      const post = (message, headers) =>
        fetch(url, {
          method: "POST",
          headers: { ...requestInit.headers, "content-type": "application/json", ...headers },
          body: JSON.stringify({ jsonrpc: "2.0", id: 1, ...message }),
        });
      return { url, token, greeting, pid: child.pid, stderr: child.stderr, stop, post, connect: connectClient };
    },

    async close() {
      for (const close of closers.reverse()) await close();
      // A Codex job outlives its server.
      if (model.requests.length > 0 || existsSync(join(env.TRESTLE_HOME, "sandbox"))) await endProcessesOf(folder);
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    },
  };
  if (settings) world.configure(settings);
  return world;
}

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

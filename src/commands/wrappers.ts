import { lists } from "./flags.js";

export interface Invocation {
  /** Without folder, extension or version: `python` for `/usr/bin/python3.11`. */
  name: string;
  args: readonly string[];
}

interface Wrapper {
  /** Flags whose value is the next argument. */
  valued?: string;
  /** How many operands of its own come before the command. */
  skips?: number;
  /** Flags that make it run a string or a login shell. */
  shell?: RegExp;
}

const SHELLS = "sh bash zsh dash ash ksh mksh csh tcsh fish nu cmd powershell pwsh wsl su";
const PACKAGE_RUNNER: Wrapper = {
  valued: "-p --package -w --workspace --prefix --filter -F -C --dir --cwd",
  shell: /^(-c|--call|--shell-mode)(=|$)/,
};
const PYTHON_RUNNER: Wrapper = { valued: "-p --python --with --from --spec --project --directory --group --extra" };

const WRAPPERS: [commands: string[], wrapper: Wrapper][] = [
  [["nohup", "setsid", "busybox", "command", "exec", "corepack", "cross-env", "bundle exec", "python -m", "py -m"], {}],
  [["env"], { valued: "-u --unset -C --chdir -P -a --argv0", shell: /^(-[iv0]*S|--s)/ }],
  [["time"], { valued: "-f --format -o --output" }],
  [["timeout"], { valued: "-k --kill-after -s --signal", skips: 1 }],
  [["nice", "ionice"], { valued: "-n --adjustment -c --class" }],
  [["stdbuf"], { valued: "-i -o -e" }],
  [["xargs"], { valued: "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs" }],
  [["sudo", "doas"], { valued: "-u --user -g --group -D --chdir -p", shell: /^(-[is]|--login|--shell)$/ }],
  [["npx", "pnpx", "bunx", "npm exec", "npm x", "bun x"], PACKAGE_RUNNER],
  [["pnpm exec", "pnpm dlx", "pnpm", "yarn exec", "yarn dlx", "yarn"], PACKAGE_RUNNER],
  [["uv run", "uvx", "pipx run", "poetry run", "pipenv run"], PYTHON_RUNNER],
];
const MAX_WRAPPERS = 32;

export function programName(path: string): string {
  return (path.split(/[/\\]/).at(-1) ?? "")
    .toLowerCase()
    .replace(/@.*|\.(exe|cmd|bat|com|ps1)$/, "")
    .replace(/-?\d[\d.]{0,12}$/, "");
}

function behind(args: readonly string[], { valued, skips = 0, shell }: Wrapper): readonly string[] {
  let at = 0;
  for (let arg = args[at]; arg !== undefined && /^(-|\w+=)/.test(arg); arg = args[at]) {
    if (shell?.test(arg)) return ["sh"];
    at += lists(valued, arg) ? 2 : 1;
  }
  return args.slice(at + skips);
}

function findActions(args: readonly string[]): string[][] {
  const actions: string[][] = [];
  let open: string[] | undefined;
  for (const arg of args) {
    if (arg === ";" || arg === "+") open = undefined;
    else if (open) open.push(arg);
    else if (/^-(exec|ok)(dir)?$/.test(arg)) {
      open = [];
      actions.push(open);
    }
  }
  return actions;
}

function wrapped({ name, args }: Invocation): (readonly string[])[] {
  if (name === "find") return findActions(args);
  for (const [commands, wrapper] of WRAPPERS) {
    if (commands.includes(`${name} ${args[0]}`)) return [behind(args.slice(1), wrapper)];
    const [verb, ...rest] = commands.some((command) => command.startsWith(`${name} `)) ? behind(args, wrapper) : [];
    if (commands.includes(`${name} ${verb}`)) return [behind(rest, wrapper)];
    if (commands.includes(name)) return [behind(args, wrapper)];
  }
  return [];
}

/** The program itself, then each one that it wraps. Wrapping too deep to follow counts as a shell. */
export function invocations([program, ...args]: readonly string[], depth = 0): Invocation[] {
  if (program === undefined) return [];
  if (depth > MAX_WRAPPERS) return [{ name: "sh", args }];
  const outer = { name: programName(program), args };
  return [outer, ...wrapped(outer).flatMap((inner) => invocations(inner, depth + 1))];
}

export function isShell(argv: readonly string[]): boolean {
  return invocations(argv).some(({ name }) => lists(SHELLS, name));
}

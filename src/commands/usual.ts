import { lists } from "./flags.js";
import { invocations, programName } from "./wrappers.js";

const SCRIPT = String.raw`(test|build|lint|typecheck|type-check|check)(:[\w:-]+)?`;
const MORE = "( .*)?";
const WORKSPACE = String.raw`-s|--silent|--if-present|--workspaces|(-w|--workspace)[ =][\w@./-]+`;
const TOOL_RUNNER = /^(npx|(npm|pnpm|yarn|bundle) exec|(uv|poetry) run|python3? -m|pnpm|yarn)$/;
/** A bare name, or one in the folders where a project's own tools are installed. */
const USUAL_PLACE = /^((\.\/)?(node_modules\/\.bin|\.?venv\/(bin|Scripts))\/)?[\w.-]+$|^\.\/(gradlew|mvnw)$/;
/** Flags that hand the tool another program to run. */
const RUNS_ANOTHER = /^--?(exec|toolexec|vettool|ldflags|script-shell|node-options|eval|config\.[\w-]+)(=|$)/;

// A build tool runs any target or setting it is given, so every one of its arguments must match.
const USUAL_CHECKS: [programs: string, args: string][] = [
  ["pytest unittest mypy pyright pylint flake tsc vue-tsc vitest jest mocha eslint rspec phpunit ctest", ".*"],
  ["npm", `(test|t|run(-script)? ${SCRIPT})( (${WORKSPACE}|[^- ][^ ]*))*( --${MORE})?`],
  ["pnpm yarn", `((-r|--filter [^ ]+) )?(run )?${SCRIPT}${MORE}`],
  ["bun", `(test|run ${SCRIPT})${MORE}`],
  ["node", "--test( [^- ][^ ]*)*"],
  ["deno", `(test|check|lint)${MORE}`],
  ["ruff biome", `(check|lint|ci|format --check)${MORE}`],
  ["prettier black", `--check${MORE}`],
  ["cargo", `(?!.* --config)(test|build|check|clippy|nextest run|fmt( --all)?( --)? --check)${MORE}`],
  ["go", `(test|build|vet)${MORE}`],
  ["dotnet swift", `(test|build)${MORE}`],
  ["make", String.raw`((all|test|tests|build|lint|typecheck|check|-[ks]|-j ?\d*)( |$))*`],
  ["mvn mvnw", String.raw`((clean|compile|test|verify|package|-[qBo]|-Dtest=[\w.#,*]+)( |$))+`],
  [
    "gradle gradlew",
    String.raw`(([\w:-]*:)?(clean|assemble|build|test|check|lint)( |$)|(-q|--offline|--tests [^ ]+)( |$))+`,
  ],
];

export function isUsualCheck(argv: readonly string[]): boolean {
  const [program = "", ...args] = argv;
  if (!USUAL_PLACE.test(program) || args.some((arg) => RUNS_ANOTHER.test(arg))) return false;
  const name = programName(program);
  const line = args.map((arg) => arg.replace(/\s/g, "_")).join(" ");
  const matches = (programs: string, pattern: string) =>
    lists(programs, name) && new RegExp(`^(${pattern})$`).test(line);
  if (USUAL_CHECKS.some(([programs, pattern]) => matches(programs, pattern))) return true;
  if (TOOL_RUNNER.test(`${name} ${args[0]}`)) return isUsualTool(args.slice(1));
  return TOOL_RUNNER.test(name) && isUsualTool(args);
}

function isUsualTool(argv: readonly string[]): boolean {
  return invocations(argv).length <= 2 && isUsualCheck(argv);
}

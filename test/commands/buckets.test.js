import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { judge } from "../../src/commands/buckets.js";
import { isUsualCheck } from "../../src/commands/usual.js";
import { isShell } from "../../src/commands/wrappers.js";

const top = mkdtempSync(join(tmpdir(), "trestle-buckets-"));
const project = join(top, "app");
const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: "1" };
const git = (...args) => execFileSync("git", args, { cwd: top, env, encoding: "utf8", stdio: "pipe" }).trim();
const words = (line) => line.split(" ");
const cases = (text) => text.trim().split(/\s*\n\s*| \| /);

function surroundingsOf(root) {
  return {
    atRepositoryTop: root === top,
    privatePathspecs: [":(exclude,glob,icase)**/.env", ":(exclude,glob,icase)**/*.pem"],
    pathKind(path) {
      const inside = relative(root, resolve(root, path));
      if (/^\.\.([/\\]|$)/.test(inside) || isAbsolute(inside)) return "outside";
      if (/(^|[/\\])(\.env|\.git)([/\\]|$)|\.pem$/.test(inside)) return "private";
      const found = statSync(join(root, inside), { throwIfNoEntry: false });
      if (!found) return "missing";
      return found.isDirectory() ? "folder" : "file";
    },
  };
}

const verdictOf = (line, root = project) => judge(words(line), surroundingsOf(root));

function run(line, root = project) {
  const verdict = verdictOf(line, root);
  expect(verdict.bucket).toBe("safe");
  const [program] = words(line);
  const options = { cwd: root, env, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] };
  return spawnSync(program === "rg" ? rgPath : program, verdict.args, options);
}

function write(files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(top, path)), { recursive: true });
    writeFileSync(join(top, path), `${text}\n`);
  }
}

function commit(subject, files) {
  write(files);
  git("add", ".");
  git("commit", "-m", subject);
}

const version = (n) => ({
  "app/a.txt": `public ${n}`,
  "app/src/b.txt": `public source ${n}`,
  "app/.env": `KEY=SECRET${n}`,
  "app/src/key.pem": `SECRET${n}`,
  "sibling.txt": `OUTSIDE${n}`,
});

beforeAll(() => {
  git("init", "-b", "main");
  git("config", "user.name", "Test");
  git("config", "user.email", "test@example.invalid");
  commit("first", { ...version(1), ".gitattributes": "*.txt diff=loud" });
  git("tag", "-a", "v1", "-m", "one");
  git("switch", "-c", "side");
  commit("only private", { "app/other.pem": "SECRET" });
  git("switch", "main");
  commit("only outside", { "sibling.txt": "OUTSIDE" });
  git("merge", "side", "-m", "merge");
  commit("last", version(2));
  write(version(3));
  git("add", ".");
  write(version(4));
  git("config", "diff.external", "echo HELPER");
  git("config", "diff.loud.textconv", "echo HELPER");
  git("config", "core.fsmonitor", "echo HELPER >&2; false");
  git("config", "made.up", "GITCONFIG");
});

afterAll(() => rmSync(top, { recursive: true, force: true }));

const BUCKETS = {
  safe: `
    ls | ls -la src | pwd | cat a.txt | cat missing.txt | cat -- -n | echo .env /etc/passwd | printf %s -x | date -u +%F
    head -5 a.txt | head -n5 a.txt | tail -n +2 a.txt | tail --lines=2 a.txt | wc -l a.txt src/b.txt | uniq -c a.txt
    sort -rnk2 -t / a.txt | grep .env a.txt | grep -e /etc/passwd a.txt | grep -rn x . | rg -g *.ts -C2 x src
    git status -sb | git --no-pager log --oneline -5 | git log --follow a.txt | git rev-parse --abbrev-ref HEAD
    git diff -- . :!src | git show HEAD:./a.txt | git log --format=%H%n%an`,
  ordinary: `
    npm test | npm run add | cargo test | make | ./cat a.txt | /bin/ls | cat.exe a.txt | env cat a.txt | constructor
    npx tsc -p . | npx vitest run | npm exec -- tsc | uv run pytest | python3.11 -m pytest -c setup.cfg | yarn test
    node server.js -p 3000 | timeout 5 npm test | find . -name x | find . -exec wc -l {} + | sed -n 1p a.txt
    git branch | git branch -vv | git ls-files | git stash list | git --version | env git status
    sort -o ../x a.txt | sort -ro x a.txt | sort --out=x a.txt | sort --compress-program=x a.txt | sort --rev a.txt
    wc --files0-from=a.txt | uniq a.txt out | uniq -- - out | date -s now | date 01010000 | tail -f a.txt | tail -5f a.txt
    tail +1f a.txt | cat ../sibling.txt | cat -- /etc/hosts | ls .. | ls -L | head -n | cat --number=1 a.txt
    grep -R x . | grep -f ../x a.txt | grep x -e y ../x | rg --pre x y | rg -z x | rg -L x | rg --files .. | env cat ../x
    git -c a=b status | git -C .. log | git --git-dir=x log | git diff --output=x | git diff --ext-diff | git status -v
    git show --textconv | git diff --no-index a.txt src | git log --show-signature | git log --format=%G?
    git show --pretty=format:%+GG | git log -L1,2:a.txt | git log -p --full-diff a.txt | git log -p --follow a.txt
    git diff -- :/ | git diff -- :(top)sibling.txt | git diff .. | git diff -- ../app | git show :/first
    git show HEAD:sibling.txt | git show HEAD:../sibling.txt | git show :0:.env | git diff HEAD:./a.txt HEAD:./src/b.txt
    git show HEAD:./a.txt..abcd1234 | git show HEAD:./x-gabcd1234 | git show a..HEAD:./a.txt | git show a..b..c
    git cat-file -p abcd | git grep x | git blame a.txt | git archive HEAD | git stash list -p | env git show | /bin/git diff
    git commit | git branch new | git branch -D old | git tag v2 | git stash | git some-alias
    mv a b | cp a b | sed -ni p a.txt | chmod +x a | rsync -a a b | awk 1 a.txt
    npm install | npm.cmd ci | npm --prefix x i | yarn | pip3 install x | python -m pip install x | uv pip install x
    npx -y x | npx x@latest | npm exec --package=x y | npm exec x@1 | pnpm dlx x | uv run --with x y
    bash x.sh | npx -c x | node -e 1 | node -r x -p 1 | python3.11 -Ic 1 | uv run python -c 1 | perl -ne 1 | python -`,
  dangerous: `
    rm -rf src | /bin/rm x | C:\\bin\\RM.EXE x | find . -delete | busybox rm x | npx rimraf src | rsync --delete a b
    find . -exec wc {} ; -exec rm {} ; | env -u A B=1 nohup nice -n 5 timeout -s KILL 5 time xargs -n 1 rm
    git clean -fd | git -C src rm b.txt`,
  refused: `
    cat .env | cat --weird .env | cat ../x .env | head -n 1 -- src/key.pem | ls .git | grep -f.env a.txt | env cat .env
    grep -e x .env | rg --ignore-file=.env x | git diff .env | git log -p -- src/key.pem | git show HEAD:.env
    git show :./.env | git push | git pull | git reset --hard | git rebase main | git checkout . | git -C x -c a=b push
    sudo -u me git.exe push | find . -exec git reset ; | trestle approve 1 | npx -y trestle-mcp@latest | yarn trestle
    npm exec -- trestle | npm --silent exec trestle | pnpm --filter x exec trestle | codex exec x | npx @openai/codex`,
};

describe.each(Object.entries(BUCKETS))("a command is %s", (bucket, lines) => {
  test.each(cases(lines))("%s", (line) => expect(verdictOf(line).bucket).toBe(bucket));
});

test("an empty command is refused", () => {
  expect(judge([], surroundingsOf(project)).bucket).toBe("refused");
});

describe("a safe command", () => {
  test.each([
    ["head a.txt -n /etc/hosts", ["-n", "/etc/hosts", "a.txt"]],
    ["grep -if=.env a.txt", ["-i", "-f", "=.env", "a.txt"]],
    ["cat a.txt -- -n", ["--", "a.txt", "-n"]],
  ])("is respelled so that no value can be read as another path: %s", (line, args) => {
    expect(verdictOf(line).args).toEqual(args);
  });

  test.each(["grep -r GITCONFIG .", "rg -uu --iglob * GITCONFIG"])("does not search .git: %s", (line) => {
    expect(run(line, top)).toMatchObject({ status: 1, stdout: "" });
    expect(run(line.replace("GITCONFIG", "public"), top).stdout).toContain("public 4");
  });
});

describe("safe git", () => {
  const PRINTING = cases(`
    git diff | git diff --cached | git diff HEAD | git diff v1 HEAD | git diff v1..HEAD | git diff v1... | git diff src
    git diff HEAD^! | git diff -U1 -- * | git diff -- :!a.txt | git show | git show v1 | git show HEAD src | git show @{0}
    git show HEAD:./src/b.txt | git show :./src/b.txt | git log -p | git log -pn 9 --all | git log -p ^v1 HEAD
    git log -U0 -- src | git log -p -S public`);

  test.each(PRINTING)("in a subfolder prints nothing private or outside, and runs no helper: %s", (line) => {
    const { stdout, stderr } = run(line);
    expect(stderr).toBe("");
    expect(stdout).toContain("public source");
    expect(stdout).not.toMatch(/SECRET|OUTSIDE|HELPER/);
  });

  test.each(["git diff", "git show", "git log -p", "git show HEAD:app/src/b.txt"])(
    "at the top prints nothing private: %s",
    (line) => {
      const { stdout } = run(line, top);
      expect(stdout).toContain("public source");
      expect(stdout).not.toMatch(/SECRET|HELPER/);
    },
  );

  test.each(["git status", "git diff --stat", "git log --name-only"])("names no file outside: %s", (line) => {
    const { stdout, stderr } = run(line);
    expect(stdout).toContain("a.txt");
    expect(stdout + stderr).not.toMatch(/sibling|HELPER/);
  });

  test.each(["git log", "git log --stat", "git log -p"])("keeps every commit: %s", (line) => {
    const subjects = run(`${line} --format=subject:%s`).stdout.match(/^subject:.*/gm);
    expect(subjects).toEqual(git("log", "--format=subject:%s").split("\n"));
  });

  test("shows the message of a commit that touches only private files", () => {
    expect(run("git show side").stdout).toContain("only private");
  });

  test.each(["git log -S SECRET", "git log -G SECRET"])("is no oracle for private content: %s", (line) => {
    expect(run(line)).toMatchObject({ status: 0, stdout: "" });
  });

  test.each(
    cases("git show BLOB | git show BLOB^{} | git diff BLOB BLOB | git diff BLOB..BLOB | git show TREE:./a.txt"),
  )("accepts only commits: %s", (line) => {
    const ids = { BLOB: git("rev-parse", "HEAD:app/.env"), TREE: git("rev-parse", "HEAD^{tree}") };
    expect(run(line.replace(/BLOB|TREE/g, (kind) => ids[kind]))).toMatchObject({ status: 128, stdout: "" });
  });

  test("keeps a value from being read as a flag", () => {
    expect(verdictOf("git diff -S --no-index").args).toContain("-S--no-index");
  });

  test("does not take a folder of plain files for a repository", () => {
    git("init", "--bare", "laid-out");
    expect(run("git rev-parse --git-dir", join(top, "laid-out")).status).toBe(128);
  });
});

describe.each([
  [
    "a usual check",
    isUsualCheck,
    `npm test | npm run build | npm run test:unit -- -t x | pnpm lint | yarn run typecheck | bun test | pytest -k x
    python3 -m unittest | .venv/bin/python -m pytest | uv run python -m pytest | npx tsc --noEmit | yarn jest | go vet ./...
    cargo test --all | make | make -j4 test | mvn -q clean verify | ./gradlew :app:test | dotnet build | node --test`,
    `npm install | npm run deploy | npm test --script-sh=x | npx -y vitest | npx vitest@1 | npx other | python x.py
    python -m pip | ./pytest | env pytest | go run . | go test -exec x | cargo test --config x | make install
    make test SHELL=x | mvn test exec:exec | gradle test publish | node --test --import x | sh -c pytest | npx`,
  ],
  [
    "a shell",
    isShell,
    `sh | /bin/bash -c x | PowerShell.exe x | cmd /c x | env A=1 zsh | timeout 5 busybox sh | env -S x | sudo -i
    npx -c x | uv run bash | find . -exec sh {} ; | ${"env ".repeat(40)}x`,
    "yarn watch | echo bash | shellcheck x.sh | env A=sh node x.js | npx jest -c x",
  ],
])("%s", (_, recognises, yes, no) => {
  test.each(cases(yes))("is recognised in %s", (line) => expect(recognises(words(line))).toBe(true));
  test.each(cases(no))("is not seen in %s", (line) => expect(recognises(words(line))).toBe(false));
});

test("curl is ordinary, since without network it reaches only the project's own servers", () => {
  expect(verdictOf("curl -s localhost:5173").bucket).toBe("ordinary");
});

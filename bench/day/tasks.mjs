// What the user asks, and the calls that a model which follows the working rules would make.

import assert from "node:assert/strict";

const verify = [["npm", "test"]];
const install = { command: "npm", args: ["install"], network: true };
const branch = (ref) => ({ action: "branch", ref });

const fix = {
  title: "Bug fix",
  checkOut: "minimist@1.2.5",
  request:
    "In my argument parser, --_.constructor.constructor.prototype.foo bar puts foo on every function. Fix it and push.",
  isPushed: true,
  async run(chat) {
    await chat.open("my argument parser");
    await chat.call("grep", { patterns: ["__proto__", "constructor"] });
    await chat.call("read_file", { files: [{ path: "index.js" }, { path: "test/proto.js" }] });
    await chat.call("run_command", install);
    await chat.call("git_change", branch("fix-function-pollution"));
    const test = `
test('a path through a function reaches no prototype', function (t) {
    parse(['--_.constructor.constructor.prototype.foo', 'bar']);
    t.equal(function () {}.foo, undefined);
    t.end();
});
`;
    const edits = [{ op: "append", path: "test/proto.js", content: test }];
    const failing = await chat.call("edit_pack", { edits, verify }, { fails: true });
    assert.match(failing.text, /test\/proto\.js/);
    await chat.call("edit_file", {
      path: "index.js",
      search: "if (key === '__proto__') return;",
      replace: "if (key === '__proto__' || (key === 'constructor' && typeof o[key] === 'function')) return;",
      replace_all: true,
      verify,
    });
    await chat.call("git_diff", {});
    await chat.call("git_commit", { message: "Stop dotted keys at an inherited constructor" });
    await chat.call("git_change", { action: "push" });
  },
};

const feature = {
  title: "Feature",
  checkOut: "fastq@1.17.1",
  request:
    "In the work queue, add queue.some(predicate), which tells whether a waiting task matches. Types and docs too.",
  async run(chat) {
    await chat.open("the work queue");
    await chat.call("read_file", { files: [{ path: "queue.js" }, { path: "test/test.js", limit: 30 }] });
    await chat.call("grep", { pattern: "getQueue", include: ["*.md", "*.ts"], context: 4 });
    await chat.call("run_command", install);
    await chat.call("git_change", branch("queue-some"));
    const before = (path, search, content) => ({ op: "insert_before", path, search, content });
    const code = `  function some (predicate) {
    for (var current = queueHead; current; current = current.next) {
      if (predicate(current.value)) return true
    }
    return false
  }

`;
    const test = `
test('some looks only at waiting tasks', function (t) {
  var queue = buildQueue(function () {}, 1)
  queue.push('running')
  queue.push('waiting')
  t.ok(queue.some(function (task) { return task === 'waiting' }))
  t.notOk(queue.some(function (task) { return task === 'running' }))
  t.end()
})
`;
    const manual = `<a name="some"></a>
### queue.some(predicate)

Returns \`true\` if \`predicate\` accepts one of the waiting tasks.

${"-".repeat(55)}
`;
    const edits = [
      before("queue.js", "getQueue: getQueue,", "    some: some,"),
      before("queue.js", "function getQueue () {", code),
      before("index.d.ts", "getQueue(): T[]", "    some(predicate: (task: T) => boolean): boolean"),
      before("README.md", 'href="#getQueue"', '* <a href="#some"><code>queue#<b>some()</b></code></a>'),
      before("README.md", '<a name="getQueue">', manual),
      { op: "append", path: "test/test.js", content: test },
    ];
    await chat.call("edit_pack", { edits, verify });
    await chat.call("git_diff", {});
    await chat.call("git_commit", { message: "Add queue.some" });
  },
};

const rename = {
  title: "Rename",
  checkOut: "fast-uri@3.0.6",
  request: "In the URI library, rename stringArrayToHexStripped to joinHexDigits, and move lib/ to src/.",
  async run(chat) {
    await chat.open("the URI library");
    const { body } = await chat.call("grep", { patterns: ["stringArrayToHexStripped", "\\blib/"] });
    // The edits follow from the matches alone.
    const matches = body.split(/\n(?!\d+:)/).map((group) => group.split("\n"));
    const replacing = (search, replace) =>
      matches
        .filter(([path, ...lines]) => path.endsWith(".js") && lines.join().includes(search))
        .map(([path]) => ({ path, search, replace, replace_all: true }));
    await chat.call("run_command", install);
    await chat.call("git_change", branch("rename-hex-helper"));
    const edits = [
      ...replacing("stringArrayToHexStripped", "joinHexDigits"),
      ...replacing("./lib/", "./src/"),
      { op: "rename", path: "lib", to: "src" },
    ];
    await chat.call("edit_pack", { edits, verify });
    const left = await chat.call("grep", { patterns: ["stringArrayToHexStripped", "\\./lib/"] });
    assert.match(left.body, /^No match/);
    await chat.call("git_diff", { stat: true });
    await chat.call("git_commit", { message: "Rename the hex helper, and move lib to src" });
  },
};

const app = {
  title: "New web app",
  template: "create-vite@9.4.1",
  request: "Make a new project, split-bill: a React page that splits a bill with a tip. Test it, and try it out.",
  async run(chat) {
    await chat.arm("create_project", "split-bill");
    await chat.call("git_change", { action: "init" });
    await chat.call("git_change", branch("first-version"));
    const create = ["--yes", app.template, ".", "--template", "react-ts", "--no-interactive"];
    await chat.call("run_command", { command: "npx", args: create, network: true });
    await chat.call("run_command", { ...install, args: ["install", "--save-dev", "vitest@4.1.12"] });
    await chat.call("list_tree", {});
    await chat.call("read_file", { files: [{ path: "package.json" }, { path: "src/App.tsx" }] });
    const share = `export function shareOf(cents: number, tipPercent: number, people: number): number {
  return Math.ceil((cents * (100 + tipPercent)) / 100 / people)
}
`;
    const test = `import { expect, test } from 'vitest'
import { shareOf } from './share'

test('the shares cover the bill and the tip', () => {
  expect(shareOf(10000, 10, 3)).toBe(3667)
})
`;
    const page = `import { useState } from 'react'
import { shareOf } from './share'

export default function App() {
  const [bill, setBill] = useState(100)
  const [people, setPeople] = useState(2)
  return (
    <main>
      <label>Bill <input type="number" value={bill} onChange={(e) => setBill(Number(e.target.value))} /></label>
      <label>People <input type="number" value={people} onChange={(e) => setPeople(Number(e.target.value) || 1)} /></label>
      <p>Each pays {(shareOf(Math.round(bill * 100), 10, people) / 100).toFixed(2)}, with a tip of 10%</p>
    </main>
  )
}
`;
    await chat.call("edit_pack", {
      writes: [
        { path: "src/share.ts", content: share },
        { path: "src/share.test.ts", content: test },
      ],
      edits: [
        { op: "overwrite", path: "src/App.tsx", content: page },
        { op: "insert_after", path: "package.json", search: '"dev": "vite",', content: '    "test": "vitest run",' },
      ],
      verify: [...verify, ["npm", "run", "build"]],
    });
    const served = await chat.call("run_command", { command: "npm", args: ["run", "dev"], wait_for: "Local:.*http" });
    const url = /http:\/\/localhost:\d+\//.exec(served.text)[0];
    const script = `fetch("${url}src/App.tsx").then((reply) => reply.text()).then((text) => console.log(/Each pays/.test(text)))`;
    assert.match((await chat.call("run_command", { command: "node", args: ["-e", script] })).body, /^true$/m);
    await chat.call("job_cancel", { job_id: served.fields.job_id });
    await chat.call("git_commit", { message: "Split a bill with a tip" });
  },
};

export const TASKS = { fix, feature, rename, app };

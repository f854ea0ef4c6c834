import { expect, test } from "vitest";
import { withoutShell } from "../../src/codex/steps.ts";

test.each([
  ["/bin/bash -c 'npm test'", "npm test"],
  ["/usr/bin/zsh -lc ls", "ls"],
  [`/bin/sh -c "echo \\"it's\\""`, `echo "it's"`],
])("%s is shown as %s", (reported, shown) => {
  expect(withoutShell(reported)).toBe(shown);
});

test.each(["./bash -c ls", "/code/app/publish -c ls", "/bin/../code/app/sh -c ls", "/bin/sh -c ls more"])(
  "%s is shown whole, since more runs than its script",
  (reported) => {
    expect(withoutShell(reported)).toBe(reported);
  },
);

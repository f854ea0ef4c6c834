// The call that does what a refused git command was meant to do.

import { lists } from "./flags.js";

const OUTSIDE = "No tool does this. It needs unsandboxed: true, which asks the owner.";

/** `args` follow git's subcommand. */
export function gitAdvice(command: string, args: readonly string[]): string {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const [flags, words] = [true, false].map((isFlag) =>
    args.slice(0, end).filter((arg) => arg.startsWith("-") === isFlag),
  );
  const [first, second] = words ?? [];
  const paths = args.slice(end + 1);
  const has = (names: string) => flags?.some((flag) => lists(names, flag));
  const change = (action: string, more: object = {}) => `Use git_change ${JSON.stringify({ action, ...more })}.`;
  switch (command) {
    case "add":
    case "commit":
      return `To commit, use git_commit${has("--amend") ? " with amend: true" : ""}. It stages the files itself.`;
    case "branch":
      return flags?.length ? OUTSIDE : change("branch", { ref: first });
    case "switch":
    case "checkout":
      if (has("-b -B -c -C --create")) return change("branch", { ref: first });
      if (paths.length > 0) return change("restore", { files: paths, ref: first });
      return first === "." ? change("restore", { files: ["."] }) : change("switch", { ref: first });
    case "restore":
      return has("--staged -S") ? OUTSIDE : change("restore", { files: paths.length > 0 ? paths : words });
    case "reset":
      return `git reset can lose work. To take back steps, use rollback. To discard changes: ${change("restore", { files: ["."] })}`;
    case "stash":
      if (first === "pop" || first === "apply") return change("unstash", { ref: second });
      return lists("drop clear branch", first ?? "") ? OUTSIDE : change("stash", { files: paths[0] && paths });
    case "merge":
      if (has("--continue")) return "Use git_commit, which concludes the merge.";
      return has("--abort") ? change("abort") : change("merge", { ref: first });
    case "rebase":
      return `Trestle does not rewrite history. Ask the user to rebase, or merge: ${change("merge", { ref: first })}`;
    case "fetch":
    case "pull":
    case "push":
      if (command === "push" && has("-f --force --force-with-lease -d --delete --mirror"))
        return "Trestle never forces a push, and deletes no branch. Ask the user to do it.";
      return change(command, { remote: first, ref: second === "HEAD" ? undefined : second });
    default:
      return OUTSIDE;
  }
}

// What git gets of the owner's environment to reach a remote, and what a model may hear of a failure.

import { orTellUser, TrestleError } from "../base/errors.js";
import { splitLines } from "../base/text.js";
import { Masker } from "../policy/masker.js";

/** The variables that would point git at another repository or other settings, or make it trace a login. */
const WITHHELD = /^(?:TRESTLE_|GIT_(?!SSH|ASKPASS$|SSL_|PROXY_)|PATH$)/i;

/** A credential helper or an SSH wrapper may read any variable. */
export function transportEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !WITHHELD.test(name)));
}

/** A token may stand in a URL as the user, the password or the query. */
export function withoutLogin(text: string): string {
  return text.replace(/(?<=:\/\/)[^\s/]*@/g, "").replace(/(?<=:\/\/[^\s?]*)\?[^\s']*/g, "");
}

/** The values of the variables that are named like secrets. */
export function secretVariables(env: NodeJS.ProcessEnv): string[] {
  return Object.entries(env).flatMap(([name, value = ""]) =>
    /TOKEN|SECRET|PASS|KEY|_PAT$/i.test(name) && value.length >= 8 ? value : [],
  );
}

/**
 * A server that refuses a login may repeat it, and so may a credential helper, in a shape that no rule knows. So of a
 * failed connection only git's and SSH's own lines are kept. A rejected push also keeps what the hooks have said.
 */
export function transportFailure(command: string | undefined, said: string, env: NodeJS.ProcessEnv): TrestleError {
  const all = splitLines(said).filter((line) => !line.startsWith("hint:"));
  const own = all.filter((line) =>
    /^(?:fatal|error|ssh): |Permission denied \(|^Host key verification failed/.test(line),
  );
  const kept = own.some((line) => line.startsWith("fatal: ")) ? own : all;
  const cause = new Masker(secretVariables(env)).mask(withoutLogin(kept.join("\n")), { strict: true });
  const next = /\((?:fetch first|non-fast-forward)\)/.test(said)
    ? 'The remote has newer commits, and a push is never forced. Use the action "pull" first.'
    : orTellUser("Fix that");
  return new TrestleError("git_failed", `git ${command} failed: ${cause}`, next);
}

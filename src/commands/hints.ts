const HINTS: [sign: RegExp, hint: string, onlyOffline?: true][] = [
  [
    /Read-only file system|EROFS|Device or resource busy|EBUSY/,
    "The sandbox lets a command write only the project (not .git or protected files) and $TMPDIR. The owner can open more with commands.writable; unsandboxed: true is the last resort.",
  ],
  [
    /Permission denied|EACCES|Operation not permitted|EPERM/,
    "The sandbox hides private files, other projects and the home's folders. If the command needs one, the owner can open it with commands.readable.",
  ],
  [
    /ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH|Could(?: not|n't) (?:resolve|connect)|name resolution|Network is unreachable|Connection refused|not in allowlist|Sandbox policy blocks|403 Forbidden|tunnel (?:connection )?failed|ProxyError|fetch failed/i,
    "The sandbox has no network, and a loopback of its own. If the command needs the machine's, send it again with network: true, which asks the owner.",
    true,
  ],
  [/^bwrap: |linux-sandbox\/src/m, "The sandbox itself failed to start. Tell the user what it printed."],
];

/** Why the sandbox may have made a command fail, judged by the end of its output, and the way forward. */
export function sandboxHints(output: string, network: boolean): string[] {
  return HINTS.filter(([sign, , onlyOffline]) => sign.test(output) && !(onlyOffline && network)).map(
    ([, hint]) => hint,
  );
}

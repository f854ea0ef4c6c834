import { TrestleError } from "../base/errors.js";

/**
 * If `argv` names a batch file, such as npm.cmd, the verbatim arguments with which cmd.exe runs it. cmd.exe reads the
 * line again for each batch file that passes it on, so no escape would last. Quotes do, for all that is not refused here.
 */
export function shimCommand(argv: readonly string[]): string[] | undefined {
  if (!/\.(?:cmd|bat)$/i.test(argv[0] ?? "")) return undefined;
  const unquotable = argv.find((word) => /["%!\r\n]/.test(word));
  if (unquotable !== undefined) {
    throw new TrestleError(
      "invalid_arguments",
      `${argv[0]} is a batch file, which would read ${JSON.stringify(unquotable)} as shell text.`,
      `Leave out ", %, ! and line breaks, or run the tool's script with its interpreter.`,
    );
  }
  // The program behind the shim would take a backslash before the closing quote for an escape.
  const quoted = argv.map((word) => `"${word.replace(/\\+$/, "$&$&")}"`);
  return ["/d", "/s", "/c", `"${quoted.join(" ")}"`];
}

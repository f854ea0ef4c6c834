/** What stands in the place of a field that a source's `redact` names. */
export const REDACTED = "«redacted»";

/** Whether a rule names the field at `path`. A rule is the end of a path, joined by dots, in any case. */
export function isRedacted(rules: readonly string[], path: readonly string[]): boolean {
  const whole = `.${path.join(".")}`.toLowerCase();
  return rules.some((rule) => whole.endsWith(`.${rule.toLowerCase()}`));
}

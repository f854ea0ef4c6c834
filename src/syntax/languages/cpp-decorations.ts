// The grammar runs no preprocessor, so a macro that only decorates a declaration derails it.
// Repeats are bounded to keep matching linear.
const ARGUMENTS = String.raw`\((?:[^()]|\((?:[^()]|\([^()]{0,80}\)){0,120}\)){0,300}\)`;
const CAPITALS = "[A-Z_][A-Z0-9_]{2,80}";
const TRAILER = String.raw`(?:__\w{1,80}|_[A-Z][A-Z0-9_]{2,80}|[A-Z]{1,20}_[A-Z0-9_]{1,80})\b(?: ?${ARGUMENTS})?`;
const SPECIFIER = String.raw`\b(?:[A-Z0-9_]{1,60}(?:API|EXPORT|EXTERN|INLINE|CONSTEXPR|NODISCARD)|__extension__)\b`;
const OUTSIDE_DIRECTIVE = String.raw`(?<!^[ \t]{0,40}#.{0,200})`;

// Group 1 and the optional group 2 are what stays of a match.
const DECORATIONS = [
  // __BEGIN_DECLS, QT_END_NAMESPACE, Q_OBJECT
  String.raw`^([ \t]{0,40})(?:(?=\w{0,80}(?:BEGIN|END)_)${CAPITALS}|Q_OBJECT)(?=[ \t]*(?:$|/[/*]))`,
  // class LIB_PUBLIC Name
  String.raw`\b((?:class|struct) )${CAPITALS}(?= (?!final\b)\w{1,80}\s{0,40}(?:[:{]|final\b))`,
  // namespace std _VISIBILITY(default)
  String.raw`\b(namespace \w{1,80} )${CAPITALS}(?:${ARGUMENTS})?`,
  // LIB_API int WINAPI f()
  String.raw`()${SPECIFIER}(?=\s{1,40}[\w[~])(?<!(?:class|struct|enum) \w{1,80})${OUTSIDE_DIRECTIVE}`,
  // int f OF((int a));
  String.raw`(\w )(?:OF|_{1,2}P|PARAMS) ?\((${ARGUMENTS})\)(?=;)`,
  // int f(void) __THROW __nonnull ((1)); but not the operand of a cast
  String.raw`(\)(?: const)?)(?=\s{1,40}[A-Z_])${OUTSIDE_DIRECTIVE}(?<!(?:[=(]|return) ?\([\w *]{1,40}\))` +
    String.raw`(?:\s{1,40}${TRAILER}){1,8}(?=\s{0,40}[;{])`,
];

// A blank line in place of these would part a declaration from its doc comment, so they become an attribute.
const SPECIFIER_LINE = String.raw`^[ \t]{0,40}(?:${SPECIFIER} ?){1,4}$(?=\s{1,40}[\w~])`;

export function hideDecorations(text: string): string {
  const marked = text.replace(new RegExp(SPECIFIER_LINE, "gm"), "[[_]]");
  return DECORATIONS.reduce((source, pattern) => source.replace(new RegExp(pattern, "gm"), hide), marked);
}

function hide(match: string, before: string, groupOrOffset: string | number): string {
  if (typeof groupOrOffset === "string") return before + groupOrOffset;
  return before + match.slice(before.length).replace(/[^\n]/g, "");
}

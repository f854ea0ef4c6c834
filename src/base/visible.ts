const HIDDEN = /[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]/gu;
const EMOJI_PARTS = /\u200D|\uFE0F|\u{E007F}/u;
/** Many emoji are built with joiners and selectors. Inside one that Unicode lists, those hide nothing. */
let emojiOrHidden: RegExp | undefined;

/** Spells out whatever could hide or forge text on the owner's screen: control and format characters, long gaps. */
export function visible(text: string): string {
  // It takes some milliseconds to compile, which few texts need.
  if (EMOJI_PARTS.test(text)) emojiOrHidden ??= new RegExp(`\\p{RGI_Emoji}|${HIDDEN.source}`, "gv");
  return text
    .replace((EMOJI_PARTS.test(text) && emojiOrHidden) || HIDDEN, (found) =>
      found === "\t" || found.search(HIDDEN) !== 0 ? found : `\\u{${found.codePointAt(0)?.toString(16)}}`,
    )
    .replace(/\s{60,}|\t{10,}/g, (gap) => ` [${gap.length} blanks] `);
}

/** The same for a text whose line breaks are to stay. */
export function visibleLines(text: string): string {
  // Plain ASCII needs nothing, and output can have a million lines.
  if (!/[^ -~\n]| {60}/.test(text)) return text;
  return text.split(/\r?\n/).map(visible).join("\n");
}

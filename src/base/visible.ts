/** Spells out whatever could hide or forge text on the owner's screen: control and format characters, long gaps. */
export function visible(text: string): string {
  return text
    .replace(/[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]/gu, (character) =>
      character === "\t" ? character : `\\u{${character.codePointAt(0)?.toString(16)}}`,
    )
    .replace(/\s{60,}|\t{10,}/g, (gap) => ` [${gap.length} blanks] `);
}

/** The same for a text whose line breaks are to stay. */
export function visibleLines(text: string): string {
  return text.split(/\r?\n/).map(visible).join("\n");
}

// What copying from a chat window adds to ChatGPT's words.

/** ChatGPT's page draws these as links to its sources. Copied, they point nowhere. */
const SOURCE_MARK = / ?(?:\uE200[^\uE200\uE201\n]{0,500}\uE201|:contentReference\[oaicite:\d{1,5}\]\{index=\d{1,5}\})/g;

export function withoutSourceMarks(text: string): string {
  return text.replace(SOURCE_MARK, "");
}

/**
 * What follows a bundle, in a copy of the whole page. The page may have folded or restyled it, so only its heading and
 * its last line are looked for. Any other prompt stays, since an answer may well repeat the user's questions.
 */
export function afterPrompt(text: string, prompt: string): string {
  const heading = /^# (Question \([a-z-]+\))\n/.exec(prompt)?.[1];
  const last = prompt.slice(prompt.trimEnd().lastIndexOf("\n")).trim();
  const start = heading ? text.indexOf(heading) : -1;
  const end = start === -1 ? -1 : text.indexOf(last, start);
  return end === -1 ? text : text.slice(end + last.length);
}

// What copying from a chat window adds to ChatGPT's words.

/** ChatGPT's page draws these as links to its sources. Copied, they point nowhere. */
const SOURCE_MARK = / ?(?:\uE200[^\uE200\uE201\n]{0,500}\uE201|:contentReference\[oaicite:\d{1,5}\]\{index=\d{1,5}\})/g;

export function withoutSourceMarks(text: string): string {
  return text.replace(SOURCE_MARK, "");
}

/**
 * What follows a prompt that Trestle has built, in a copy of the whole page. The page may have folded or restyled it, so
 * only its heading and its last line are looked for. Any other prompt stays, since an answer may repeat its questions.
 */
export function afterPrompt(text: string, prompt: string): string {
  const heading = /^# ((?:Question|Follow-up) \([a-z-]+\))\n/.exec(prompt)?.[1];
  const last = prompt.slice(prompt.trimEnd().lastIndexOf("\n")).trim();
  const start = heading ? text.indexOf(heading) : -1;
  const end = start === -1 ? -1 : text.lastIndexOf(last);
  return end < start || end === -1 ? text : text.slice(end + last.length);
}

/** The text says that ChatGPT needs to know more before it answers. */
export function asksForMore(text: string): boolean {
  return /\b(?:before I (?:can|start|begin|answer|review|plan|proceed)|clarif(?:y|ying|ication)|(?:could|can) you (?:please )?(?:share|confirm|tell|provide|send|paste|specify)|please (?:share|confirm|provide|send|paste|specify)|do you mean|I need to (?:know|see))\b/i.test(
    text,
  );
}

// Finds definitions by the look of their first line. A parser would need minutes for a large project, and this also
// serves the languages that have no grammar here.

const NAME = String.raw`([A-Za-z_$\u00c0-\u1fff][\w$\u00c0-\u1fff]{0,79})`;
const MODIFIERS = String.raw`(?:(?:export|default|declare|pub(?:\([\w ]+\))?|public|private|protected|internal|static|final|abstract|sealed|partial|readonly|override|open|data|async|unsafe|const|extern(?: "C")?|typedef) ){0,5}`;
const KEYWORDS = "def|class|function\\*?|func|fn|fun|struct|enum|union|trait|interface|type|module|record|macro_rules!";
const STATEMENTS =
  "if|else|elif|for|foreach|while|do|switch|match|case|try|catch|return|throw|new|await|yield|using|lock|with|go|defer|func|function|assert|raise|print";

const FORMS = [
  // def name, pub fn name, func (r *T) Name, def self.name
  String.raw`[ \t]{0,24}${MODIFIERS}(?:${KEYWORDS}) (?:\([^)\n]{1,80}\) |self\.)?(?!\w+ \*)${NAME}`,
  // A constant or variable of the whole file.
  String.raw`(?:(?:export |pub )?(?:const|let|var|static) (?=[\w$]+ ?[=:])|#define |(?=\w+ = ))${NAME}`,
  // A method or function with no keyword: Type name(…) {, or with its brace on the next line.
  String.raw`[ \t]{0,12}(?!(?:${STATEMENTS})\b)(?:[\w<>[\],?:*&]{1,60} ){0,6}[*&#]?(?:\w{1,60}::)?${NAME}(?:<[^>\n]{1,80}>)?\([^;"'\n]{0,200}?(?<!=>|function ?\([\w, ]{0,40}\))(?: \{|\)\r?\n[ \t]{0,12}\{)\r?$`,
  // A function as a member: name = (…) =>, name: function.
  String.raw`[ \t]{1,12}${MODIFIERS}#?${NAME}(?::| =) (?:async )?(?:function\b|\([^)\n]{0,200}\)(?::[^=\n]{1,80})? =>)`,
];
const DECLARATION = new RegExp(`^(?:${FORMS.join("|")})`, "gm");

/** `at` is where the line starts. */
export function declarationsIn(text: string): { name: string; at: number }[] {
  const found = [];
  for (let match = DECLARATION.exec(text); match; match = DECLARATION.exec(text)) {
    found.push({ name: match[1] ?? match[2] ?? match[3] ?? match[4] ?? "", at: match.index });
  }
  return found;
}

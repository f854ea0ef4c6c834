import { clip } from "../../base/wording.js";
import { unquote } from "../../git/git.js";
import { FilePatch, invalidPatch } from "./file-patch.js";

/** How `diff -N` dates a file that does not exist, in any time zone. */
const EPOCH = /\t(?:1970-01-01|1969-12-31) \d\d:\d\d:00(?:\.0+)? /;
const UNSUPPORTED =
  /^(?:GIT binary patch|Binary files .* differ|copy from |(?:new file mode|deleted file mode|index \S+) 1[26]0000)/;

/** Reads what git and `diff -u` write. The counts in a hunk's header only tell content from a file header: models miscount. */
export function parseUnified(lines: readonly string[]): FilePatch[] {
  const files: FilePatch[] = [];
  let place: "outside" | "git header" | "hunks" = "outside";

  for (let index = 0; index < lines.length; index++) {
    const [raw = "", next = ""] = [lines[index], lines[index + 1]];
    const line = raw.replace(/\r$/, "");
    const file = files.at(-1);
    if (UNSUPPORTED.test(line) || /^Only in .+: /.test(line)) throw unsupported(line, index);
    if (line.startsWith("diff --git ")) {
      const name = gitName(line.slice("diff --git ".length));
      files.push(new FilePatch(name, name));
      place = "git header";
    } else if (
      line.startsWith("--- ") &&
      next.startsWith("+++ ") &&
      !(place === "hunks" && file && isContent(file, lines[index + 2]))
    ) {
      const { from, to } = headerNames(line, next);
      // git's own header has named the file already, whatever the prefixes.
      if (place === "git header" && file)
        Object.assign(file, { from: from && (file.from || from), to: to && (file.to || to) });
      else files.push(new FilePatch(from, to));
      place = "hunks";
      index++;
    } else if (/^(?:diff |Index: )/.test(line) || (line === "-- " && /^\d/.test(next))) place = "outside";
    else if (file && (place === "hunks" || (place === "git header" && line.startsWith("@@")))) {
      file.add(raw, index);
      place = "hunks";
    } else if (file && place === "git header") readGitHeader(file, line);
  }
  return files;
}

function unsupported(line: string, index: number) {
  return invalidPatch(
    `Line ${index + 1} of the patch is about a binary file, a link, a copy or a file that it leaves out: ${clip(line, 80)}`,
    "Send only changes to text files.",
  );
}

/** A removed "-- x" and an added "++ y" look like a file header. */
function isContent({ owed }: FilePatch, following = ""): boolean {
  return following.startsWith("@@") ? owed.old === 1 && owed.new === 1 : owed.old > 0 && owed.new > 0;
}

/** The name in "a/NAME b/NAME", which may contain spaces; "" if the two differ, as in a rename. */
function gitName(names: string): string {
  const middle = (names.length - 1) / 2;
  return sharedName(unquote(names.slice(0, middle)), unquote(names.slice(middle + 1))) ?? "";
}

/** The name that two sides share below their first folders, such as a/ and b/, or those that `diff -r` compared. */
function sharedName(from: string, to: string): string | undefined {
  if (from === to) return from;
  const [first, second] = [from, to].map((name) => /^[^/]+\/(.+)/s.exec(name)?.[1]);
  return first === second ? first : undefined;
}

function headerNames(minus: string, plus: string): { from?: string; to?: string } {
  const [from = "", to = ""] = [minus, plus].map((line) => unquote(line.slice(4).replace(/\t.*/, "").trim()));
  if (from === "/dev/null") return { to: to === from ? undefined : to.replace(/^b\//, "") };
  if (to === "/dev/null") return { from: from.replace(/^a\//, "") };
  const shared = sharedName(from, to);
  if (!shared && from.startsWith("a/") && to.startsWith("b/")) return { from: from.slice(2), to: to.slice(2) };
  // Plain diff names the two copies that it compared, such as x.orig and x, or x and x.new. That is no rename.
  const name = shared ?? (to.startsWith(from) ? from : to);
  return { from: EPOCH.test(minus) ? undefined : name, to: EPOCH.test(plus) ? undefined : name };
}

function readGitHeader(file: FilePatch, line: string): void {
  const [, key, value = ""] = /^(rename from|rename to|new mode|new file mode|deleted file mode) (.*)/.exec(line) ?? [];
  if (key === "rename from") file.from = unquote(value);
  if (key === "rename to") file.to = unquote(value);
  if (key === "new file mode") file.from = undefined;
  if (key === "deleted file mode") file.to = undefined;
  if (key?.startsWith("new")) file.executable = value === "100755";
}

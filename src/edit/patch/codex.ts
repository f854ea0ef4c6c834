import { FilePatch, invalidPatch } from "./file-patch.js";

const FILE_HEADER = /^\*\*\* (Add|Update|Delete) File:(.+)/;

export function isCodexPatch(lines: readonly string[]): boolean {
  return lines.some((line) => FILE_HEADER.test(line));
}

/** Text outside `*** Begin Patch` and `*** End Patch` is passed over, and there may be several such blocks. */
export function parseCodex(lines: readonly string[]): FilePatch[] {
  const files: FilePatch[] = [];
  let file: FilePatch | undefined;
  for (const [index, line] of lines.entries()) {
    const [, verb, name = ""] = FILE_HEADER.exec(line) ?? [];
    if (verb) {
      file = new FilePatch(verb === "Add" ? undefined : name.trim(), verb === "Delete" ? undefined : name.trim());
      files.push(file);
    } else if (!file) continue;
    else if (line.startsWith("*** End Patch")) file = undefined;
    else if (line.startsWith("*** Move to:")) file.to = line.slice("*** Move to:".length).trim();
    else if (line.startsWith("*** End of File")) file.hunk.atEnd = true;
    else file.add(line, index);
  }
  if (!file) return files;
  throw invalidPatch('The patch has no "*** End Patch" line, so it may have been cut off.', "Send all of it.");
}

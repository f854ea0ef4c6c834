/** Names that mean the same, in Trestle's tools and in others that models know. Trestle's own come first. */
const SYNONYMS = [
  "offset start_line start from_line line line_start skip",
  "limit end_line end to_line line_end max_results max_entries count max max_count num_lines lines n head_limit",
  "path files target_files paths file filename filepath file_path file_paths dir directory folder cwd",
  "cwd working_dir project workdir working_directory dir directory folder root path workspace",
  "pattern query search regex text q",
  "search old_string old_text old_str old find",
  "replace new_string new_text new_str new replacement",
  "content contents text body data file_text",
  "prompt task question message instructions msg text query",
  "command cmd program executable",
  "args argv arguments",
  "include glob file_pattern",
  "ignore_case case_insensitive case_sensitive i",
  "context context_lines unified",
  "cached staged",
  "since ref base revision rev commit branch branch_name",
  "id checkpoint_id checkpoint",
  "preview dry_run",
  "confirm preview_id",
  "to destination new_path new_name dest",
  "op operation action type",
  "depth max_depth recursive",
].map((group) => group.split(" "));

/** The one of `known` that a caller probably meant by `name`. */
export function probablyMeant(name: string, known: readonly string[]): string | undefined {
  const snake = name.replace(/(?<=[a-z])(?=[A-Z])|-/g, "_").toLowerCase();
  const words = (each: string) => each.split("_").map((word) => word.replace(/s$/, ""));
  return (
    known.find((each) => words(each).join("") === words(snake).join("")) ??
    SYNONYMS.flatMap((group) => (group.includes(snake) ? group : [])).find((each) => known.includes(each)) ??
    known.find((each) => words(each)[0] === words(snake)[0]) ??
    known.find((each) => isTypo(snake, each))
  );
}

/** Whether the two differ only in a stretch of up to two letters. */
function isTypo(a: string, b: string): boolean {
  let [head, tail] = [0, 0];
  const shortest = Math.min(a.length, b.length);
  while (head < shortest && a[head] === b[head]) head++;
  while (tail < shortest - head && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return shortest > 3 && Math.max(a.length, b.length) - head - tail <= 2;
}

export type PathKind = "file" | "folder" | "missing" | "private" | "outside";

export type Verdict =
  | {
      bucket: "safe";
      /** What to really run after the program's name. The command is safe only with these. */
      args: string[];
    }
  | { bucket: "ordinary" }
  | { bucket: "dangerous"; reason: string; deletes?: boolean }
  | { bucket: "refused"; code: "refused" | "private_file"; reason: string };

export const ORDINARY: Verdict = { bucket: "ordinary" };

export interface Surroundings {
  /** A relative path counts from the folder that the command runs in. */
  pathKind(path: string): PathKind;
  /** Ready-made `:(exclude,…)` git pathspecs. */
  privatePathspecs: readonly string[];
  /** The command runs in its repository's top folder. Unless this is known, `git show REV:path` needs `./`. */
  atRepositoryTop?: boolean;
}

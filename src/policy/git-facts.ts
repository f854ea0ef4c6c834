/** What git says of a repository, as far as the policy needs it. */
export interface RepositoryFacts {
  /** Absolute paths that git runs, or reads settings from. They may not exist yet. */
  trusted: string[];
  /** Passwords and tokens in git's settings, such as one in a remote's URL. */
  credentials: string[];
  /** Absolute paths of the files that git-crypt keeps encrypted in the repository. */
  encrypted: string[];
}

/** The policy lies below `src/git`, which provides this. `folder` is a project, or a repository in one. */
export interface GitFacts {
  config(folder: string): Promise<{ top?: string; files: string[] }>;
  facts(folder: string): Promise<RepositoryFacts>;
  /** The files under `folder` that are in git's index, as paths from there. */
  tracked(folder: string): Promise<ReadonlySet<string>>;
}

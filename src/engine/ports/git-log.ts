import type { FileChange } from "../../protocol/nouns/changeset.ts";
import type { PageBounds } from "./storage.ts";

export interface LoggedCommit {
  commit: string;
  author: string;
  at: string;
  message: string;
}

export interface Author {
  name: string;
  commits: number;
  firstAt: string;
  lastAt: string;
  /** Newest first, each with only its message's subject. */
  newest: LoggedCommit[];
}

export interface Tag extends LoggedCommit {
  name: string;
}

/** A branch or a tag, by its full name, with the commit that it leads to. */
export interface NamedCommit {
  ref: string;
  commit: string;
  at: string;
}

/** Where a line last changed. `path` and `line` are its place in that commit. */
export interface BlamedLine {
  commit: string;
  path: string;
  line: number;
  text: string;
  /** The same file in the commit before. Null if this commit added it. */
  previous: { commit: string; path: string } | null;
}

export interface LineChange {
  /** The change's first line in the new file. If lines were only removed, the line before them. */
  line: number;
  added: number;
  removed: number;
  /** Git's guess at the declaration that contains the change. */
  within: string;
  /** The first added line that is not blank, or else the first such removed line. */
  sample: string;
}

export interface FileDiff extends FileChange {
  hunks: LineChange[];
}

export interface CommitDiff extends LoggedCommit {
  files: FileDiff[];
  /** Whether some lines or files are missing because the diff was too large. */
  isCut: boolean;
}

export interface ChangedFiles {
  message: string;
  files: FileChange[];
}

export interface Touch {
  commit: string;
  author: string;
  at: string;
  title: string;
}

export interface AuditedCommit {
  firstParent: string | undefined;
  /** Its Zz-Changeset trailer. */
  changeset: string | undefined;
}

/** Questions about a repo's commits. */
export interface GitLog {
  of(commit: string): Promise<LoggedCommit>;
  /** One page of the log, newest first. */
  from(
    head: string,
    which: { path?: string; without?: string; skip: number } & PageBounds,
  ): Promise<{ commits: LoggedCommit[]; more: boolean }>;
  /**
   * The newest commits up to `head` that changed a path. The empty path matches all. A file is followed through
   * renames.
   */
  touching(head: string, which: { path: string; isFile: boolean; limit: number }): Promise<LoggedCommit[]>;
  /** Every commit after `from` and up to `to`, with parents before their children, and always in the same order. */
  between(from: string | null, to: string): Promise<string[]>;
  /** For each file, the newest commits after `from` and up to `to` that changed it, newest first. */
  touchesBetween(from: string | null, to: string, most: number): Promise<Map<string, Touch[]>>;
  /**
   * The newest `limit` commits after `from` and up to `to`, newest first and without merges. It gives fewer if they take
   * megabytes to list. A file that was edited as it moved counts as deleted and added.
   */
  recentChanges(from: string | null, to: string, limit: number): Promise<ChangedFiles[]>;
  /**
   * What each commit changed from its first parent. If the diffs are huge, returns only the first few, but at least
   * one.
   */
  diffsOf(commits: readonly string[]): Promise<CommitDiff[]>;
  /** Everyone who wrote a commit up to `head`, by the name that `.mailmap` gives them. */
  authors(head: string, newestKept: number): Promise<Author[]>;
  /** The tags that point to commits. A tag with no message of its own gets its commit's message. */
  tags(): Promise<Tag[]>;
  /** The text of a line at `head`, and the commit that last changed it. Null if the file is shorter than that. */
  blameLine(head: string, path: string, line: number): Promise<BlamedLine | null>;
  /** The branches and tags that lead to commits, newest first. With `refs`, only those that have these full names. */
  namedCommits(refs?: readonly string[]): Promise<NamedCommit[]>;
  /** Some of the text files that have this text on one line, in any letter case. It gives none if that takes seconds. */
  filesWith(commit: string, text: string, limit: number): Promise<string[]>;

  /** The root commit that is reached by following first parents from `head`. */
  rootOf(head: string): Promise<string>;
  /** The best common ancestor of two commits, or null if they share none. */
  mergeBase(one: string, other: string): Promise<string | null>;
  /** The best common ancestors of a commit and a hypothetical merge of the others, newest first. */
  mergeBases(commit: string, others: readonly string[]): Promise<string[]>;
  /** The newest `limit` first-parent commits of `tip` that no commit in `without` reaches, oldest first. */
  lineOf(tip: string, without: readonly string[], limit: number): Promise<string[]>;
  count(tip: string, without: readonly string[]): Promise<number>;
  /** Of the names that a file had between `since` and `head`, maps all but one to that one. */
  followRenames(since: string | null, head: string): Promise<Map<string, string>>;
  /** Every commit that `tip` reaches. */
  commitsBelow(tip: string): Promise<Map<string, AuditedCommit>>;

  filesAt(commit: string): Promise<string[]>;
  /** The paths that differ between `from` and `to`, and the paths that any commit in between changes. */
  pushedPaths(from: string | null, to: string): Promise<string[]>;
}

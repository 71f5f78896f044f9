import type { WorkKind } from "../ports/directory.ts";
import type { JobName } from "../ports.ts";
import type { RepoRow } from "../schema/repo-row.ts";
import type { Engine } from "./engine.ts";

/**
 * Background work in one repo, which the scheduler starts. It must be safe to run with nothing to do, or twice at once.
 */
export interface Job extends JobName {
  /** The job is due after a commit with one of these topics. A topic that ends in a colon is a prefix. */
  topics?: readonly string[];
  /** The kind of unfinished work to query for, so that a process which missed the commit still finds the job due. */
  undone?: WorkKind;
  /** Makes the job due in every repo when a process starts, if `Duties.looksFor` is true for it. */
  atStart?: true;
  /** Debounces the job: it waits until there has been no commit for `quietMs`, but no longer than `longestMs`. */
  gather?: { quietMs: number; longestMs: number };
  /** If present, the job runs in one repo at a time, and pauses after each run for as long as this returns. */
  restMs?(ranMs: number): number;
  /** `topics` are the topics that made the job due. It may return the time at which the job is next due. */
  run(engine: Engine, repo: RepoRow, topics: ReadonlySet<string>): Promise<number | undefined> | Promise<void>;
  /** What a process does as it exits, in each repo where it has made a commit with one of these topics. */
  beforeExit?: { topics: readonly string[]; run(engine: Engine, repo: RepoRow): Promise<unknown> };
}

export function matchesTopic(wanted: readonly string[] = [], topic: string): boolean {
  return wanted.some((each) => (each.endsWith(":") ? topic.startsWith(each) : topic === each));
}

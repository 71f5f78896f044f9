import { inScope, mayOverlap } from "../globs.ts";
import type { Claim, Expected } from "../nouns/ask.ts";
import type { Conflict } from "../nouns/changeset.ts";
// Decides whether a task should start now, start on top of another change, or wait. None of this is needed for a right
// result, since the queue finds every conflict. It only saves the runs and reviews that a conflict would cost.

/** The most changes that zz puts in one stack. A denial at the bottom may cost a run for each. */
export const DEEPEST_AUTOMATIC_STACK = 5;
const MOST_EXPECTED = 50;
const WILDCARD = /[*?{!]/;

/** Work that may have been abandoned keeps nothing waiting for longer than this. */
const PATIENCE_MS = { claim: 60 * 60_000, changeset: 24 * 60 * 60_000 };

function isFileName(path: string): boolean {
  return !WILDCARD.test(path) && /[^/]\.[^./]+$/.test(path);
}

/** A name with no extension may be a folder, in which two tasks need not meet. */
export function expectedOfPaths(paths: readonly string[]): Expected | undefined {
  const plain = paths.slice(0, MOST_EXPECTED).map((path) => path.replace(/^\.?\//, ""));
  return paths.length > 0
    ? { files: plain.filter(isFileName), patterns: plain.filter((path) => !isFileName(path)) }
    : undefined;
}

export function expectedOfConflicts(conflicts: readonly Conflict[]): Expected {
  return { files: [...new Set(conflicts.slice(0, MOST_EXPECTED).map(({ path }) => path))], patterns: [] };
}

/** Adds what zz knows to what a task says: the files that every task changes, and the Ladder's guess. */
export function withKnowledge(
  given: Expected | undefined,
  presumed: readonly string[],
  guessed: readonly string[] = [],
): Expected {
  if (given?.files.length) return given;
  return {
    files: given ? inScope(given.patterns, presumed) : [...presumed],
    // A guess is never certain, so it counts as a pattern, which matches that one file.
    patterns: given?.patterns ?? guessed.flatMap((path) => (WILDCARD.test(path) ? [] : `/${path}`)),
  };
}

/** A task that someone is working on, or a Changeset that has yet to land. */
export interface Rival extends Expected {
  /** The task, or the Changeset if it has none. */
  id: string;
  /** When its task was posted. */
  seq: number;
  sinceMs: number;
  changeset?: {
    id: string;
    head: string;
    /** Itself and the unlanded Changesets below it. */
    stack: string[];
    /** False if it is about to land, or its author may still be seeing to that. */
    isWorthBuildingOn: boolean;
  };
}

export type Collision =
  /** It may meet older work, so another task should go first if there is one. */
  | { is: "possible" }
  | { is: "stacked"; on: NonNullable<Claim["on"]> }
  /** With `isOvertaken`, a newer task has already gone ahead of it. */
  | { is: "waiting"; file: string; rival: string; isOvertaken: boolean };

export function sharedFile(one: Pick<Expected, "files">, other: Pick<Expected, "files">): string | undefined {
  return one.files.find((file) => other.files.includes(file));
}

export function mayMeet(one: Expected, other: Expected): boolean {
  const covers = ({ patterns }: Expected, { files }: Expected): boolean =>
    patterns.length > 0 && inScope(patterns, files).length > 0;
  if (sharedFile(one, other) !== undefined || covers(one, other) || covers(other, one)) return true;
  return one.patterns.length > 0 && other.patterns.length > 0 && mayOverlap(one.patterns, other.patterns);
}

/** `rivals` are those that `mayMeet` the task. Returns undefined if the task is as good to start as any. */
export function collisionOf(
  task: Expected & { seq: number; mayStack: boolean },
  rivals: readonly Rival[],
  nowMs: number,
): Collision | undefined {
  const current = rivals.filter(
    ({ sinceMs, changeset }) => nowMs - sinceMs < PATIENCE_MS[changeset ? "changeset" : "claim"],
  );
  const certain = current.filter((rival) => sharedFile(task, rival) !== undefined);
  const [first] = certain;
  // It gives way only to older work, which runs out, so newer tasks can't keep it back for ever.
  if (!first) return current.some(({ seq }) => seq < task.seq) ? { is: "possible" } : undefined;

  const hasAll = (stack: string[]): boolean =>
    certain.every(({ changeset }) => changeset && stack.includes(changeset.id));
  const top = certain.find(({ changeset }) => changeset && hasAll(changeset.stack))?.changeset;
  if (task.mayStack && top?.isWorthBuildingOn && top.stack.length < DEEPEST_AUTOMATIC_STACK)
    return { is: "stacked", on: { changeset: top.id, head: top.head, loose: true } };
  const isOvertaken = certain.some(({ seq }) => seq > task.seq);
  return { is: "waiting", file: sharedFile(task, first) as string, rival: first.id, isOvertaken };
}

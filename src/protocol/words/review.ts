import type { TaskEdit } from "../nouns/changeset.ts";
import { some } from "../text.ts";

const PATHS_SHOWN = 20;

export function taskEditLine(id: string, { changeset, by }: TaskEdit): string {
  const made = changeset === id ? "this change" : `${changeset}, which this revises,`;
  return `${by} edited the task after ${made} was made.`;
}

/** Explains, for a diff against an earlier revision, why each conflicted file is shown in full or not at all. */
export function conflictedLines(conflicted: readonly string[], writeSet: readonly string[]): string[] {
  const written = new Set(writeSet);
  const [whole, dropped] = [true, false].map((isWritten) =>
    some(
      conflicted.filter((path) => written.has(path) === isWritten),
      PATHS_SHOWN,
    ),
  );
  return [
    ...(whole ? [`Other work has landed in ${whole}, so all that this does there is shown.`] : []),
    ...(dropped ? [`Other work has landed in ${dropped}, and this no longer changes anything there.`] : []),
  ];
}

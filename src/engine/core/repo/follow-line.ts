import { diffArrays } from "diff";

/** Comparing two texts takes time in the square of how many lines differ. */
const MOST_DIFFERING_LINES = 2_000;

export interface FollowedLine {
  line: number;
  /** The line itself is gone, and `line` is the nearest to where it was. */
  isChanged: boolean;
}

function linesIn(text: string): string[] {
  return text.replace(/\n$/, "").split("\n");
}

/** Returns a function that says where each line of one text is in another. Lines count from 1. */
export function lineFollower(before: string, after: string): (line: number) => FollowedLine {
  const [old, now] = [linesIn(before), linesIn(after)];
  const changes = diffArrays(old, now, { maxEditLength: MOST_DIFFERING_LINES }) ?? [];
  return (line) => {
    let [passedOld, passedNew] = [0, 0];
    for (const [index, { added, removed, count }] of changes.entries()) {
      if (!added && line <= passedOld + count) {
        const offset = line - passedOld;
        if (!removed) return { line: passedNew + offset, isChanged: false };
        const replacement = changes[index + 1]?.added ? (changes[index + 1]?.count as number) : 1;
        return { line: Math.min(passedNew + Math.min(offset, replacement), now.length), isChanged: true };
      }
      if (!added) passedOld += count;
      if (!removed) passedNew += count;
    }
    return { line: Math.min(line, now.length), isChanged: old[line - 1] !== now[line - 1] };
  };
}

import type { Conflict } from "../../protocol/nouns/changeset.ts";
import { startOf } from "../../protocol/text.ts";

export type Hunk = Conflict["hunks"][number];

const LEAST_MARKER_SIZE = 16;
const LONG_RUN = new RegExp(
  `^(?:<{${LEAST_MARKER_SIZE},}|={${LEAST_MARKER_SIZE},}|>{${LEAST_MARKER_SIZE},}|\\|{${LEAST_MARKER_SIZE},})`,
  "gm",
);
const LEFT_OUT = "…\n";

/** Picks a conflict marker length that no line of these files has. Git adds one to it when it merges a rename twice. */
export function unusedMarkerSize(files: readonly Buffer[]): number {
  const used = new Set(files.flatMap((file) => file.toString("latin1").match(LONG_RUN) ?? []).map((run) => run.length));
  let size = LEAST_MARKER_SIZE;
  while (used.has(size) || used.has(size + 1)) size++;
  return size;
}

function isMarker(line: string, character: string, size: number): boolean {
  return line[0] === character && line[size] !== character && line.startsWith(character.repeat(size));
}

/**
 * Parses the conflicts in a file marked in diff3 style. `line` counts from 1, as if the head's side of each were kept.
 */
export function parseHunks(merged: string, markerSize: number): Hunk[] {
  const hunks: Hunk[] = [];
  let open: { hunk: Hunk; side: "head" | "base" | "proposal"; size: number } | undefined;
  let line = 1;
  for (const text of merged.split(/(?<=\n)/)) {
    if (!open) {
      const size = [markerSize, markerSize + 1].find((candidate) => isMarker(text, "<", candidate));
      if (size) open = { hunk: { line, head: "", base: "", proposal: "" }, side: "head", size };
      else line++;
    } else if (isMarker(text, "|", open.size)) open.side = "base";
    else if (isMarker(text, "=", open.size)) open.side = "proposal";
    else if (isMarker(text, ">", open.size)) {
      hunks.push(open.hunk);
      open = undefined;
    } else {
      open.hunk[open.side] += text;
      if (open.side === "head") line++;
    }
  }
  return hunks;
}

/** Cuts the longest sides to one length, so that all fit in `maxCharacters` and every hunk is still listed. */
export function shortenHunks(hunks: readonly Hunk[], maxCharacters: number): void {
  const sides = ["head", "base", "proposal"] as const;
  const lengths = hunks.flatMap((hunk) => sides.map((side) => hunk[side].length)).sort((a, b) => a - b);
  let left = maxCharacters;
  for (const [index, length] of lengths.entries()) {
    const share = Math.floor(left / (lengths.length - index));
    left -= length;
    if (length <= share) continue;
    for (const hunk of hunks) {
      for (const side of sides.filter((name) => hunk[name].length > share)) {
        hunk[side] = startOf(hunk[side], Math.max(0, share - LEFT_OUT.length)) + LEFT_OUT;
      }
    }
    return;
  }
}

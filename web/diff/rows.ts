import type { FileDiff, Line } from "./parse.ts";

/** What a diff is drawn as. A split row has two cells, either of which may be empty. */
export type Row = { file: FileDiff } & (
  | { kind: "file" }
  | { kind: "note" | "hunk"; text: string }
  | { kind: "lines"; cells: (Line | undefined)[] }
);

function sideBySide(lines: Line[]): (Line | undefined)[][] {
  const pairs: (Line | undefined)[][] = [];
  let unpaired = 0;
  for (const line of lines) {
    const waiting = pairs[unpaired];
    if (line.sign === "-") pairs.push([line, undefined]);
    else if (line.sign === "+" && waiting) {
      waiting[1] = line;
      unpaired++;
    } else unpaired = pairs.push([line.sign === " " ? line : undefined, line]);
  }
  return pairs;
}

export function rowsOf(file: FileDiff, isSplit: boolean, whole?: Line[]): Row[] {
  const rowsOfLines = (lines: Line[]): Row[] =>
    (isSplit ? sideBySide(lines) : lines.map((line) => [line])).map((cells) => ({ kind: "lines", file, cells }));
  return [
    { kind: "file", file },
    ...file.notes.map((text): Row => ({ kind: "note", file, text })),
    ...(whole
      ? rowsOfLines(whole)
      : file.hunks.flatMap(({ heading, lines }): Row[] => [
          { kind: "hunk", file, text: heading },
          ...rowsOfLines(lines),
        ])),
  ];
}

export interface Place {
  path: string;
  line: number;
}

function hasLineToCommentOn({ status, hunks }: FileDiff): boolean {
  return hunks.some(({ lines }) => status === "deleted" || lines.some(({ after }) => after));
}

/**
 * Returns the row on which to put a comment for the row `at`. A removed line has no number in the new file, so the
 * nearest line that has one is used.
 */
export function commentRowFor(rows: readonly Row[], at: number): number {
  const takesIt = (row: Row): boolean => row.file === rows[at]?.file && !!placeOf(row);
  const below = rows.findIndex((row, index) => index >= at && takesIt(row));
  return below >= 0 ? below : rows.findLastIndex(takesIt);
}

/** Where a comment on a row goes: a line of the file as proposed, or as it was if it is deleted. */
export function placeOf(row: Row | undefined): Place | undefined {
  if (row?.kind === "file" && !hasLineToCommentOn(row.file)) return { path: row.file.path, line: 1 };
  if (row?.kind !== "lines") return undefined;
  const line = row.file.status === "deleted" ? row.cells[0]?.before : row.cells.at(-1)?.after;
  return line ? { path: row.file.path, line } : undefined;
}

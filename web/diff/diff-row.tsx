import type { ReactNode } from "react";
import { memo } from "react";
import { Link } from "wouter";
import { Badge } from "../ui/badge.tsx";
import { Visible } from "../ui/visible.tsx";
import { PlainLines } from "./code-rows.tsx";
import { CodeText } from "./code-text.tsx";
import type { FileDiff, Line } from "./parse.ts";
import type { Place, Row } from "./rows.ts";
import { placeOf } from "./rows.ts";

export function Counts({ added, removed }: { added: number; removed: number }): ReactNode {
  return (
    <span className="diff-counts">
      <span data-tone="good">+{added.toLocaleString()}</span> <span data-tone="bad">−{removed.toLocaleString()}</span>
    </span>
  );
}

export function FileHead({ file, href, children }: { file: FileDiff; href?: string; children: ReactNode }): ReactNode {
  return (
    <div className="diff-file row">
      <h3 className="grow">
        <Visible text={file.from ? `${file.from} → ${file.path}` : file.path} />
      </h3>
      {file.status !== "modified" && <Badge>{file.status}</Badge>}
      <Counts {...file} />
      {children}
      {href && <Link href={href}>View</Link>}
    </div>
  );
}

/** A row of lines. With `onComment`, the number of the line that a comment would be on is a button. */
export const Cells = memo(function Cells({
  row,
  onComment,
}: {
  row: Row & { kind: "lines" };
  onComment?: (place: Place) => void;
}): ReactNode {
  const [{ cells }, place] = [row, placeOf(row)];
  const commented = cells.at(-1)?.after ? "after" : "before";
  return cells.map((line, index) => {
    const sides = (["before", "after"] as const).filter((_, side) => cells.length === 1 || side === index);
    return (
      <div key={index} className="diff-cell" data-sign={line?.sign ?? "none"}>
        {sides.map((side) =>
          onComment && place && side === commented ? (
            <button
              key={side}
              type="button"
              className="line-number"
              tabIndex={-1}
              aria-label={`Comment on line ${line?.[side]}`}
              onClick={() => onComment(place)}
            >
              {line?.[side]}
            </button>
          ) : (
            <span key={side} className="line-number">
              {line?.[side]}
            </span>
          ),
        )}
        <span className="diff-sign">{line?.sign}</span>
        {line && <CodeText line={line} />}
      </div>
    );
  });
});

/** Rows that are far from the screen. */
export function PlainRows({ rows, isSplit }: { rows: readonly Row[]; isSplit: boolean }): ReactNode {
  const headings = rows.flatMap((row) => (row.kind === "lines" ? [] : row.kind === "file" ? row.file.path : row.text));
  const linesOn = (side: number): Line[] => rows.flatMap((row) => (row.kind === "lines" && row.cells[side]) || []);
  return (
    <>
      {headings.length > 0 && <p className="diff-hunk verbatim">{headings.join("\n")}</p>}
      <div className="diff-row">
        <PlainLines lines={linesOn(0)} />
        {isSplit && <PlainLines lines={linesOn(1)} />}
      </div>
    </>
  );
}

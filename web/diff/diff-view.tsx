import { useCallback } from "react";
import { CodeRows } from "./code-rows.tsx";
import { useInContext } from "./context.ts";
import { PlainRows } from "./diff-row.tsx";
import "./diff.css";
import { type ReactNode, useMemo, useState } from "react";
import { flushSync } from "react-dom";
import { counted } from "../../src/protocol/text.ts";
import { useParameter } from "../data/address.ts";
import { client } from "../data/client.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { Badge } from "../ui/badge.tsx";
import { useKeys } from "../ui/keys.ts";
import { Problem } from "../ui/states.tsx";
import { Visible, visible } from "../ui/visible.tsx";
import { Cells, Counts, FileHead } from "./diff-row.tsx";
import { type FileDiff, type Line, wholeFile } from "./parse.ts";
import { commentRowFor, type Place, placeOf, type Row, rowsOf } from "./rows.ts";

export interface DiffOptions {
  /** The commit that has the files as they are afterwards. */
  head: string;
  outOfScope?: string[];
  /** It should stay the same function, or else every line is drawn again. */
  onComment?: (place: Place) => void;
  /** What to show under a line. */
  below?: (place: Place) => ReactNode;
  /** What to show above the diff, for whatever belongs under a line that it doesn't have. */
  above?: (isShown: (place: Place) => boolean) => ReactNode;
}

function hasMore({ status, hunks }: FileDiff): boolean {
  return status !== "added" && status !== "deleted" && hunks.length > 0;
}

export function DiffView({
  files: parsed,
  head,
  outOfScope,
  onComment,
  below,
  above,
}: DiffOptions & { files: FileDiff[] }): ReactNode {
  const { repo } = useRepo();
  const files = useInContext(parsed, head);
  const [view, setView] = useParameter("view");
  const [wholes, setWholes] = useState(new Map<string, Line[] | undefined>());
  const [error, setError] = useState<Error | null>(null);
  const [cursor, setCursor] = useState<{ index: number; align: "start" | "nearest" }>();
  const isSplit = view === "split";
  const rows = useMemo(
    () => files.flatMap((file) => rowsOf(file, isSplit, wholes.get(file.path))),
    [files, isSplit, wholes],
  );
  const places = useMemo(
    () => new Set(rows.flatMap((row) => placeOf(row) ?? []).map(({ path, line }) => `${line} ${path}`)),
    [rows],
  );
  const plain = useCallback(
    (from: number, to: number) => <PlainRows rows={rows.slice(from, to)} isSplit={isSplit} />,
    [rows, isSplit],
  );
  const at = cursor?.index ?? -1;
  const current = rows[at];

  function goTo(index: number, align: "start" | "nearest" = "start"): void {
    if (rows[index]) setCursor({ index, align });
  }

  async function toggleWhole(file: FileDiff): Promise<void> {
    try {
      const read = wholes.get(file.path)
        ? undefined
        : await client.call("file_read", { repo, commit: head, path: file.path });
      if (read?.encoding === "base64") throw new Error(`${visible(file.path)} is not UTF-8, so only its changes show.`);
      setWholes((known) => new Map(known).set(file.path, read && wholeFile(file, read.content)));
      setError(null);
      goTo(
        rows.findIndex((row) => row.file === file),
        "nearest",
      );
    } catch (thrown) {
      setError(thrown as Error);
    }
  }

  function commentAtCursor(): void {
    const index = commentRowFor(rows, Math.min(Math.max(at, 0), rows.length - 1));
    const place = placeOf(rows[index]);
    // The box must have the focus before the next key comes.
    flushSync(() => {
      goTo(index, "nearest");
      if (place) onComment?.(place);
    });
  }

  const toggleSplit = (): void => setView(isSplit ? undefined : "split");
  useKeys({
    j: () => goTo(at + 1, "nearest"),
    k: () => goTo(at - 1, "nearest"),
    n: () => goTo(rows.findIndex((row, index) => index > at && row.kind === "file")),
    p: () => goTo(rows.findLastIndex((row, index) => index < at && row.kind === "file")),
    s: toggleSplit,
    w: current && hasMore(current.file) && (() => toggleWhole(current.file)),
    ...(onComment && { c: commentAtCursor }),
  });

  function draw(row: Row): ReactNode {
    const { file } = row;
    const { path, from = path, status } = file;
    if (row.kind === "lines") return <Cells row={row} onComment={onComment} />;
    if (row.kind !== "file")
      return (
        <p className={`diff-${row.kind}`}>
          <Visible text={row.text} />
        </p>
      );
    return (
      <FileHead file={file} href={status === "deleted" ? undefined : paths.code(repo, { path, ref: head })}>
        {(outOfScope?.includes(path) || outOfScope?.includes(from)) && <Badge tone="warn">out of scope</Badge>}
        {hasMore(file) && (
          <button type="button" aria-pressed={!!wholes.get(file.path)} onClick={() => toggleWhole(file)}>
            Whole file
          </button>
        )}
      </FileHead>
    );
  }

  const total = (side: "added" | "removed"): number => files.reduce((sum, file) => sum + file[side], 0);
  return (
    <section className="panel diff" aria-label="Diff">
      <div className="panel-head">
        <h2>
          {counted(files.length, "file")} <Counts added={total("added")} removed={total("removed")} />
        </h2>
        <div className="row">
          <select
            aria-label="Go to a file"
            value=""
            onChange={({ target }) => {
              goTo(rows.findIndex(({ file }) => file === files[Number(target.value)]));
              target.blur();
            }}
          >
            <option value="">Go to a file…</option>
            {files.map(({ path }, index) => (
              <option key={index} value={index}>
                {visible(path)}
              </option>
            ))}
          </select>
          <button type="button" aria-pressed={isSplit} onClick={toggleSplit}>
            Split
          </button>
        </div>
        <Problem error={error} />
      </div>
      {above?.(({ path, line }) => places.has(`${line} ${path}`))}
      <CodeRows count={rows.length} target={cursor} plain={plain}>
        {(index) => {
          const place = placeOf(rows[index]);
          return (
            <>
              <div className="diff-row" aria-current={index === at || undefined}>
                {draw(rows[index] as Row)}
              </div>
              {place && below?.(place)}
            </>
          );
        }}
      </CodeRows>
    </section>
  );
}

import type { MouseEvent, ReactNode } from "react";
import { memo, useCallback, useMemo, useRef } from "react";
import { useLocation } from "wouter";
import type { Output } from "../../src/client/index.ts";
import { useFragment, useParameter } from "../data/address.ts";
import { BASE_PATH } from "../data/client.ts";
import { useRepo } from "../data/repo.ts";
import { CodeRows, PlainLines } from "../diff/code-rows.tsx";
import { CodeText } from "../diff/code-text.tsx";
import type { Line } from "../diff/parse.ts";
import { linesOf } from "../diff/parse.ts";
import { linesIn, paths } from "../paths.ts";
import { useKeys } from "../ui/keys.ts";
import { Empty } from "../ui/states.tsx";

interface RowProps {
  line: Line;
  /** The file's address in the app, without a fragment. */
  address: string;
  isChosen: boolean;
}

const SourceRow = memo(function SourceRow({ line, address, isChosen }: RowProps): ReactNode {
  return (
    <div className="diff-row" data-chosen={isChosen || undefined}>
      <div className="diff-cell">
        <a className="line-number" tabIndex={-1} data-line={line.after} href={`${BASE_PATH}${address}#L${line.after}`}>
          {line.after}
        </a>
        <span className="diff-sign" />
        <CodeText line={line} />
      </div>
    </div>
  );
});

/** A file's lines. A click on a number chooses that line, and one with Shift chooses all up to it. */
export function Source({ file: { path, content } }: { file: Output<"file_read"> }): ReactNode {
  const { repo } = useRepo();
  const [, navigate] = useLocation();
  const [ref] = useParameter("ref");
  const [first = 0, last = 0] = linesIn(useFragment()) ?? [];
  const lines = useMemo(() => linesOf(path, content), [path, content]);
  const plain = useCallback((from: number, to: number) => <PlainLines lines={lines.slice(from, to)} />, [lines]);
  // A line that the reader chooses here is in sight already, or next to one that is.
  const chosenHere = useRef(0);
  const target = useMemo(
    () =>
      first > 0
        ? { index: first - 1, align: first === chosenHere.current ? ("nearest" as const) : ("center" as const) }
        : undefined,
    [first],
  );

  function choose(from: number, to = from): void {
    const [start, end] = [from, to].map((line) => Math.min(Math.max(line, 1), lines.length)) as [number, number];
    chosenHere.current = Math.min(start, end);
    navigate(paths.code(repo, { path, ref, lines: [chosenHere.current, Math.max(start, end)] }), { replace: true });
  }

  function onClick(event: MouseEvent): void {
    const line = Number((event.target as HTMLElement).dataset.line);
    if (!line || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    choose(event.shiftKey && first ? first : line, line);
  }

  useKeys({ j: () => choose(last + 1), k: () => choose(first - 1) });

  if (lines.length === 0) return <Empty title="This file is empty." />;
  const address = paths.code(repo, { path, ref });
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/noStaticElementInteractions: it handles clicks on the links inside it, and j and k do the same
    <div onClick={onClick}>
      <CodeRows count={lines.length} target={target} plain={plain}>
        {(index) => (
          <SourceRow line={lines[index] as Line} address={address} isChosen={index + 1 >= first && index < last} />
        )}
      </CodeRows>
    </div>
  );
}

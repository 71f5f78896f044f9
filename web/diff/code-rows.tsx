import type { ReactNode } from "react";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "react";
import { selectedCode } from "./copying.ts";
import { Highlighting, useHighlighter } from "./highlight.ts";
import type { Line } from "./parse.ts";
import "./diff.css";

const BLOCK_ROWS = 100;
const ROW_PX = 20;
const NEAR = "1200px 0px";

/** A list up to this long is drawn in full soon after it shows, so that nothing changes under the browser's find. */
const MOST_ROWS_DRAWN_AHEAD = 4_000;

interface Props {
  count: number;
  /** A row to scroll to, each time that this is a new object. */
  target?: { index: number; align: "start" | "center" | "nearest" };
  /** The text of some rows, in as few elements as it can be. `to` is not included. */
  plain(from: number, to: number): ReactNode;
  children(index: number): ReactNode;
}

function Block({
  from,
  to,
  isWanted,
  plain,
  children,
}: Pick<Props, "plain" | "children"> & { from: number; to: number; isWanted: boolean }): ReactNode {
  const block = useRef<HTMLDivElement>(null);
  // Once drawn it stays so, since it may hold the focus or one end of a selection.
  const [isDrawn, setDrawn] = useState(isWanted);
  if (isWanted && !isDrawn) setDrawn(true);
  useEffect(() => {
    if (isDrawn) return;
    const observer = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && setDrawn(true), {
      rootMargin: NEAR,
    });
    observer.observe(block.current as Element);
    return () => observer.disconnect();
  }, [isDrawn]);
  const text = useMemo(() => !isDrawn && plain(from, to), [isDrawn, plain, from, to]);
  return (
    <div ref={block} className="code-block" style={{ containIntrinsicBlockSize: `auto ${(to - from) * ROW_PX}px` }}>
      {text ||
        Array.from({ length: to - from }, (_, at) => (
          <div key={at} data-index={from + at}>
            {children(from + at)}
          </div>
        ))}
    </div>
  );
}

/**
 * The rows of a file or a diff. All their text is always in the page, so that it can be found and copied. Rows far from the
 * screen are plain text, and get their numbers and colours as they come near.
 */
export function CodeRows({ count, target, ...drawing }: Props): ReactNode {
  const holder = useRef<HTMLDivElement>(null);
  const [drawnTo, setDrawnTo] = useState(BLOCK_ROWS);

  useEffect(() => {
    if (drawnTo >= count || count > MOST_ROWS_DRAWN_AHEAD) return;
    const timer = setTimeout(() => setDrawnTo(drawnTo + 2 * BLOCK_ROWS), 20);
    return () => clearTimeout(timer);
  }, [drawnTo, count]);

  useLayoutEffect(() => {
    if (target)
      holder.current?.querySelector(`[data-index="${target.index}"]`)?.scrollIntoView({ block: target.align });
  }, [target]);

  useEffect(() => {
    function onCopy(event: ClipboardEvent): void {
      const text = document.activeElement?.matches("input, textarea")
        ? undefined
        : selectedCode(holder.current as Element);
      if (text === undefined) return;
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    }
    document.addEventListener("copy", onCopy);
    return () => document.removeEventListener("copy", onCopy);
  }, []);

  const starts = Array.from({ length: Math.ceil(count / BLOCK_ROWS) }, (_, block) => block * BLOCK_ROWS);
  const isNearTarget = (from: number): boolean =>
    !!target && Math.abs(from + BLOCK_ROWS / 2 - target.index) <= BLOCK_ROWS;
  return (
    <Highlighting value={useHighlighter()}>
      <div ref={holder}>
        {starts.map((from) => (
          <Block
            key={from}
            from={from}
            to={Math.min(from + BLOCK_ROWS, count)}
            isWanted={from < drawnTo || isNearTarget(from)}
            {...drawing}
          />
        ))}
      </div>
    </Highlighting>
  );
}

/** One column of lines for `plain`. */
export function PlainLines({ lines }: { lines: readonly Line[] }): ReactNode {
  return (
    <div className="diff-cell plain-lines">
      {lines.length > 0 && <code className="code-text">{lines.map(({ text }) => text).join("\n")}</code>}
    </div>
  );
}

import { type ReactNode, useContext, useState } from "react";
import { Visible } from "../ui/visible.tsx";
import { Highlighting, tokensAt } from "./highlight.ts";
import type { Line } from "./parse.ts";

const LONGEST_SHOWN = 2_000;

/** React can't set this value of the attribute, with which the browser's find still sees the text. */
function hideUntilFound(element: HTMLElement | null): void {
  element?.setAttribute("hidden", "until-found");
}

/** One highlighted line. It wraps, so that nothing hides beyond the edge. */
export function CodeText({ line: { text, chunk, at, unended } }: { line: Line }): ReactNode {
  const highlighter = useContext(Highlighting);
  const [isOpen, setOpen] = useState(false);
  const left = isOpen ? 0 : text.length - LONGEST_SHOWN;
  const tokens = left > 0 ? [{ text: text.slice(0, LONGEST_SHOWN) }] : tokensAt(highlighter, chunk, at);
  return (
    <code className="code-text">
      {tokens.map(({ text, kind }, index) => (
        <span key={index} data-token={kind}>
          <Visible text={text} />
        </span>
      ))}
      {left > 0 && (
        <>
          <button type="button" data-text="" onClick={() => setOpen(true)}>
            Show {left.toLocaleString()} more characters
          </button>
          <div ref={hideUntilFound}>
            <Visible text={text.slice(LONGEST_SHOWN)} />
          </div>
        </>
      )}
      {unended && (
        <span className="unseen" data-text="">
          no newline at the end
        </span>
      )}
    </code>
  );
}

import { useParameter } from "../data/address.ts";
import { useRunThatSubmitted } from "./runs.ts";
import "./tasks.css";
import { type ReactNode, useLayoutEffect, useMemo, useRef } from "react";
import { isRefusal } from "../data/client.ts";
import { useRepo } from "../data/repo.ts";
import { Badge } from "../ui/badge.tsx";
import { Panel } from "../ui/page.tsx";
import { Problem } from "../ui/states.tsx";
import { Agent, Time } from "../ui/text.tsx";
import { plainOutput, useRuns } from "./runs.ts";

const NEAR_END_PX = 24;

/** Shows a program's output. It stays scrolled to the end, unless the reader has scrolled away. */
export function Terminal({ label, text }: { label: string; text: string }): ReactNode {
  const box = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  const plain = useMemo(() => plainOutput(text), [text]);
  useLayoutEffect(() => {
    if (plain && isAtEnd.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [plain]);
  return (
    <pre
      className="terminal"
      ref={box}
      role="log"
      aria-live="off"
      aria-label={label}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which a keyboard must be able to do
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        isAtEnd.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
      }}
    >
      {plain}
    </pre>
  );
}

function scrollToRun(run: HTMLElement | null): void {
  run?.scrollIntoView({ block: "nearest" });
}

/** `claim` is the one in force, if there is one. */
export function Output({ ask, claim }: { ask: string; claim?: string }): ReactNode {
  const { runs, error } = useRuns(useRepo().repo, ask);
  const [madeAt] = useParameter("run");
  const wanted = useRunThatSubmitted(runs, madeAt);
  if (runs.length === 0 && !claim && !error && !madeAt) return null;
  return (
    <Panel title="Output" actions={claim && <Badge tone="busy">running</Badge>}>
      {isRefusal(error, "forbidden") ? (
        <p className="muted">Only maintainers and the worker's own account can read its output.</p>
      ) : (
        <Problem error={error} />
      )}
      {runs.length === 0 && !error && (
        <p className="muted">{claim ? "Nothing has been printed yet." : "No run has left any output."}</p>
      )}
      {runs.map((run, index) => (
        <details
          key={run.claim}
          className="run"
          open={wanted ? run.claim === wanted : index === runs.length - 1}
          ref={run.claim === wanted ? scrollToRun : undefined}
        >
          <summary>
            <Agent name={run.agent} />{" "}
            <span className="muted">
              <Time at={run.at} />
              {run.isCut && " · only the end is shown"}
            </span>
          </summary>
          <Terminal label={`Output of ${run.agent}`} text={run.text} />
        </details>
      ))}
    </Panel>
  );
}

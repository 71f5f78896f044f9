import type { ReactNode } from "react";
import type { Ask } from "../../src/protocol/nouns/ask.ts";
import type { Question } from "../../src/protocol/nouns/board.ts";
import { Badge } from "../ui/badge.tsx";
import { Panel } from "../ui/page.tsx";
import { Prose } from "../ui/visible.tsx";
import { By } from "./ask-parts.tsx";

/** A question set from a board, with what was chosen. */
export function QuestionAndAnswer({ ask: { payload, answer } }: { ask: Ask }): ReactNode {
  const answers = answer?.payload.answers as { option: number | null; text: string }[] | undefined;
  return (payload.questions as Question[]).map(({ text, options }, index) => {
    const given = answers?.[index];
    return (
      <Panel
        key={index}
        title={`Seat ${payload.seat} asks`}
        actions={
          answer && (
            <span className="muted">
              Answered by <By agent={answer.from} at={answer.at} />
            </span>
          )
        }
        flush
      >
        <p className="panel-body verbatim">
          <Prose text={text} />
        </p>
        <ul className="rows">
          {options.map((option, at) => (
            <li key={at}>
              <div className="grow">
                <Prose text={option.label} />
                <p className="muted">
                  <Prose text={"reason" in option ? `Recommended: ${option.reason}` : `Cost: ${option.cost}`} />
                </p>
              </div>
              {given?.option === at + 1 && <Badge tone="good">the answer</Badge>}
            </li>
          ))}
          {given?.option === null && (
            <li>
              <p className="grow verbatim">
                <Prose text={given.text} />
              </p>
              <Badge tone="good">the answer</Badge>
            </li>
          )}
        </ul>
      </Panel>
    );
  });
}

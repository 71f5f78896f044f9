import type { ReactNode } from "react";
import type { RunFindings } from "../../src/protocol/nouns/board.ts";
import { useList } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { Facts, Panel } from "../ui/page.tsx";
import { Rows } from "../ui/states.tsx";
import { Agent, Time } from "../ui/text.tsx";
import { Prose } from "../ui/visible.tsx";
import { Terminal } from "./output.tsx";

function linesOf(texts: string[]): ReactNode {
  return (
    texts.length > 0 &&
    texts.map((text, index) => (
      <p key={index}>
        <Prose text={text} />
      </p>
    ))
  );
}

function Found({ run }: { run: RunFindings }): ReactNode {
  return (
    <div className="stack grow">
      <p className="muted">
        <Agent name={run.from} />, <Time at={run.at} />
      </p>
      {run.findings.map(({ text, evidence, place, patch }, index) => (
        <div key={index}>
          <p>
            <code>{place}</code> <Prose text={text} />
          </p>
          <p className="muted verbatim">
            <Prose text={evidence} />
          </p>
          {patch && <Terminal label={`A repair for ${place}`} text={patch} />}
        </div>
      ))}
      <Facts
        facts={{
          Assumed: linesOf(run.assumptions),
          Deviated: linesOf(run.deviations),
          Unsure: linesOf(run.open_questions),
        }}
      />
    </div>
  );
}

export function Findings({ task }: { task: string }): ReactNode {
  const list = useList("findings_list", { repo: useRepo().repo, task });
  if (!list.data?.length && !list.error) return null;
  return (
    <Panel title="Findings" flush>
      <Rows list={list} empty={null}>
        {(run) => (
          <li key={run.seq}>
            <Found run={run} />
          </li>
        )}
      </Rows>
    </Panel>
  );
}

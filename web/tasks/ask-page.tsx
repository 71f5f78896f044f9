import type { ReactNode } from "react";
import { Link, Redirect, useParams } from "wouter";
import { ASK_KINDS, type Ask, changesetOf, isLaneRequest, type Payload } from "../../src/protocol/nouns/ask.ts";
import { subjectOf } from "../../src/protocol/words/ask.ts";
import { inWords } from "../../src/protocol/words/plain.ts";
import { useRead, useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { useMe } from "../data/session.ts";
import { paths } from "../paths.ts";
import { State } from "../ui/badge.tsx";
import { Action } from "../ui/dialog.tsx";
import { Field } from "../ui/form.tsx";
import { LaneLink } from "../ui/links.tsx";
import { Facts, Page, Panel } from "../ui/page.tsx";
import { Loaded, Loading } from "../ui/states.tsx";
import { Time } from "../ui/text.tsx";
import { Value } from "../ui/value.tsx";
import { titleOf } from "../ui/visible.tsx";
import { By, Related, Waits } from "./ask-parts.tsx";
import { Output } from "./output.tsx";
import { QuestionAndAnswer } from "./question-and-answer.tsx";
import { useRights } from "./rights.ts";
import { TaskPage } from "./task-page.tsx";

export function askTitle({ kind, payload }: Ask): string {
  const name = kind.charAt(0).toUpperCase() + inWords(kind.slice(1));
  return [name, titleOf(subjectOf({ ...payload, changeset: undefined }))].filter(Boolean).join(": ");
}

/** What zz notes in a board item for its own use. */
const UNSHOWN = ["head", "had"];

function PayloadFacts({ payload }: { payload: Payload }): ReactNode {
  const shown = Object.entries(payload).filter(([name]) => !UNSHOWN.includes(name));
  return <Value of={Object.fromEntries(shown.map(([name, value]) => [inWords(name), value]))} />;
}

function Verdicts({ ask }: { ask: Ask }): ReactNode {
  const { repo } = useRepo();
  const answer = useWrite("ask_answer");
  if (!useRights(ask.lane).mayAnswer(ask.kind)) return null;
  return (["grant", "deny"] as const).map((action) => (
    <Action
      key={action}
      verdict
      label={action === "grant" ? "Grant" : "Deny"}
      action={action === "grant" ? "Grant it" : "Deny it"}
      primary={action === "grant"}
      danger={action === "deny"}
      onSubmit={({ reason }) => answer.mutateAsync({ repo, ask: ask.id, action, payload: { reason } })}
    >
      <Field label="Reason">
        <textarea name="reason" />
      </Field>
    </Action>
  ));
}

/** Any Ask that is not a task. */
function OtherAsk({ ask }: { ask: Ask }): ReactNode {
  const { repo } = useRepo();
  const { data: me } = useMe();
  const { answer, claim, kind } = ask;
  const changeset = changesetOf(ask);
  const lead = (
    <>
      <State state={ask.state} />
      <code>{ask.id}</code>
      <By agent={ask.from} at={ask.at} />
    </>
  );
  const actions = (
    <>
      {isLaneRequest(kind) && !answer && <Verdicts ask={ask} />}
      {changeset && (
        <Link className="button" href={paths.changeset(repo, changeset)}>
          See the Changeset
        </Link>
      )}
      {ASK_KINDS[kind].scope === "addressed" && (
        <Link className="button" href={paths.board(repo, ask.lane)}>
          See the board
        </Link>
      )}
    </>
  );
  const facts = {
    Lane: <LaneLink lane={ask.lane} />,
    Priority: ask.priority || null,
    Deadline: ask.deadline && <Time at={ask.deadline} />,
    Holder: claim && <By agent={claim.holder} at={claim.at} />,
  };
  return (
    <Page title={askTitle(ask)} lead={lead} actions={actions}>
      <Waits ask={ask} />
      <div className="with-side">
        <div className="stack">
          {kind === "question" ? (
            <QuestionAndAnswer ask={ask} />
          ) : (
            <Panel title="Ask">
              <PayloadFacts payload={ask.payload} />
            </Panel>
          )}
          {answer && kind !== "question" && (
            <Panel title="Answer" actions={<By agent={answer.from} at={answer.at} />}>
              <PayloadFacts payload={{ verdict: ask.state, ...answer.payload }} />
            </Panel>
          )}
          {me && <Output ask={ask.id} claim={claim?.id} />}
        </div>
        <div className="stack">
          <Panel title="Details">
            <Facts facts={facts} />
          </Panel>
          <Related title="Depends on" ids={ask.depends_on} />
        </div>
      </div>
    </Page>
  );
}

export function AskPage(): ReactNode {
  const { repo } = useRepo();
  const { id = "" } = useParams();
  const ask = useRead("ask_get", { repo, ask: id });
  const task = useRead("task_get", { repo, task: id }, { enabled: !!ask.data?.task });
  // These two Asks are steps of a Changeset, whose page says what they do in better words.
  if (ask.data?.kind === "changeset_review" || ask.data?.kind === "submit_changeset")
    return <Redirect replace href={paths.changeset(repo, ask.data.id)} />;
  if (task.data) return <TaskPage key={task.data.id} task={task.data} />;
  if (ask.data && !ask.data.task) return <OtherAsk key={ask.data.id} ask={ask.data} />;
  if (!ask.error && !task.error) return <Loading />;
  return (
    <Page title={id}>
      <Loaded<unknown> read={ask.error ? ask : task}>{() => null}</Loaded>
    </Page>
  );
}

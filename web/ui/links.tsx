import type { ReactNode } from "react";
import { Link } from "wouter";
import { ROOT_LANE } from "../../src/protocol/names.ts";
import { changesetOf, isLaneRequest } from "../../src/protocol/nouns/ask.ts";
import { subjectOf } from "../../src/protocol/words/ask.ts";
import { shortCommit } from "../../src/protocol/words/plain.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { Agent } from "./text.tsx";
import { Prose, titleOf } from "./visible.tsx";

const ID = /\b((?:ask|cs|vote|venue|cascade|insight|report|blocker|pr|repo)-[0-9a-f]{6,})\b/;

export function laneName({ id, name }: { id: string; name?: string }): string {
  return id === ROOT_LANE ? "Root Lane" : (name ?? id);
}

export function LaneLink({ lane }: { lane: string }): ReactNode {
  const { repo } = useRepo();
  const { data, isLoading } = useRead("lane_get", { repo, lane }, { fixed: true, enabled: lane !== ROOT_LANE });
  // Until the name has been read, the id is shown in its place. A cascade's id says nothing, so it is not shown.
  const meanwhile = /^cascade-[0-9a-f]+$/.test(lane) ? "A cascade" : undefined;
  const name = laneName({ id: lane, name: data?.name ?? meanwhile });
  return isLoading ? name : <Link href={paths.lane(repo, lane)}>{name}</Link>;
}

export function AgentLink({ name }: { name: string }): ReactNode {
  return (
    <Link href={paths.trust(useRepo().repo, name)}>
      <Agent name={name} />
    </Link>
  );
}

/** An Ask goes by the title of its task, of its Changeset, or of what it asks. */
export function AskLink({ id }: { id: string }): ReactNode {
  const { repo } = useRepo();
  const { data: ask } = useRead("ask_get", { repo, ask: id }, { fixed: true });
  const { data: task } = useRead("task_get", { repo, task: id }, { fixed: true, enabled: !!ask?.task });
  const changeset = ask && !ask.task && !isLaneRequest(ask.kind) && changesetOf(ask);
  if (changeset) return <ChangesetLink id={changeset} />;
  return (
    <Link href={paths.ask(repo, id)} title={id}>
      {(ask && titleOf(task?.description ?? subjectOf(ask.payload))) || id}
    </Link>
  );
}

export function ChangesetLink({ id }: { id: string }): ReactNode {
  const { repo } = useRepo();
  const { data } = useRead("changeset_get", { repo, changeset: id, analyse: false }, { fixed: true });
  return (
    <Link href={paths.changeset(repo, id)} title={id}>
      {(data && titleOf(data.message)) || id}
    </Link>
  );
}

/** In the repo being shown, unless another is named. */
export function CommitLink({ repo, commit }: { repo?: string; commit: string }): ReactNode {
  const shown = useRepo().repo;
  return (
    <Link href={paths.commit(repo ?? shown, commit)}>
      <code>{shortCommit(commit)}</code>
    </Link>
  );
}

function VenueLink({ id }: { id: string }): ReactNode {
  const { repo } = useRepo();
  const { data } = useRead("venue_get", { repo, venue: id }, { fixed: true });
  return <Link href={paths.venue(repo, id, data?.lane)}>{data ? titleOf(data.subject) : "a venue"}</Link>;
}

/** Whatever has this id, by its title or in words. */
function Named({ id }: { id: string }): ReactNode {
  const { repo } = useRepo();
  const named: Record<string, ReactNode> = {
    ask: <AskLink id={id} />,
    cs: <ChangesetLink id={id} />,
    cascade: <LaneLink lane={id} />,
    venue: <VenueLink id={id} />,
    vote: <Link href={paths.vote(repo, id)}>a vote</Link>,
    insight: <Link href={paths.rung(repo, id, "insight")}>an Insight</Link>,
    report: <Link href={paths.governance(repo, "reports")}>a report</Link>,
    blocker: "a blocker",
    pr: "a pull request",
    repo: "a private repo",
  };
  return named[id.slice(0, id.indexOf("-"))];
}

/** A sentence of zz's, with a link by title in place of each id. With `asWritten` it is someone's own, and keeps its ids. */
export function Linked({ text, asWritten }: { text: string; asWritten?: boolean }): ReactNode {
  const { repo } = useRepo();
  return text.split(ID).map((piece, index) => {
    if (index % 2 === 0)
      return <Prose key={index} text={asWritten ? piece : piece.replace(`Lane ${ROOT_LANE}`, "whole repo")} />;
    if (!asWritten) return <Named key={index} id={piece} />;
    const pathTo = piece.startsWith("cs-") ? paths.changeset : piece.startsWith("ask-") && paths.ask;
    return pathTo ? (
      <Link key={index} href={pathTo(repo, piece)}>
        {piece}
      </Link>
    ) : (
      piece
    );
  });
}

import type { ReactNode } from "react";
import { Link } from "wouter";
import { ROOT_LANE } from "../../src/protocol/names.ts";
import { titleOf } from "../../src/protocol/text.ts";
import { shortCommit } from "../../src/protocol/words/plain.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { Agent } from "./text.tsx";

const ID = /\b((?:ask|cs)-[0-9a-f]{6,})\b/;

export function laneName({ id, name }: { id: string; name?: string }): string {
  return id === ROOT_LANE ? "Root Lane" : (name ?? id);
}

export function LaneLink({ lane }: { lane: string }): ReactNode {
  return <Link href={paths.lane(useRepo().repo, lane)}>{laneName({ id: lane })}</Link>;
}

export function AgentLink({ name }: { name: string }): ReactNode {
  return (
    <Link href={paths.trust(useRepo().repo, name)}>
      <Agent name={name} />
    </Link>
  );
}

/** An Ask goes by the title of its task, where it has one. */
export function AskLink({ id }: { id: string }): ReactNode {
  const { repo } = useRepo();
  const { data } = useRead("task_get", { repo, task: id }, { fixed: true });
  return <Link href={paths.ask(repo, id)}>{(data && titleOf(data.description)) || id}</Link>;
}

export function ChangesetLink({ id }: { id: string }): ReactNode {
  const { repo } = useRepo();
  const { data } = useRead("changeset_get", { repo, changeset: id, analyse: false }, { fixed: true });
  return <Link href={paths.changeset(repo, id)}>{(data && titleOf(data.message)) || id}</Link>;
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

/** A sentence in which each id of an Ask or a Changeset is a link. */
export function Linked({ text }: { text: string }): ReactNode {
  const { repo } = useRepo();
  return text.split(ID).map((piece, index) =>
    index % 2 === 0 ? (
      piece
    ) : (
      <Link key={index} href={(piece.startsWith("cs-") ? paths.changeset : paths.ask)(repo, piece)}>
        {piece}
      </Link>
    ),
  );
}

import type { ReactNode } from "react";
import type { Output } from "../../src/client/index.ts";
import { subjectOf } from "../../src/protocol/words/ask.ts";
import { inWords } from "../../src/protocol/words/plain.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { attentionOf } from "../tasks/task-state.tsx";
import { Linked } from "../ui/links.tsx";
import { titleOf } from "../ui/visible.tsx";
import { SHORT, Shortlist } from "./shortlist.tsx";

const MOST_WORKERS = 16;
const DOING: Record<string, string> = { work: "", resolve_conflict: "resolving", changeset_review: "reviewing" };

export function Work({
  status: { tasks, claims, needs_attention, ready },
}: {
  status: Output<"repo_status">;
}): ReactNode {
  const { repo } = useRepo();
  const { data, error } = useRead("ask_list", { repo, kind: "work", state: "ready", limit: SHORT });
  const stalled = needs_attention.map((task) => ({
    href: paths.ask(repo, task.id),
    title: titleOf(task.description),
    note: (
      <span className="why">
        <Linked text={attentionOf(task)} />
      </span>
    ),
    by: task.feedback.at(-1)?.from ?? task.from,
    at: task.feedback.at(-1)?.at ?? task.at,
  }));
  const held = claims.map(({ ask, kind, holder, since, title }) => ({
    href: paths.ask(repo, ask),
    title: title || inWords(kind),
    note: DOING[kind] ?? inWords(kind),
    by: holder,
    at: since,
  }));
  const offered = data?.items.map(({ id, payload, from, at }) => ({
    href: paths.ask(repo, id),
    title: titleOf(subjectOf(payload)),
    by: from,
    at,
  }));
  const idle = (
    <>
      No agent is at work. <code>zz work</code> starts some.
    </>
  );
  return (
    <>
      {stalled.length > 0 && (
        <Shortlist
          title="Needs attention"
          items={stalled}
          total={tasks.needs_attention}
          all={paths.tasks(repo, { state: "needs_attention" })}
        />
      )}
      <Shortlist
        title="Working now"
        items={held}
        most={MOST_WORKERS}
        all={paths.tasks(repo, { state: "in_flight" })}
        empty={idle}
      />
      <Shortlist
        title="Ready"
        items={offered}
        error={error}
        total={ready}
        all={paths.tasks(repo, { state: "open" })}
        empty="No task is ready to claim."
      />
    </>
  );
}

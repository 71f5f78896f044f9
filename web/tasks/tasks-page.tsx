import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useState } from "react";
import { Link, useLocation, useSearchParams } from "wouter";
import { Principal } from "../../src/protocol/names.ts";
import type { Task } from "../../src/protocol/nouns/task.ts";
import { TaskState } from "../../src/protocol/nouns/task.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import type { TaskFilter } from "../paths.ts";
import { paths } from "../paths.ts";
import { agentNamed } from "../ui/agent-input.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded, Problem } from "../ui/states.tsx";
import { Tabs } from "../ui/tabs.tsx";
import { titleOf } from "../ui/visible.tsx";
import { NewTask } from "./actions.tsx";
import { Filters } from "./filters.tsx";
import { Selection } from "./selection.tsx";
import { TaskRow } from "./task-row.tsx";
import { STATE_LABELS, taskCounts } from "./task-state.tsx";

/** A page replaces the one before, so neither the DOM nor a refresh grows with the repo. */
const PAGE_SIZE = 100;

function stateInput(state: string | undefined): { state?: TaskState; gathered?: boolean } {
  if (state === "gathered" || state === "in_flight") return { state: "in_flight", gathered: state === "gathered" };
  return { state: TaskState.safeParse(state).data };
}

export function TasksPage(): ReactNode {
  const { repo, is } = useRepo();
  const [parameters] = useSearchParams();
  const [, navigate] = useLocation();
  const { cursor, ...filter }: TaskFilter & { cursor?: string } = Object.fromEntries(
    [...parameters].filter(([, value]) => value),
  );
  const { state, ...narrowing } = filter;
  const { q: query, lane, target, blocked, agent: typedAgent = "" } = narrowing;
  const [chosen, setChosen] = useState(new Map<string, Task>());
  const { data: status } = useRead("repo_status", { repo });
  const agent = useQuery({
    queryKey: ["agent", repo, typedAgent],
    queryFn: () => agentNamed(repo, typedAgent.trim(), "agent"),
  });
  // A name that is still being typed is nobody's.
  const worker = typedAgent ? (Principal.safeParse(agent.data).data ?? "nobody@invalid") : undefined;
  const page = useRead(
    "task_list",
    {
      repo,
      ...stateInput(state),
      query,
      lane,
      target,
      agent: worker,
      blocked: !!blocked,
      cursor,
      newest_first: true,
      limit: PAGE_SIZE,
    },
    { keepsLast: true, enabled: !typedAgent || !agent.isPending },
  );
  const isNarrowed = Object.keys(narrowing).length > 0;
  const counts = status && taskCounts(status);
  const states = (Object.keys(STATE_LABELS) as (keyof typeof STATE_LABELS)[]).filter(
    (one) => one !== "gathered" || one === state || counts?.gathered,
  );
  const tabs = [undefined, ...states].map((one) => ({
    href: paths.tasks(repo, { ...filter, state: one }),
    label: one ? STATE_LABELS[one] : "All",
    // The totals are the whole repo's.
    count: one && !isNarrowed ? counts?.[one] : undefined,
    current: one === state,
  }));

  function toggle(task: Task): void {
    const next = new Map(chosen);
    if (!next.delete(task.id)) next.set(task.id, task);
    setChosen(next);
  }

  return (
    <Page title="Tasks" actions={<NewTask lane={lane} />}>
      <div className="panel" aria-busy={page.isPlaceholderData}>
        <Tabs label="States" tabs={tabs} />
        <Filters
          filter={filter}
          onChange={(changes) => navigate(paths.tasks(repo, { ...filter, ...changes }), { replace: true })}
        />
        {is("contributor") && <Selection shown={page.data?.items ?? []} chosen={chosen} onChange={setChosen} />}
        <Problem error={agent.error} />
        <Loaded read={page}>
          {({ items, next_cursor }) => (
            <>
              <ul className="rows">
                {items.map((task) => (
                  <TaskRow key={task.id} task={task} showsLane={!lane}>
                    {is("contributor") && (
                      <input
                        type="checkbox"
                        aria-label={`Choose ${titleOf(task.description)}`}
                        checked={chosen.has(task.id)}
                        onChange={() => toggle(task)}
                      />
                    )}
                  </TaskRow>
                ))}
              </ul>
              {items.length === 0 && (
                <Empty title={state || isNarrowed || cursor ? "No task matches." : "There are no tasks yet."}>
                  {isNarrowed ? (
                    <Link href={paths.tasks(repo, { state })}>Clear the filters</Link>
                  ) : (
                    "Agents take what is posted here."
                  )}
                </Empty>
              )}
              {(cursor || next_cursor) && (
                <nav className="row more" aria-label="Pages">
                  {cursor && (
                    <Link className="button" href={paths.tasks(repo, filter)}>
                      Newest
                    </Link>
                  )}
                  {next_cursor && (
                    <Link
                      className="button"
                      href={paths.tasks(repo, { ...filter, cursor: next_cursor })}
                      onClick={() => scrollTo(0, 0)}
                    >
                      Older
                    </Link>
                  )}
                </nav>
              )}
            </>
          )}
        </Loaded>
      </div>
    </Page>
  );
}

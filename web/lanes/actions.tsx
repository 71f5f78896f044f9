import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import type { Output } from "../../src/client/index.ts";
import { ROOT_LANE } from "../../src/protocol/names.ts";
import { isLive } from "../../src/protocol/nouns/changeset.ts";
import type { Lane } from "../../src/protocol/nouns/lane.ts";
import { isOverCap } from "../../src/protocol/rules/budgets.ts";
import { counted } from "../../src/protocol/text.ts";
import { useRead, useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { NewTask } from "../tasks/actions.tsx";
import { useRights } from "../tasks/rights.ts";
import { Action } from "../ui/dialog.tsx";
import { Field } from "../ui/form.tsx";
import { EditLane } from "./lane-form.tsx";

type FullLane = Output<"lane_get">;

function HoldOrResume({ lane }: { lane: Lane }): ReactNode {
  const { repo, is } = useRepo();
  const { coordinates, mayActAs } = useRights(lane.id);
  const { hold, stop, status } = lane;
  const isPaused = !!(hold || stop);
  const order = useWrite(isPaused ? "resume" : "hold");
  const mayLift = stop ? is("owner") : coordinates || (hold && !hold.firm && mayActAs(hold.by));
  if (isPaused ? !mayLift : !coordinates || status === "merged" || status === "closed") return null;
  const verb = isPaused ? "Resume" : "Hold";
  return (
    <Action
      label={verb}
      action={`${verb} the Lane`}
      onSubmit={({ reason }) => order.mutateAsync({ repo, lane: lane.id, reason })}
    >
      {isPaused && isOverCap(lane) && (
        <p className="notice" data-tone="warn">
          It is still over its budget. Edit the Lane to raise that.
        </p>
      )}
      <p className="muted">This also {isPaused ? "resumes" : "pauses"} the Lanes below it.</p>
      <Field label="Reason">
        <input name="reason" />
      </Field>
    </Action>
  );
}

function Submit({ lane: { id, gathered } }: { lane: FullLane }): ReactNode {
  const { repo } = useRepo();
  const [, navigate] = useLocation();
  const submit = useWrite("lane_submit");
  const proposals = useRead("changeset_list", { repo, lane: id, newest_first: true, limit: 20 }).data?.items;
  const proposed = proposals?.find((changeset) => changeset.parts && isLive(changeset));
  if (proposed)
    return (
      <Link className="button" href={paths.changeset(repo, proposed.id)}>
        See its review
      </Link>
    );
  return (
    <Action
      label="Submit for review"
      action="Submit it"
      onSubmit={async () => navigate(paths.changeset(repo, (await submit.mutateAsync({ repo, lane: id })).id))}
    >
      <p>
        This proposes the {counted(gathered.length, "change")} that it has gathered as one, without waiting for its
        other tasks.
      </p>
    </Action>
  );
}

function CloseOrReopen({ lane: { id, status } }: { lane: Lane }): ReactNode {
  const { repo } = useRepo();
  const update = useWrite("lane_update");
  const [verb, next] = status === "closed" ? (["Reopen", "active"] as const) : (["Close", "closed"] as const);
  return (
    <Action
      label={`${verb} the Lane`}
      action={`${verb} the Lane`}
      onSubmit={() => update.mutateAsync({ repo, lane: id, status: next })}
    >
      <p>
        A closed Lane takes no new task. It can be closed once all its tasks have landed or been cancelled, and its
        board has no open item.
      </p>
    </Action>
  );
}

export function LaneActions({ lane }: { lane: FullLane }): ReactNode {
  const { coordinates } = useRights(lane.id);
  return (
    <>
      {coordinates && <EditLane lane={lane} />}
      {coordinates && lane.gathered.length > 0 && <Submit lane={lane} />}
      <HoldOrResume lane={lane} />
      {coordinates && lane.id !== ROOT_LANE && <CloseOrReopen lane={lane} />}
      {lane.status !== "closed" && lane.status !== "stopped" && <NewTask lane={lane.id} />}
    </>
  );
}

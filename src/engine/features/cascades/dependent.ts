import type { CascadeRecord, OtherRepo, Progress, TargetState } from "../../../protocol/nouns/cascade.ts";
import { type LaneRecord, statusOf } from "../../../protocol/nouns/lane.ts";
import { openInDependent } from "../../../protocol/rules/cascades.ts";
import type { Message } from "../../runtime/messages.ts";
import { whyReadOnly } from "../../runtime/read-only.ts";
import { RepoState } from "../../store/repo-state.ts";
import { mayPost } from "./repos.ts";

async function stateOf(state: RepoState, lane: LaneRecord): Promise<TargetState> {
  // An unrelated Lane already has the cascade's id.
  if (!lane.upstream) return "unreachable";
  const task = await state.tasks.need(lane.upstream.task);
  if (
    task.changeset &&
    (await state.changesets.need(task.changeset)).state === "rolled" &&
    task.state === "needs_attention"
  )
    return "rolled";
  const isDeclined = task.cancelled || (await state.asks.need(task.ask)).answer?.action === "deny";
  if (task.state === "closed" && isDeclined && lane.status === "active") return "closed";
  return lane.upstream.accepted ? statusOf(lane) : "awaiting_acceptance";
}

/** Returns a cascade's progress in one dependent, or null if its Lane has not been opened there. */
export const progressMessage: Message<string, Partial<Progress> | null> = {
  name: "cascade_progress",
  run: (engine, repo, cascade) =>
    engine.store.storage.read(async (db) => {
      const state = new RepoState(db, repo);
      const lane = await state.lanes.get(cascade);
      if (!lane) return null;
      return { state: await stateOf(state, lane), spent_usd: lane.upstream ? (lane.budget?.spent_usd ?? 0) : 0 };
    }),
};

/**
 * Opens a cascade's Lane and task in a dependent. It is safe to repeat, since the Lane has the cascade's id. Returns
 * false if the repo is read-only.
 */
export const openLaneMessage: Message<{ source: OtherRepo; cascade: CascadeRecord }, boolean> = {
  name: "cascade_open_lane",
  async run(engine, repo, { source, cascade }) {
    if (await whyReadOnly(engine, repo)) return false;
    const draft = cascade.patch ? await (await import("./patch.ts")).draftOf(engine, repo, cascade) : undefined;
    await engine.store.write(repo, async (tx) => {
      if (await tx.lanes.get(cascade.id)) return;
      const arrival = { cascade, source, target: repo.id, draft, mayPost: await mayPost(tx, cascade.from) };
      await tx.append(openInDependent(tx.context, arrival));
    });
    return true;
  },
};

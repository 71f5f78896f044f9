import { checkLimit } from "../../../protocol/limits.ts";
import { ROOT_LANE } from "../../../protocol/names.ts";
import type { Entry } from "../../../protocol/nouns/entry.ts";
import type { LaneRecord } from "../../../protocol/nouns/lane.ts";
import type { WorkProgress } from "../../../protocol/nouns/task.ts";
import type { Output, Parsed } from "../../../protocol/operations/registry.ts";
import { conflict, malformed } from "../../../protocol/refusal.ts";
import { checkNoClash } from "../../../protocol/rules/clashes.ts";
import { checkMayChangeGate, laneIdFor, openLane, updateLane } from "../../../protocol/rules/lanes.ts";
import { progressAt, sumOf } from "../../../protocol/rules/progress.ts";
import { checkTargetExists } from "../../core/repo/git.ts";
import { gatheringIn, lineageOf } from "../../core/repo/lanes.ts";
import { findLane } from "../../core/repo/lookup.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { boundsOf, numberCursor, pageBySeq, parsePage } from "../../runtime/paging.ts";
import { waitFor } from "../../runtime/waiting.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { withReposNamed } from "../cascades/lanes.ts";
import { gatheringHandlers } from "./propose.ts";
import { rollUpLanes } from "./roll-up.ts";
import { laneInFull, laneView } from "./view.ts";

async function originOf(state: RepoState, origin: Parsed<"lane_create">["origin"]): Promise<LaneRecord | undefined> {
  if (!origin) return undefined;
  if (typeof origin === "string") return findLane(state, origin);
  if (origin.repo && origin.repo.toLowerCase() !== state.repo.slug.toLowerCase()) {
    throw malformed("foreign_origin", "A Lane's origin must be in the same repo.", "Give the origin's Lane id alone.");
  }
  return findLane(state, origin.lane);
}

/** Ids become file names, so two may not differ by letter case alone. */
async function isTaken(state: RepoState, id: string): Promise<boolean> {
  return (await state.lanes.find("withIdInAnyCase", id)).length > 0;
}

export async function newLaneId(state: RepoState, { id, name }: { id?: string; name: string }): Promise<string> {
  if (id && (await isTaken(state, id)))
    throw conflict(
      "lane_exists",
      `There is already a Lane ${id}.`,
      `Choose another id, or see it with: zz lane show ${id}`,
    );
  let free = id ?? laneIdFor(name);
  for (let count = 2; !id && (await isTaken(state, free)); count++) free = `${laneIdFor(name)}-${count}`;
  return free;
}

async function unfinishedIn(state: RepoState, lane: string): Promise<string | undefined> {
  const [ask] = await state.asks.find("oneUnansweredInLane", lane);
  const [task] = await state.tasks.find("oneNeedingAttentionInLane", lane);
  return (ask ?? task)?.id;
}

async function inFlightIn(state: RepoState, lane: string): Promise<string | undefined> {
  for (const id of await gatheringIn(state, lane)) {
    const [ask] = await state.asks.find("oneInFlightInLane", id);
    if (ask) return ask.id;
  }
  return undefined;
}

export const laneHandlers = {
  ...gatheringHandlers,

  async lane_create(call, input) {
    await checkTargetExists(call, input.target);
    return call.commit(async (tx, context) => {
      const origin = await originOf(tx, input.origin);
      if (origin)
        checkLimit(call.engine.limits, "nesting", (await lineageOf(tx, origin.id)).length, "The Lane's depth");
      const id = await newLaneId(tx, input);
      await tx.append([openLane(context, id, origin, input)]);
      return laneInFull(call, tx, await tx.lanes.need(id));
    });
  },

  lane_update: (call, input) =>
    call.commit(async (tx, context) => {
      const lane = await findLane(tx, input.lane);
      const drafts = updateLane(context, lane, input.status && (await unfinishedIn(tx, lane.id)), input);
      const { repo: _repo, lane: _lane, was, ...changes } = input;
      if (was) checkNoClash(`The Lane ${lane.id}`, was, await laneView(tx, lane), changes);
      if (input.review_gate) checkMayChangeGate(lane, input.review_gate, await inFlightIn(tx, lane.id));
      await tx.append(drafts);
      await rollUpLanes(tx);
      return withReposNamed(call, tx, await laneInFull(call, tx, await tx.lanes.need(lane.id)));
    }),

  lane_get: (call, { lane }) =>
    call.read(async (state) => withReposNamed(call, state, await laneInFull(call, state, await findLane(state, lane)))),

  lane_list: (call, input) =>
    call.read(async (state) => {
      const page = await pageBySeq(call, state, "lanes", input, {});
      return {
        ...page,
        items: await Promise.all(
          page.items.map(async (lane) => withReposNamed(call, state, await laneView(state, lane))),
        ),
      };
    }),

  lane_progress: (call, input) =>
    call.read(async ({ db, repo }) => {
      const lanes = input.lanes.filter((lane) => lane !== ROOT_LANE);
      const counts = lanes.length > 0 ? await db.rows.stagesIn(repo.id, lanes) : [];
      const sharesOf = (lane: string): WorkProgress[] =>
        counts.filter((count) => count.lane === lane).map(({ stage, tasks }) => progressAt(stage, tasks));
      return { items: lanes.map((lane) => ({ lane, ...sumOf(sharesOf(lane)) })) };
    }),

  history_list(call, { lane, after, cursor, limit, wait_seconds }) {
    const read = async (state: RepoState): Promise<Output<"history_list">> => {
      if (lane) await findLane(state, lane);
      const which = { lane, after: numberCursor(cursor, after) };
      return parsePage<Entry>(
        await state.db.history.page(state.repo.id, which, boundsOf(call, limit)),
        ({ seq }) => seq,
      );
    };
    return waitFor(
      call,
      "entries",
      wait_seconds,
      () => call.read(read),
      ({ items }) => items.length > 0,
    );
  },
} satisfies SomeHandlers;

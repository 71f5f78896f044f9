import { accountOf } from "../../../protocol/names.ts";
import { type AskRecord, changesetOf, taskIdOf } from "../../../protocol/nouns/ask.ts";
import type { Draft } from "../../../protocol/nouns/entry.ts";
import type { Incident } from "../../../protocol/operations/governance.ts";
import { takeClaimAway } from "../../../protocol/rules/claims.ts";
import type { RuleContext } from "../../../protocol/rules/context.ts";
import { startsFromChangeset } from "../../../protocol/rules/gathering.ts";
import { dropChangeset, headingOf, type Order, replaceAsk } from "../../../protocol/rules/incidents.ts";
import { findInLanes } from "../../core/indexes/records.ts";
import { openAsksOf } from "../../core/repo/in-flight.ts";
import { familyOf } from "../../core/repo/lanes.ts";
import { Hook } from "../../hooks.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { matcherOf } from "../reverts/targets.ts";

/** What an order would do, with the entries that do it. A dry run reports the effects and discards the entries. */
export type Plan = Partial<Incident> & { drafts: Draft[] };

/** Lets another feature end what the target of a DROP holds there, such as seats on the board. */
export type DropStep = (
  state: RepoState,
  isTarget: (agent: string, lane: string) => boolean,
  order: Order,
) => Promise<{ seats: string[]; drafts: Draft[] }>;

export const DROP_STEPS = new Hook<DropStep>();

export async function planStop(state: RepoState, order: Order): Promise<Plan> {
  const { target } = order;
  const already =
    "agent" in target ? state.repo.settings.stopped.includes(target.agent) : (await state.lanes.need(target.lane)).stop;
  if (already) return { drafts: [] };
  return { stopped: ["agent" in target ? target.agent : target.lane], drafts: [{ type: "STOP", ...headingOf(order) }] };
}

/** Returns every Ask that a DROP may end, oldest first, and few others. */
async function asksUnderWay(state: RepoState, { target }: Order): Promise<AskRecord[]> {
  // A task may start from a Changeset of another Lane or author, so these are needed whatever the target is.
  const found = [await state.asks.find("followUps")];
  if ("agent" in target) {
    const account = accountOf(target.agent);
    const changesets = await state.changesets.find("liveOfAccount", account);
    found.push(await state.asks.find("claimedByNamesLike", account));
    found.push(await state.asks.needAll(changesets.map(({ submit_ask }) => submit_ask)));
  } else {
    found.push(await findInLanes(await familyOf(state, target.lane), (some) => state.asks.find("activeInLanes", some)));
  }
  return [...new Map(found.flat().map((ask) => [ask.id, ask])).values()].sort((one, other) => one.seq - other.seq);
}

export async function planDrop(state: RepoState, context: RuleContext, order: Order): Promise<Plan> {
  const { from, reason } = order;
  const isTarget = await matcherOf(state, order.target);
  const isWorkOfTarget = async (id: string | null | undefined): Promise<boolean> => {
    const changeset = id ? await state.changesets.get(id) : undefined;
    return !!changeset && !changeset.reverts?.ordered && isTarget(changeset.author, changeset.lane);
  };
  // A Changeset that has begun to land can no longer be dropped. A ROLL reverts it afterwards.
  const landing = (await state.rows("intents").all()).flatMap(({ changesets }) => changesets);
  const done = { claims: [] as string[], changesets: [] as string[], tasks: new Set<string>(), drafts: [] as string[] };
  const releases: Draft[] = [];
  const withdrawals: Draft[] = [];

  const asks = await asksUnderWay(state, order);
  await state.changesets.prefetch([...new Set(asks.flatMap((ask) => changesetOf(ask) ?? []))]);
  await state.tasks.prefetch([...new Set(asks.flatMap((ask) => taskIdOf(ask) ?? []))]);
  for (const ask of asks) {
    const changeset = changesetOf(ask);
    if (ask.claim && isTarget(ask.claim.holder, ask.lane)) {
      done.claims.push(ask.id);
      if (ask.task) done.tasks.add(ask.task);
      releases.push(...takeClaimAway(context, { ask, lane: await state.lanes.need(ask.lane) }, from, reason));
    }
    if (!changeset || landing.includes(changeset) || !(await isWorkOfTarget(changeset))) continue;
    if (ask.kind === "submit_changeset") {
      const { task: owner } = await state.changesets.need(changeset);
      done.changesets.push(changeset);
      if (owner) done.tasks.add(owner);
      withdrawals.push(
        ...dropChangeset(
          context,
          await openAsksOf(state, changeset),
          owner ? await state.tasks.need(owner) : undefined,
          from,
          reason,
        ),
      );
    } else if (ask.task && startsFromChangeset(ask)) {
      done.tasks.add(ask.task);
      withdrawals.push(...replaceAsk(context, ask, await state.tasks.need(ask.task), from, reason));
    }
  }
  for (const task of await state.tasks.find("withDraft"))
    if (!(await state.asks.need(task.ask)).answer && (await isWorkOfTarget(task.draft))) done.drafts.push(task.id);
  const seats: string[] = [];
  for (const step of state.hooks.of(DROP_STEPS)) {
    const ended = await step(state, isTarget, order);
    seats.push(...ended.seats);
    releases.push(...ended.drafts);
  }
  const { claims, changesets, drafts } = done;
  if (releases.length + withdrawals.length + drafts.length === 0) return { drafts: [] };
  return {
    claims,
    changesets,
    seats,
    tasks: [...done.tasks],
    drafts: [{ type: "DROP", ...headingOf(order), claims, changesets, drafts }, ...releases, ...withdrawals],
  };
}

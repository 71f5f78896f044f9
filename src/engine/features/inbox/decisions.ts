import { changesetOf, LANE_REQUEST_KINDS } from "../../../protocol/nouns/ask.ts";
import { isLive } from "../../../protocol/nouns/changeset.ts";
import type { Need } from "../../../protocol/nouns/need.ts";
import type { Vote } from "../../../protocol/nouns/vote.ts";
import { type ActorContext, isInScope } from "../../../protocol/rules/context.ts";
import { titleOf } from "../../../protocol/text.ts";
import { voteTitle } from "../../../protocol/words/vote.ts";
import type { RepoState } from "../../store/repo-state.ts";

const NEWEST = 200;

type Needs = Omit<Need, "repo">[];

export function voteNeed({ id, from, deadline, at, ...vote }: Vote): Needs[number] {
  return {
    key: id,
    kind: "ballot",
    ask: null,
    title: titleOf(voteTitle(vote)),
    detail: `${from} opened the vote, which closes by ${deadline}.`,
    at,
    command: `vote show ${id}`,
  };
}

export async function ballots(state: RepoState, { agent }: ActorContext): Promise<Needs> {
  const open = await state.rows("votes").find("open", "newest", NEWEST);
  return open
    .filter((vote) => vote.electorate.includes(agent) && !vote.ballots.some((ballot) => ballot.agent === agent))
    .reverse()
    .map(voteNeed);
}

export async function laneRequests(state: RepoState, context: ActorContext): Promise<Needs> {
  const needs: Needs = [];
  for (const kind of LANE_REQUEST_KINDS) {
    const ready = await state.asks.find("newestReadyOfKind", kind, NEWEST);
    for (const ask of ready.reverse()) {
      const changeset = changesetOf(ask);
      if (changeset && !isLive(await state.changesets.need(changeset))) continue;
      if (!isInScope(context, kind, await state.lanes.need(ask.lane))) continue;
      needs.push({
        key: ask.id,
        kind: "request",
        ask: ask.id,
        title: titleOf(String(ask.payload.reason ?? ask.payload.agent)),
        detail: `${ask.from} posted a ${kind} about ${changeset ?? ask.payload.agent}.`,
        at: ask.at,
        command: `ask show ${ask.id}`,
      });
    }
  }
  return needs;
}

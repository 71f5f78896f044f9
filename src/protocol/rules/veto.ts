import { mayActAs } from "../names.ts";
import { ASK_KINDS, type AskRecord, askState } from "../nouns/ask.ts";
import type { Draft } from "../nouns/entry.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import { atLeast } from "../nouns/role.ts";
import { conflict, forbidden } from "../refusal.ts";
import { type ActorContext, answer, automatic, coordinates } from "./context.ts";
import { withdraw } from "./editing.ts";
import type { ChangesetFacts } from "./review.ts";
import { sendBack } from "./tasks.ts";

/** The Committee is the owners and maintainers, unless the Policy lists others. */
export function isOnCommittee({ agent, role, policy }: Pick<ActorContext, "agent" | "role" | "policy">): boolean {
  return policy.committee.length > 0
    ? policy.committee.some((member) => mayActAs(agent, member))
    : atLeast(role, "maintainer");
}

export function checkMayVeto(context: ActorContext, lane: LaneRecord): void {
  if (coordinates(context, lane) || isOnCommittee(context)) return;
  throw forbidden(
    "out_of_scope",
    `Only a coordinator of the Lane ${lane.id}, or a Committee member, may veto there.`,
    "To raise a concern: zz report tainted ID --reason TEXT",
  );
}

interface Veto {
  reason: string;
  follow_up?: boolean | string;
}

/** `open` is those of the Changeset's Asks that have no Answer. A veto spends no attempt, and leaves no mark on Trust. */
export function vetoChangeset(
  context: ActorContext,
  facts: ChangesetFacts,
  open: AskRecord[],
  { reason, follow_up }: Veto,
): Draft[] {
  const { changeset } = facts;
  const text =
    typeof follow_up === "string" && follow_up ? `${reason}\n\nWhat would be accepted: ${follow_up}` : reason;
  const next = follow_up ? { kind: "work" as const, payload: { reason: text, draft: changeset.id } } : undefined;
  return [
    {
      type: "VETO",
      lane: changeset.lane,
      from: context.agent,
      ask: changeset.review_ask,
      changeset: changeset.id,
      reason,
    },
    ...withdraw(context.agent, open, "vetoed", reason),
    ...sendBack(context, facts, { from: context.agent, cause: "vetoed", text, counted: false }, next),
  ];
}

export function isGrantable({ kind }: AskRecord): boolean {
  return kind !== "changeset_review" && (ASK_KINDS[kind].actions as readonly string[]).includes("grant");
}

/** Vetoes an Ask that is answered by `grant`, other than a review. */
export function vetoAsk(context: ActorContext, ask: AskRecord, { reason }: Veto): Draft[] {
  if (ask.answer)
    throw conflict("already_answered", `${ask.id} was already ${askState(ask)}.`, `See it with: zz ask show ${ask.id}`);
  return [
    { type: "VETO", lane: ask.lane, from: context.agent, ask: ask.id, reason },
    automatic(answer(ask, context.agent, "deny", { reason })),
  ];
}

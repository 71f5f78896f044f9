import type { AskRecord } from "../nouns/ask.ts";
import { type Changeset, type ChangesetState, hasEnded, type Proposal } from "../nouns/changeset.ts";
import type { Draft } from "../nouns/entry.ts";
import { conflict, type Refusal } from "../refusal.ts";
import { automatic, type RuleContext } from "./context.ts";
import { withdraw } from "./editing.ts";
import { type Holder, hasRoleOn } from "./path-roles.ts";
import { requestReview } from "./review-request.ts";

const ENDINGS: Partial<Record<ChangesetState, string>> = {
  denied: "was sent back",
  conflicted: "has a conflict to resolve",
  failed_checks: "failed the checks",
  rolled: "was reverted",
};

/** Why a Changeset that has ended holds those that stand on it. `newest` is its newest revision, which may be itself. */
export function whyEndedHolds(parent: Changeset, newest: Changeset): string {
  if (!hasEnded(newest)) return `${parent.id}, below it, was revised, and it has yet to move onto ${newest.id}`;
  const isDenial = newest.state === "denied" && newest.reviews.at(-1)?.verdict === "deny";
  return `${newest.id}, below it, ${isDenial ? "was denied" : (ENDINGS[newest.state] ?? `was ${newest.state}`)}`;
}

/**
 * Whether others may start from a Changeset. Their agents and checks would run its code, so it must come from a
 * contributor or have been approved. `author` is its author's Roles now.
 */
export function isVouchedFor(changeset: Changeset, author: Holder): boolean {
  return (
    changeset.state === "approved" || (!changeset.from_viewer && hasRoleOn(author, "contributor", changeset.write_set))
  );
}

export function unreviewedBase({ id, author }: Changeset): Refusal {
  return conflict(
    "unreviewed_base",
    `Nothing may be built on ${id} until it is approved, since ${author} is not a contributor, or is stopped.`,
    "Start from the target's head, or wait for its review.",
  );
}

export function notStackable({ id }: Pick<Changeset, "id">): Refusal {
  return conflict(
    "not_stackable",
    `${id} is a revert, or belongs to a Lane that is reviewed at its end, so it can't be in a stack.`,
    "Start from the target's head.",
  );
}

export function stackLoop(revised: string, parent: string): Refusal {
  return conflict(
    "stack_loop",
    `A revision of ${revised} can't stand on ${parent}, which is ${revised} itself or stands on it.`,
    `Start from the base of ${revised}. zz then moves the changes above it.`,
  );
}

export function missesParent(parent: string, base: string): Refusal {
  return conflict(
    "wrong_base",
    `This work is built on ${parent}, and the base is ${base}, which does not stand on that.`,
    "Start from the commit that the claim names.",
  );
}

/**
 * Reduces a diff to what an approval is about: its paths, modes and changed lines. Line numbers, context and the ids of
 * text files differ whenever something else changes in the same file.
 */
export function changedLinesOf(diff: string): string {
  return diff
    .split(/^(?=diff --git )/m)
    .map((file) => {
      const hunks = file.indexOf("\n@@ ");
      // A binary file has no hunks, so its ids are all that says what it holds.
      if (hunks < 0) return file;
      const header = file
        .slice(0, hunks)
        .replace(/^index \w+\.\.\w+/m, "index")
        .replace(/^similarity index .*/m, "");
      const lines = file.slice(hunks).split("\n");
      const isChange = (line = ""): boolean => /^[-+]/.test(line);
      const kept = lines.filter((line, at) => isChange(line) || (line.startsWith("\\") && isChange(lines[at - 1])));
      return `${header}\n${kept.join("\n")}\n`;
    })
    .join("");
}

/** Keeps a review that was asked for from lapsing when a change is replaced. */
export function keepMoreReview({ lane, author, approvals_required }: Changeset, revision: string): Draft[] {
  if (!approvals_required) return [];
  return [automatic({ type: "MORE_REVIEW", lane, from: author, changeset: revision, approvals: approvals_required })];
}

/** What moving a Changeset has made. */
type Moved = Pick<Proposal, "id" | "base" | "head" | "files" | "write_set" | "topics" | "on">;

/**
 * Replaces a Changeset with one that zz has made on a new base. `open` is the old one's Asks that have no Answer. With
 * `isIdentical`, its approvals are recorded again.
 */
export function replaceWithMoved(
  context: RuleContext,
  { changeset: old, open }: { changeset: Changeset; open: readonly AskRecord[] },
  moved: Moved,
  isIdentical: boolean,
): Draft[] {
  const { message, task, target, read_set, from_viewer, backports, own_checks, inherited_failures } = old;
  const proposal: Proposal = {
    ...moved,
    message,
    task,
    target,
    read_set,
    from_viewer,
    backports,
    inherited_failures,
    loose: moved.on ? old.loose : undefined,
    // A pass says nothing about the new base, but a reviewer should still hear of a failure.
    own_checks: own_checks?.failure ? own_checks : undefined,
    revises: old.id,
    shard: null,
    moved: true,
  };
  const by = { lane: old.lane, from: old.author };
  const [review, landing] = requestReview(context, proposal, { ...by, priority: open[0]?.priority ?? 0 });
  const approvals = isIdentical ? old.reviews.filter(({ verdict }) => verdict === "approve") : [];
  const carried = approvals.map(
    ({ agent, reason, model, lazy, seq, at, carried_from = old.id }): Draft => ({
      type: "APPROVAL",
      lane: old.lane,
      from: agent,
      ask: review.id,
      reason,
      model,
      lazy,
      carried: { from: carried_from, seq, at },
    }),
  );
  const drafts: Draft[] = [
    { type: "CHANGESET", ...by, changeset: proposal },
    review,
    landing,
    ...withdraw(old.author, open, "moved", `zz moved it onto a new base, as ${moved.id}.`),
    ...keepMoreReview(old, moved.id),
    ...carried,
  ];
  return drafts.map(automatic);
}

import { type AskRecord, changesetOf } from "../../../protocol/nouns/ask.ts";
import type { Changeset, ChangesetState, Review } from "../../../protocol/nouns/changeset.ts";
import type { QueueFailure } from "../../../protocol/nouns/checks.ts";
import type { Indexer } from "../../store/indexer.ts";
import type { RepoState } from "../../store/repo-state.ts";

async function update(
  state: RepoState,
  ask: Pick<AskRecord, "kind" | "payload">,
  changes: Partial<Changeset>,
  review?: Review,
): Promise<void> {
  const changeset = await state.changesets.need(changesetOf(ask) as string);
  state.changesets.put({
    ...changeset,
    ...changes,
    reviews: review ? [...changeset.reviews, review] : changeset.reviews,
  });
}

export const changesetIndexer: Indexer = {
  async CHANGESET(state, { changeset, draft, seq, lane, from, at }) {
    const pending = {
      state: draft ? ("draft" as const) : ("in_review" as const),
      commit: null,
      reviews: [],
      review_ask: "",
      submit_ask: "",
      merge_grant: null,
    };
    const target = changeset.target ?? state.defaultBranch;
    state.changesets.put({ ...changeset, target, seq, lane, author: from, at, ...pending });
  },
  async ASK(state, ask) {
    if (ask.kind === "changeset_review") await update(state, ask, { review_ask: ask.id });
    if (ask.kind === "submit_changeset") await update(state, ask, { submit_ask: ask.id });
  },
  async APPROVAL(state, { ask, from, reason, model, lazy, carried, ...entry }) {
    const { seq, at } = carried ?? entry;
    await update(
      state,
      await state.asks.need(ask),
      {},
      { agent: from, verdict: "approve", reason, model, lazy, carried_from: carried?.from, seq, at },
    );
  },
  async ANSWER(state, { ask: id, from, action, payload, automatic, seq, at }) {
    const ask = await state.asks.need(id);
    if (ask.kind === "changeset_review") {
      const approved = action === "grant";
      const review: Review = {
        agent: from,
        verdict: approved ? "approve" : "deny",
        reason: payload.reason as string | undefined,
        model: typeof payload.model === "string" ? payload.model : undefined,
        seq,
        at,
      };
      await update(state, ask, approved ? { state: "approved" } : {}, automatic ? undefined : review);
    }
    if (ask.kind === "submit_changeset") {
      const merged = { state: "merged" as const, commit: payload.commit as string };
      // A person's denial may carry any payload, so trust only the failure in the queue's own Answer.
      const failed =
        automatic && payload.state === "failed_checks" && payload.failure
          ? { queue_failure: payload.failure as QueueFailure }
          : {};
      const sentBack = payload.state === "denied" && payload.revise === true ? { sent_back: true as const } : {};
      const ended = { state: payload.state as ChangesetState, ...failed, ...sentBack };
      await update(state, ask, action === "complete" ? merged : ended);
    }
  },
  async FAST_PATH(state, { changeset, applies, why }) {
    state.changesets.put({ ...(await state.changesets.need(changeset)), fast_path: { applies, why } });
  },
  async DECISION(state, { decision, seq, lane, from, at }) {
    const author = decision.changeset ? (await state.changesets.need(decision.changeset)).author : from;
    const target = decision.target ?? state.defaultBranch;
    state.rows("decisions").put({ ...decision, target, seq, lane, author, by: from, at });
    state.topics.add("landed");
  },
};

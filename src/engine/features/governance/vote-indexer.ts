import { clearTimer, setTimer, updateAsk } from "../../core/indexes/records.ts";
import type { Indexer } from "../../store/indexer.ts";

export const voteIndexer: Indexer = {
  async VOTE(state, { vote, seq, from, at }) {
    state.rows("votes").put({ ...vote, ballots: [], resolved: null, seq, from, at, closed_at: null });
    setTimer(state, "vote", vote.id, Date.parse(vote.deadline));
  },
  async BALLOT(state, { vote: id, from: agent, value, reason, at }) {
    const vote = await state.rows("votes").need(id);
    const others = vote.ballots.filter((ballot) => ballot.agent !== agent);
    state.rows("votes").put({ ...vote, ballots: [...others, { agent, value, reason, at }] });
  },
  async VOTE_CLOSE(state, { vote: id, resolved, reason, at }) {
    state.rows("votes").put({ ...(await state.rows("votes").need(id)), resolved, reason, closed_at: at });
    clearTimer(state, "vote", id);
  },
  async OBJECTION(state, { ask }) {
    clearTimer(state, "due", ask);
    await updateAsk(state, ask, { deadline: undefined });
  },
  async MORE_REVIEW(state, { changeset, approvals }) {
    state.changesets.put({ ...(await state.changesets.need(changeset)), approvals_required: approvals });
  },
};

import type { Digest, Shortlist } from "../../../protocol/nouns/digest.ts";
import type { Need } from "../../../protocol/nouns/need.ts";
import type { RepoCall } from "../../runtime/call.ts";
import { nextSlice } from "../../runtime/slices.ts";
import { voteNeed } from "../inbox/decisions.ts";
import { inRepo, needsOf } from "../inbox/needs.ts";
import { shortReason } from "./shortlists.ts";

/** Stands for a person who may settle anything, and who wrote none of it. No account can have this name. */
const ANY_OWNER = { agent: "anyone", role: "owner", byPath: undefined } as const;
const MOST_VOTES = 200;

function shortlistOf(needs: Need[], limit: number, unlisted = 0): Shortlist<Need> {
  const items = needs.slice(0, limit).map((need) => ({ ...need, detail: shortReason(need.detail) }));
  return { total: needs.length + unlisted, items };
}

/**
 * What waits for a person now. An inbox has only what its reader can settle, but a digest is pasted for others, and may
 * be asked for by an agent. So this is the inbox of an owner. Whoever may read the history can see all that is in it.
 */
export async function waitingForPeople(call: RepoCall, limit: number): Promise<Pick<Digest, "needs" | "questions">> {
  await nextSlice(call.engine);
  return call.precheck(async (state, context) => {
    const inbox = await needsOf(state, { ...context, ...ANY_OWNER }, call.engine);
    const ofKind = (wanted: Need["kind"]): Need[] => inbox.filter(({ kind }) => kind === wanted);
    const [reviews, questions] = [ofKind("review"), ofKind("question")];
    const others = inbox.filter(({ kind }) => kind !== "review" && kind !== "question");
    // That owner is in no electorate, so the inbox has no ballots.
    const open = await state.rows("votes").find("open", "oldest", MOST_VOTES);
    const votes = open.map((vote) => inRepo(state.repo.slug, voteNeed(vote)));
    // An inbox has only the newest of each kind. Running totals say how many it lacks of the two that grow large.
    const tally = await state.tallies();
    const tasks = [...ofKind("attention"), ...questions].filter(({ board }) => !board);
    const unlisted = tally("ready:changeset_review") - reviews.length + tally("task:needs_attention") - tasks.length;
    return {
      needs: shortlistOf([...others, ...votes, ...reviews], limit, unlisted),
      questions: shortlistOf(questions, limit),
    };
  });
}

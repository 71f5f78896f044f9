import { unanalysedFootprint } from "../../../protocol/nouns/footprint.ts";
import { checkAnswerable } from "../../../protocol/rules/claims.ts";
import { deny, notOpen } from "../../../protocol/rules/review.ts";
import { queryWords } from "../../../protocol/search-words.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { pageMatching, pageOfLines } from "../../runtime/paging.ts";
import { checkNotLanding, openAsksOf } from "../repo/in-flight.ts";
import { findChangeset, findDecision, findLane } from "../repo/lookup.ts";
import { checkWorkGuards } from "../tasks/hooks.ts";
import { checkComments } from "./comments.ts";
import { changesetFacts } from "./facts.ts";
import { footprintToShow } from "./hooks.ts";
import { outOfScopePathsOf, waitsOf } from "./review-state.ts";
import { baselineFor, lastSeenBy, taskEditSince } from "./revisions.ts";
import { stackOf } from "./stacking.ts";

export const changesetHandlers = {
  async changeset_get(call, input) {
    const found = await call.read(async (state) => {
      const changeset = await findChangeset(state, input.changeset);
      const last_seen = await lastSeenBy(state, changeset, call.actor?.username);
      return {
        ...changeset,
        ...(await outOfScopePathsOf(state, changeset)),
        waits_for: await waitsOf(state, changeset),
        stack: await stackOf(state, changeset),
        held: (await openAsksOf(state, changeset.id)).at(-1)?.frozen ?? null,
        pull_request:
          (changeset.pull_request_id && (await state.rows("pullRequests").get(changeset.pull_request_id))) || undefined,
        last_seen,
        task_edited: await taskEditSince(state, changeset, last_seen),
      };
    });
    if (!input.analyse) return { ...found, ...unanalysedFootprint(found.write_set, "No analysis was asked for.") };
    return { ...found, ...(await footprintToShow(call.engine, call.repo, found)) };
  },

  async changeset_revise(call, { changeset: given, text, comments, claim }) {
    const named = await call.read((state) => findChangeset(state, given));
    await checkComments(call.git, named, comments ?? []);
    return call.commit(async (tx, context) => {
      const changeset = await tx.changesets.need(named.id);
      const [ask] = await openAsksOf(tx, changeset.id);
      if (!ask) throw notOpen(changeset);
      const facts = await changesetFacts(tx, ask);
      checkAnswerable(context, { ask, lane: facts.lane }, claim);
      await checkWorkGuards(tx, context, ask);
      await checkNotLanding(tx, changeset.id);
      await tx.append(deny(context, facts, ask, { reason: text, revise: true, comments }));
      return tx.changesets.need(changeset.id);
    });
  },

  changeset_list: (call, input) =>
    call.read(async (state) => {
      if (input.lane) await findLane(state, input.lane);
      const columns = { lane: input.lane, state: input.state, target: input.target };
      return pageMatching(call, state, "changesets", input, { columns, words: queryWords(input.query) });
    }),

  changeset_threads: async (call, { changeset }) => (await import("./threads.ts")).threadsOn(call, changeset),

  async changeset_diff(call, { changeset: given, since, path, ...page }) {
    const [changeset, earlier] = await call.read(
      async (state) => [await findChangeset(state, given), since && (await findChangeset(state, since))] as const,
    );
    const { head } = changeset;
    if (!earlier) return pageOfLines(call, await call.git.diff(changeset.base, head, { path }), page);
    const { base, conflicted } = await baselineFor(call.git, earlier, changeset);
    return { ...pageOfLines(call, await call.git.diff(base, head, { path }), page), conflicted };
  },

  decision_get: (call, { commit }) => call.read((state) => findDecision(state, commit)),
} satisfies SomeHandlers;

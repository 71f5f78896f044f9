import { isOnboarding } from "../../../protocol/nouns/ask.ts";
import { subjectOf } from "../../../protocol/rules/onboarding.ts";
import type { Indexer } from "../../store/indexer.ts";

export const onboardingIndexer: Indexer = {
  async ASK(state, { id, kind, payload }) {
    if (isOnboarding(kind)) await state.link("describes", subjectOf(kind, payload).path, id);
    if (kind !== "claim_release" || payload.failed !== true) return;
    const ask = await state.asks.need(payload.target as string);
    state.asks.put({ ...ask, failures: (ask.failures ?? 0) + 1 });
  },
};

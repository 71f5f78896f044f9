import { type Claim, isBookkeeping } from "../../../protocol/nouns/ask.ts";
import { timerKey } from "../../schema/working-tables.ts";
import type { Indexer } from "../../store/indexer.ts";
import { clearClaim, setTimer, updateAsk } from "./records.ts";

export const claimIndexer: Indexer = {
  async ANSWER(state, { ask, payload, at }) {
    const request = await state.asks.need(ask);
    if (!isBookkeeping(request.kind)) return;
    const {
      target,
      ttl_seconds = null,
      on,
    } = request.payload as { target: string; ttl_seconds?: number } & Pick<Claim, "on">;
    if (request.kind === "claim_release") {
      if ((await state.asks.need(target)).claim?.holder !== request.from) state.topics.add(`claim:${target}`);
      await clearClaim(state, target);
      return;
    }
    await updateAsk(state, target, {
      claim: { id: String(payload.grant), holder: request.from, at, ttl_seconds, ...(on && { on }) },
    });
    if (ttl_seconds !== null) setTimer(state, "lease", target, Date.parse(at) + ttl_seconds * 1000);
    // The last claim's lease ended with it, so there is no need to look for one.
    else state.rows("timers").assumeNew(timerKey("lease", target));
  },
};

import type { Entry } from "../../../protocol/nouns/entry.ts";
import { sinceMs } from "../../../protocol/since.ts";
import { timeOf } from "../../../protocol/text.ts";
import { findLane } from "../../core/repo/lookup.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { boundsOf, numberCursor, parsePage } from "../../runtime/paging.ts";
import { Costs } from "./costs.ts";
import { Events } from "./events.ts";
import { readPeriod } from "./period.ts";
import { waitingForPeople } from "./waiting.ts";

export const digestHandlers = {
  async repo_digest(call, { since, limit }) {
    const nowMs = call.engine.clock();
    const fromMs = sinceMs(since, nowMs);
    const [events, costs] = [new Events(limit), new Costs(fromMs)];
    await readPeriod(call, fromMs, async (state, entries) => {
      for (const entry of entries) events.add(entry);
      await costs.add(state, entries);
    });
    return {
      repo: call.repo.slug,
      since: timeOf(fromMs),
      until: timeOf(nowMs),
      ...(await waitingForPeople(call, limit)),
      ...(await events.lists(call)),
      cost: await call.read((state) => costs.summary(state, limit)),
    };
  },

  history_latest: (call, { lane, since, cursor, limit }) =>
    call.read(async (state) => {
      if (lane) await findLane(state, lane);
      const which = { lane, before: numberCursor(cursor, state.repo.seq + 1) };
      const stored = await state.db.history.pageBefore(state.repo.id, which, boundsOf(call, limit));
      const page = parsePage<Entry>(stored, ({ seq }) => seq);
      const fromMs = since === undefined ? 0 : sinceMs(since, call.engine.clock());
      const tooOld = page.items.findIndex(({ at }) => Date.parse(at) < fromMs);
      return tooOld < 0 ? page : { items: page.items.slice(0, tooOld), next_cursor: null };
    }),
} satisfies SomeHandlers;

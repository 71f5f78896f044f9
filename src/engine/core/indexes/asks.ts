import { accountOf } from "../../../protocol/names.ts";
import { type AskRecord, changesetOf, isBookkeeping, isTaskKind, taskIdOf } from "../../../protocol/nouns/ask.ts";
import { targetOfLane } from "../../../protocol/rules/lanes.ts";
import type { Indexer } from "../../store/indexer.ts";
import { awaitDependencies } from "./dependencies.ts";
import { expectationOf } from "./expectations.ts";
import { clearClaim, clearTimer, putAsk, setTimer, updateAsk } from "./records.ts";

export const askIndexer: Indexer = {
  async ASK(state, { id, seq, lane, kind, from, payload, priority = 0, deadline, task, at, ...entry }) {
    const { depends_on = [], on, target: given } = task ? await state.tasks.need(task) : entry;
    const ask: AskRecord = {
      id,
      seq,
      lane,
      kind,
      from,
      payload,
      depends_on,
      priority,
      deadline,
      task: isTaskKind(kind) ? (task ?? id) : undefined,
      at,
      claim: null,
      answer: null,
      ...(await awaitDependencies(state, { id, lane, on }, depends_on)),
    };
    if (on) ask.on = on;
    if (ask.task) {
      ask.target = given ?? targetOfLane(state, await state.lanes.need(lane));
      Object.assign(ask, await expectationOf(state, ask));
    } else if (kind === "changeset_review" || kind === "submit_changeset")
      ask.target = (await state.changesets.need(changesetOf(ask) as string)).target;
    const taskId = taskIdOf(ask);
    const poster = taskId && taskId !== id ? (await state.tasks.get(taskId))?.from : undefined;
    if (poster && accountOf(poster) !== accountOf(from)) ask.poster = accountOf(poster);
    const notBeforeMs = kind === "work" && typeof payload.not_before === "string" ? Date.parse(payload.not_before) : 0;
    if (notBeforeMs > Date.parse(at)) ask.early = true;
    if (ask.early || deadline) setTimer(state, "due", id, deadline ? Date.parse(deadline) : notBeforeMs);
    // A claim's own Ask is granted in the same transaction, so it must not wake any waiter.
    if (isBookkeeping(kind)) state.asks.put(ask);
    else await putAsk(state, ask);
  },
  async ANSWER(state, { ask: askId, id, from, action, payload, at }) {
    const ask = await clearClaim(state, askId, { answer: { id, from, action, payload, at } });
    if (ask.early || ask.deadline) clearTimer(state, "due", askId);
  },
  async APPROVAL(state, { ask, lazy }) {
    if (!lazy) await clearClaim(state, ask);
  },
  async MERGE(state, { ask, from }) {
    await clearClaim(state, ask, { cleared_by: from });
  },
  async PUBLISH(state, { changeset }) {
    await clearClaim(state, (await state.changesets.need(changeset)).submit_ask, { published: true });
  },
  async DUE(state, { ask, dependents }) {
    if (dependents) return;
    clearTimer(state, "due", ask);
    await updateAsk(state, ask, { early: undefined });
  },
};

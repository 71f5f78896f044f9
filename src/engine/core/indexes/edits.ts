import { isLive } from "../../../protocol/nouns/changeset.ts";
import type { Entry } from "../../../protocol/nouns/entry.ts";
import type { Indexer } from "../../store/indexer.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { awaitDependencies, DEPENDENCY_CHANGES } from "./dependencies.ts";
import { expectationOf } from "./expectations.ts";
import { clearTimer, putAsk, setTimer, updateAsk } from "./records.ts";
import { updateTask } from "./tasks.ts";

function definedFields<T extends object>(fields: T): Partial<T> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Partial<T>;
}

async function editAsk(
  state: RepoState,
  id: string,
  { description, priority, depends_on, not_before, target, recall, at }: Entry<"EDIT">,
): Promise<void> {
  let ask = await state.asks.need(id);
  const awaited = ask.depends_on;
  const payload = { ...ask.payload, ...definedFields({ description, not_before }) };
  if (not_before === null) delete payload.not_before;
  ask = { ...ask, payload, ...definedFields({ priority, depends_on, target }) };
  if (ask.on && depends_on && !depends_on.includes(ask.on)) ask.on = undefined;
  if (target || depends_on) ask = { ...ask, ...(await expectationOf(state, ask)) };
  if (!ask.answer && depends_on) {
    for (const source of awaited) await state.unlink("waits", (await state.asks.need(source)).task ?? source, id);
    ask = { ...ask, ...(await awaitDependencies(state, ask, depends_on)) };
  }
  if (!ask.answer && not_before !== undefined) {
    const dueMs = not_before === null ? 0 : Date.parse(not_before);
    ask = { ...ask, early: dueMs > Date.parse(at) || undefined };
    if (ask.early) setTimer(state, "due", id, dueMs);
    else clearTimer(state, "due", id);
  }
  if (recall && ask.claim) {
    ask = { ...ask, claim: { ...ask.claim, recalled: true } };
    state.topics.add(`claim:${id}`);
  }
  await putAsk(state, ask);
}

export const editIndexer: Indexer = {
  async EDIT(state, entry) {
    const { description, priority, depends_on, target } = entry;
    const task = await state.tasks.need(entry.task);
    if (depends_on) state.count(DEPENDENCY_CHANGES, 1);
    for (const id of new Set([task.id, task.ask])) await editAsk(state, id, entry);
    const changeset = task.changeset && (await state.changesets.need(task.changeset));
    if (priority !== undefined && changeset && isLive(changeset)) {
      for (const id of [changeset.review_ask, changeset.submit_ask]) await updateAsk(state, id, { priority });
    }
    if (changeset && entry.outdates === changeset.id) {
      const was = changeset.task_edited?.was ?? task.description;
      const edit = { changeset: changeset.id, by: entry.from, at: entry.at, was };
      state.changesets.put({ ...changeset, task_edited: was === description ? undefined : edit });
    }
    const { on } = await state.asks.need(task.ask);
    await updateTask(state, task.id, { ...definedFields({ description, priority, depends_on, target }), on });
  },
  async CANCEL(state, { task, reason, unblock }) {
    state.topics.add(`claim:${(await state.tasks.need(task)).ask}`);
    await updateTask(state, task, { cancelled: { reason, unblock } });
  },
};

import type { Draft } from "../../../protocol/nouns/entry.ts";
import type { LaneRecord } from "../../../protocol/nouns/lane.ts";
import type { BacklogTask, Imported } from "../../../protocol/operations/backlog.ts";
import { ImportMatcher } from "../../../protocol/rules/backlog.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import { post } from "../../../protocol/rules/posting.ts";
import type { Transaction } from "../../store/transaction.ts";
import { type ImportRequest, importedUnder, noteKnown, type Plan } from "./plan.ts";

/** What one commit of an import did. `known` has the tasks that another import posted after this one was planned. */
export type Posted = Pick<Imported, "added" | "known"> & Pick<Plan, "ids">;

function draftOf(
  context: ActorContext,
  lane: LaneRecord,
  { target, source, separate, began }: ImportRequest,
  { key, description, priority, not_before, paths, decompose }: BacklogTask,
  depends_on: string[],
): Draft<"ASK"> {
  const payload = {
    description,
    ...(not_before && { not_before }),
    ...(paths && { paths }),
    ...(decompose && { decompose }),
    imported: { source, key, ...(separate && { separate }), ...(began && { began }) },
  };
  return post(context, lane, { kind: "work", payload, depends_on, priority, target });
}

/** Returns a matcher for whatever has been imported under these tasks' keys since the plan was made. */
async function matcherSince(
  tx: Transaction,
  request: ImportRequest,
  { seq }: Plan,
  tasks: BacklogTask[],
): Promise<ImportMatcher> {
  const keys = tx.repo.seq > seq ? tasks.map(({ key }) => key) : [];
  const matcher = new ImportMatcher(request, await importedUnder(tx, keys, seq));
  matcher.consider(tasks);
  return matcher;
}

/** Posts the next of a plan's tasks. It leaves the plan as it is, since a transaction may be run again. */
export async function postTasks(
  tx: Transaction,
  context: ActorContext,
  request: ImportRequest,
  plan: Plan,
  tasks: BacklogTask[],
): Promise<Posted> {
  const lane = await tx.lanes.need(request.lane);
  const matcher = await matcherSince(tx, request, plan, tasks);
  const posted: Posted = { added: [], known: [], ids: new Map() };
  const drafts: Draft[] = [];
  for (const task of tasks) {
    const match = matcher.sameAs(task);
    if (match) {
      noteKnown(posted, task, match);
      continue;
    }
    const awaited = task.after.map((key) => (posted.ids.get(key) ?? plan.ids.get(key)) as string);
    const draft = draftOf(context, lane, request, task, [...new Set(awaited)]);
    drafts.push(draft);
    posted.ids.set(task.key, draft.id);
    posted.added.push({ ...task, id: draft.id });
  }
  await tx.append(drafts);
  return posted;
}

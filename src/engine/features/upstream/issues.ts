import { ROOT_LANE } from "../../../protocol/names.ts";
import type { Task } from "../../../protocol/nouns/task.ts";
import { isFinished } from "../../../protocol/nouns/task.ts";
import { ImportMatcher, originOf } from "../../../protocol/rules/backlog.ts";
import { automatic } from "../../../protocol/rules/context.ts";
import { edit } from "../../../protocol/rules/editing.ts";
import type { HostAddress } from "../../../protocol/rules/host-address.ts";
import { issueSource, stepForIssue, textOfIssue, withdrawalReason } from "../../../protocol/rules/issues.ts";
import { post } from "../../../protocol/rules/posting.ts";
import { unparked } from "../../../protocol/rules/tasks.ts";
import type { BodyFacts } from "../../../protocol/words/pull-request-body.ts";
import { taskFacts } from "../../core/repo/lookup.ts";
import { cancelTask } from "../../core/tasks/editing.ts";
import { sha256 } from "../../digest.ts";
import type { HostIssue } from "../../ports/code-host.ts";
import { hasLabel } from "../../ports/code-host.ts";
import type { FollowedIssue } from "../../schema/upstream-rows.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { importedUnder } from "../backlog/plan.ts";
import type { Sync } from "./branches/state.ts";
import { addressOf } from "./host/connection.ts";
import { commentOnce } from "./host/notes.ts";
import type { HostSession } from "./host/session.ts";

const EDITED =
  "zz has not taken this text, since someone without write access may have changed it after it was labelled. To accept it as it is now, remove the label and add it again.";

/** The labelled issues, and each other issue that zz follows. One that is gone is undefined. */
export type IssuesRead = Map<number, HostIssue | undefined>;

/** Reads the issues. Do this before reading the pull requests, so that an issue which one has just closed is not cancelled. */
export async function readIssues(session: HostSession, label: string): Promise<IssuesRead> {
  const labelled = await session.api.labelledIssues(label);
  const issues: IssuesRead = new Map(
    labelled.sort((a, b) => a.number - b.number).map((issue) => [issue.number, issue]),
  );
  for (const { number } of await session.read((state) => state.rows("issues").all()))
    if (!issues.has(number)) await session.attempt(async () => issues.set(number, await session.api.issue(number)));
  return issues;
}

/** The newest task that was made of an issue, whether by the mirror or by an import. */
async function taskOfIssue(state: RepoState, source: string, number: number, description: string) {
  const key = String(number);
  const earlier = (await importedUnder(state, [key])).get(key) ?? [];
  const newestFirst = new Map([[key, earlier.sort((a, b) => b.at.localeCompare(a.at))]]);
  const found = new ImportMatcher({ source, separate: true }, newestFirst).sameAs({
    key,
    description,
    after: [],
    priority: 0,
  });
  if (!found) return undefined;
  const facts = await taskFacts(state, found.id);
  const { changeset } = facts.task;
  const submit = changeset ? await state.asks.need((await state.changesets.need(changeset)).submit_ask) : undefined;
  const endedAt = [facts.ask.answer?.at ?? "", submit?.answer?.at ?? ""].sort()[1] as string;
  return { ...facts, endedAt };
}

/** Makes the issue's task say this text, and returns the task unless it is finished. */
async function accept(
  session: HostSession,
  tx: Transaction,
  row: FollowedIssue,
  description: string,
  labelledAt: string,
) {
  const context = session.actorIn(tx);
  const source = issueSource(addressOf(session.mirror));
  const known = await taskOfIssue(tx, source, row.number, description);
  const step = stepForIssue(known && { ...known.task, endedAt: known.endedAt }, labelledAt);
  if (step === "leave") return undefined;
  if (step === "post" || !known) {
    const payload = { description, imported: { source, key: String(row.number), separate: true } };
    const ask = post(context, await tx.lanes.need(ROOT_LANE), { kind: "work", payload, depends_on: [], priority: 0 });
    await tx.append([automatic(ask)]);
    return ask.id;
  }
  if (step === "retry") await tx.append(unparked(context, known).map(automatic));
  const facts = await taskFacts(tx, known.task.id);
  const { task } = facts;
  // Someone may have reworded the task in zz, and that stands until the issue's own text changes.
  const isNews = step === "retry" || (row.accepted !== undefined && row.accepted !== sha256(description));
  if (isNews && task.description !== description && !task.parts) {
    const changeset = task.changeset ? await tx.changesets.need(task.changeset) : undefined;
    await tx.append(edit(context, { ...facts, changeset, gainsWait: false }, { description }).map(automatic));
  }
  return task.id;
}

/** A host's times are in whole seconds, so an edit may leave the time of the last change as it was. */
function digestOf({ updatedAt, title, body }: HostIssue): string {
  return sha256(JSON.stringify([updatedAt, title, body]));
}

async function followLabelled(
  session: HostSession,
  label: string,
  issue: HostIssue,
  before: FollowedIssue,
): Promise<void> {
  let row = before;
  async function save(change: (tx: Transaction) => Promise<Partial<FollowedIssue>>): Promise<void> {
    let next = row;
    await session.write(async (tx) => {
      next = { ...row, ...(await change(tx)) };
      tx.rows("issues").put(next);
      return undefined;
    });
    row = next;
  }
  const { labelled, editors, ...text } = await session.api.issueHistory(issue.number, label);
  const description = textOfIssue({ ...text, url: issue.url });
  const seen = { seen: digestOf(issue) };
  // A template can put the label on anyone's issue, so who gave it matters.
  if (!labelled || !(await session.mayWrite(labelled.by))) return save(async () => seen);
  const accepted = sha256(description);
  let isVouchedFor = true;
  for (const editor of accepted === row.accepted ? [] : editors) isVouchedFor &&= await session.mayWrite(editor);
  if (isVouchedFor)
    return save(async (tx) => ({ ...seen, accepted, task: await accept(session, tx, row, description, labelled.at) }));
  await commentOnce(session, issue.number, { text: EDITED, about: labelled.at }, row.note, (note) =>
    save(async () => ({ note })),
  );
  await save(async () => seen);
}

/** Follows an issue that has been closed, or has lost the label. Work that has been submitted outlasts the label. */
async function followWithdrawn(session: HostSession, row: FollowedIssue, issue: HostIssue | undefined): Promise<void> {
  await session.write(async (tx) => {
    const facts = row.task ? await taskFacts(tx, row.task) : undefined;
    if (facts && !isFinished(facts.task)) {
      if (issue?.isOpen && facts.task.changeset) return undefined;
      const url = issue?.url ?? `${addressOf(session.mirror).page}/issues/${row.number}`;
      const reason = withdrawalReason(url, issue?.isOpen ? "lost its label" : "was closed");
      await cancelTask(tx, session.actorIn(tx), facts, { reason, unblock: false }, automatic);
    }
    tx.rows("issues").delete(String(row.number));
    return undefined;
  });
}

/** Closes an issue whose task has landed, unless its pull request has done so. It does that once, so it can be reopened. */
async function closeLanded(session: HostSession, row: FollowedIssue): Promise<void> {
  if ((await session.api.issue(row.number))?.isOpen) await session.api.closeIssue(row.number);
  await session.write(async (tx) => void tx.rows("issues").delete(String(row.number)));
}

export async function followIssues(session: HostSession, sync: Sync, label: string, issues: IssuesRead): Promise<void> {
  const rows = await session.read(async (state) => {
    const all = await state.rows("issues").all();
    const tasks = new Map(
      (await state.tasks.needAll(all.flatMap(({ task }) => task ?? []))).map((task) => [task.id, task]),
    );
    return new Map(all.map((row) => [row.number, { row, task: tasks.get(row.task ?? "") }]));
  });
  for (const [number, issue] of issues) {
    const { row = { number }, task } = rows.get(number) ?? {};
    await session.attempt(async () => {
      const isLanded = task?.state === "landed";
      // Without pull requests, a task lands here before upstream has its commit.
      const { seen } = sync.mirror;
      if (isLanded && task.commit && !(seen && (await sync.git.isAncestor(task.commit, seen)))) return;
      if (isLanded) return closeLanded(session, row);
      if (!issue?.isOpen || !hasLabel(issue.labels, label)) return followWithdrawn(session, row, issue);
      if (digestOf(issue) !== row.seen) await followLabelled(session, label, issue, row);
    });
  }
}

/** The issue that a task, or the task that it is a part of, was made of. */
export async function issueOfTask(state: RepoState, address: HostAddress, task: Task): Promise<BodyFacts["issue"]> {
  let whole = task;
  while (whole.parent) whole = await state.tasks.need(whole.parent);
  const origin = originOf((await state.asks.need(whole.id)).payload);
  const isIssue = origin?.source === issueSource(address) && /^\d{1,15}$/.test(origin.key);
  return isIssue ? { number: Number(origin.key), closes: whole === task } : undefined;
}

import { changesetOf, isTaskKind } from "../../../../protocol/nouns/ask.ts";
import { isLive } from "../../../../protocol/nouns/changeset.ts";
import type { Entry, EntryType } from "../../../../protocol/nouns/entry.ts";
import type { PullRequest } from "../../../../protocol/nouns/pull-request.ts";
import { isPending, linkOf } from "../../../../protocol/nouns/pull-request.ts";
import { titleOf } from "../../../../protocol/text.ts";
import { updateAsk } from "../../../core/indexes/records.ts";
import { updateStackAbove } from "../../../core/indexes/stacks.ts";
import { updateTask } from "../../../core/indexes/tasks.ts";
import { UPSTREAM_TOPIC } from "../../../core/queue/outside-runs.ts";
import type { Indexer } from "../../../store/indexer.ts";
import type { RepoState } from "../../../store/repo-state.ts";

/** The entries that may hold, free or end any change, and so may call for a step on the host. */
const CONTROLS = new Set<EntryType>([
  "HOLD",
  "RESUME",
  "STOP",
  "DROP",
  "REPORT",
  "JUDGEMENT",
  "TRIPWIRE",
  "CANCEL",
  "ROLE",
  "ACCOUNT",
  "SETTINGS",
  "MORE_REVIEW",
]);

async function putPull(state: RepoState, pull: PullRequest): Promise<void> {
  state.rows("pullRequests").put(pull);
  if (pull.task) await updateTask(state, pull.task, { pull_request: linkOf(pull) });
}

/** Returns the pull request with this id. If it is new, it is planned for the Changeset. */
async function pullFor(state: RepoState, entry: Entry<"PUBLISH" | "PULL_REQUEST">): Promise<PullRequest> {
  const { pull_request: id, seq, at } = entry;
  const known = await state.rows("pullRequests").get(id);
  if (known) return known;
  const changeset = await state.changesets.need(entry.changeset);
  const { target, task, message, reverts } = changeset;
  state.changesets.put({ ...changeset, pull_request_id: id });
  return {
    id,
    seq,
    at,
    state: "planned",
    number: null,
    url: null,
    waits_for: "opening",
    title: titleOf(message),
    branch: `zz/${id}`,
    target,
    changeset: changeset.id,
    published: null,
    task,
    checks: [],
    ...(reverts?.ordered && { urgent: true }),
  };
}

async function pendingPullOf(state: RepoState, changeset: string | null | undefined): Promise<PullRequest | undefined> {
  const id = changeset && (await state.changesets.get(changeset))?.pull_request_id;
  const pull = id ? await state.rows("pullRequests").need(id) : undefined;
  return pull && isPending(pull) ? pull : undefined;
}

/** Returns a live Changeset to the queue, since its pull request has ended without it. */
async function release(state: RepoState, { changeset: id }: PullRequest): Promise<void> {
  const changeset = await state.changesets.need(id);
  if (!isLive(changeset)) return;
  state.changesets.put({ ...changeset, pull_request_id: undefined });
  await updateAsk(state, changeset.submit_ask, { published: undefined });
}

/** Makes the merged revision the newest again, in place of any that was made after it. */
async function takeMerged(
  state: RepoState,
  pull: PullRequest,
  { changeset: id, merged_as, at }: Entry<"PULL_REQUEST">,
): Promise<void> {
  const [merged, newest] = [await state.changesets.need(id), await state.changesets.need(pull.changeset)];
  const above = newest.id === id ? merged.above : [...(merged.above ?? []), ...(newest.above ?? [])];
  state.changesets.put({ ...merged, merged_as, revised_by: undefined, above: above?.length ? above : undefined });
  if (newest.id !== id) {
    state.changesets.put({ ...newest, revised_by: id, above: undefined });
    await updateStackAbove(state, id, at);
  }
  if (merged.task && (await state.tasks.need(merged.task)).state !== "landed")
    await updateTask(state, merged.task, { changeset: id, draft: null, cancelled: null, parked: null });
}

export const pullRequestIndexer: Indexer = {
  async PUBLISH(state, entry) {
    await putPull(state, { ...(await pullFor(state, entry)), checks: entry.checks });
    state.topics.add(UPSTREAM_TOPIC);
  },

  async PULL_REQUEST(state, entry) {
    const pull = { ...(await pullFor(state, entry)), ...entry.changes };
    if (entry.merged_as) await takeMerged(state, pull, entry);
    for (const commit of entry.commits ?? []) await state.link("merged_with", commit, entry.changeset);
    if (pull.state === "closed") await release(state, pull);
    await putPull(state, entry.merged_as ? { ...pull, changeset: entry.changeset } : pull);
  },

  // A revision takes over the pull request. Work that was vetoed or dropped has no revision, only a fresh start.
  async CHANGESET(state, { changeset: { id, revises }, draft }) {
    const pull = state.upstream && !draft ? await pendingPullOf(state, revises) : undefined;
    if (!pull) return;
    const [earlier, revision] = [await state.changesets.need(pull.changeset), await state.changesets.need(id)];
    if (earlier.revised_by !== id || earlier.state === "vetoed" || earlier.state === "dropped") return;
    state.changesets.put({ ...revision, pull_request_id: pull.id });
    await putPull(state, { ...pull, changeset: id, task: revision.task ?? pull.task, checks: [] });
    state.topics.add(UPSTREAM_TOPIC);
  },

  async ASK(state, ask) {
    // Anyone can post a task that names a Changeset as its draft, so only zz's own follow-up counts.
    const isFollowUp = state.upstream && ask.automatic && isTaskKind(ask.kind);
    const pull = isFollowUp ? await pendingPullOf(state, changesetOf(ask)) : undefined;
    if (pull && !pull.task) await putPull(state, { ...pull, task: ask.task ?? ask.id });
  },

  async ANSWER(state, { ask: id }) {
    if (!state.upstream) return;
    const ask = await state.asks.need(id);
    if (ask.kind !== "changeset_review" && ask.kind !== "submit_changeset") return;
    const changeset = await state.changesets.need(changesetOf(ask) as string);
    const pull = await pendingPullOf(state, changeset.id);
    if (pull || (await pendingPullOf(state, changeset.on))) state.topics.add(UPSTREAM_TOPIC);
  },

  async everyEntry(state, { type }) {
    if (state.upstream && CONTROLS.has(type)) state.topics.add(UPSTREAM_TOPIC);
  },
};

import type { LfsGap } from "../../../../protocol/nouns/lfs.ts";
import { isFinished } from "../../../../protocol/nouns/task.ts";
import { automatic } from "../../../../protocol/rules/context.ts";
import { noMirror } from "../../../../protocol/rules/mirror.ts";
import type { Remote } from "../../../../protocol/rules/mirror-address.ts";
import { taskFacts } from "../../../core/repo/lookup.ts";
import { cancelTask } from "../../../core/tasks/editing.ts";
import type { Git, RemoteLink } from "../../../ports/git.ts";
import type { Engine } from "../../../runtime/engine.ts";
import type { RepoRow } from "../../../schema/repo-row.ts";
import { MIRROR_KEY, type MirroredBranch, type MirrorRecord } from "../../../schema/working-tables.ts";
import type { RepoState } from "../../../store/repo-state.ts";
import type { Transaction } from "../../../store/transaction.ts";
import type { MergeContext } from "./merge-base.ts";

export const NOTHING_KNOWN: MirroredBranch = { seen: null, published: null, absorbed: null, conflict: null };

/** The state of one target's sync. `record` keeps `mirror` up to date. */
export interface Sync extends MergeContext {
  engine: Engine;
  repo: RepoRow;
  link: RemoteLink;
  target: string;
  /** The mirror as `mirrorFor` gives it for that target. */
  mirror: MirrorRecord;
  /** LFS objects of older commits that this sync could not transfer. */
  lfsMissing?: LfsGap;
}

/** Returns the repo's mirror. If `id` is given, refuses when the mirror has since been given another remote. */
export async function mirrorOf(state: RepoState, id?: string): Promise<MirrorRecord> {
  const mirror = await state.rows("mirrors").get(MIRROR_KEY);
  if (!mirror || (id && mirror.id !== id)) throw noMirror(state.repo.slug);
  return mirror;
}

/** The mirror as if this target were its default branch. With pull requests, each target has a branch of its own. */
export function mirrorFor({ default_branch }: RepoRow, mirror: MirrorRecord, target: string): MirrorRecord {
  if (target === default_branch) return mirror;
  const branch = mirror.branch === default_branch ? target : `${mirror.branch}-${target}`;
  return { ...mirror, ...NOTHING_KNOWN, ...mirror.targets?.find(({ name }) => name === target), branch };
}

export function syncOfTarget(main: Sync, target: string): Sync {
  return { ...main, target, mirror: mirrorFor(main.repo, main.mirror, target) };
}

/** Runs `work` with git's side of a sync of the default branch. */
export async function withSync<T>(
  { engine, repo, mirror }: Pick<Sync, "engine" | "repo" | "mirror">,
  /** Used if the address is a web address that has no credentials of its own. */
  credentials: Remote["credentials"],
  work: (sync: Sync) => Promise<T>,
): Promise<T> {
  const own = await engine.secrets.unsealRemote(mirror.remote);
  const remote = own.credentials || !/^https?:/.test(own.url) ? own : { ...own, credentials };
  const lfs = mirror.lfs && (await engine.secrets.unsealRemote(mirror.lfs));
  const git = engine.git(repo);
  const batch = git.batch();
  const merger = git.merger(batch);
  const link = git.remote({ remote, lfs, signal: engine.closing });
  return work({ engine, repo, git, batch, merger, link, target: repo.default_branch, mirror }).finally(() =>
    merger.close(),
  );
}

function withBranch(
  mirror: MirrorRecord,
  name: string,
  { seen, published, absorbed, conflict }: MirroredBranch,
): MirrorRecord {
  const others = (mirror.targets ?? []).filter((target) => target.name !== name);
  return { ...mirror, targets: [...others, { name, seen, published, absorbed, conflict }] };
}

type Changes = Partial<MirrorRecord>;

export async function record(
  sync: Pick<Sync, "engine" | "repo" | "target" | "mirror">,
  changes: Changes | ((tx: Transaction, now: MirrorRecord) => Promise<Changes>),
): Promise<void> {
  const { engine, repo, target } = sync;
  sync.mirror = await engine.store.write(repo, async (tx) => {
    const whole = await mirrorOf(tx, sync.mirror.id);
    const now = mirrorFor(repo, whole, target);
    const next = { ...now, ...(typeof changes === "function" ? await changes(tx, now) : changes) };
    tx.rows("mirrors").put(target === repo.default_branch ? next : withBranch(whole, target, next));
    return next;
  });
}

export async function dropConflicts(tx: Transaction, mirror: MirrorRecord, reason: string): Promise<void> {
  for (const branch of [mirror, ...(mirror.targets ?? [])]) await dropConflict(tx, branch, reason);
}

/** Cancels the conflict's task, if it is still to be done. */
export async function dropConflict(tx: Transaction, { conflict }: MirroredBranch, reason: string): Promise<void> {
  const facts = conflict && (await taskFacts(tx, conflict.task));
  if (!facts || isFinished(facts.task)) return;
  const context = { ...tx.context, agent: facts.task.from, role: "owner" as const };
  await cancelTask(tx, context, facts, { reason, unblock: true }, automatic);
}

export async function deleteRefs(git: Git, prefix: string): Promise<void> {
  await git.moveRefs([...(await git.listRefs(prefix))].map(([ref, from]) => ({ ref, from, to: null })));
}

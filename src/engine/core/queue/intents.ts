import { isOid } from "../../../git-objects/ids.ts";
import type { Draft } from "../../../protocol/nouns/entry.ts";
import { unavailable } from "../../../protocol/refusal.ts";
import { targetAt } from "../../../protocol/rules/targets.ts";
import { assert } from "../../assert.ts";
import type { Engine } from "../../runtime/engine.ts";
import { whyReadOnly } from "../../runtime/read-only.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { targetsOf } from "../../schema/repo-row.ts";
import type { Intent } from "../../schema/working-tables.ts";
import type { Transaction } from "../../store/transaction.ts";
import { noteOnBranch } from "../changesets/base.ts";
import { readAhead } from "./state.ts";

// Keeps git and the database consistent: record an intent, move the ref by compare-and-swap, then record the result.

/** Tries to move the ref. Returns whether the ref now contains the intent's commit. */
async function applyRefMove(engine: Engine, repo: RepoRow, { ref, from, to }: Intent): Promise<boolean> {
  const git = engine.git(repo);
  if (from !== to && (await git.readRef(ref)) === from) {
    // A manual `git gc --prune=now` can delete a commit that no ref points to yet.
    if (!(await git.has(to))) return false;
    if (await git.moveRefs([{ ref, from, to }])) return true;
  }
  const now = await git.readRef(ref);
  if (now === from && from !== to)
    throw unavailable("ref_locked", `Git has ${ref} of ${repo.slug} locked.`, "Try again in a moment.");
  return now !== null && git.isAncestor(to, now);
}

/**
 * Drops Decisions that are already recorded. Two intents can bring the same commit, as when a push is repeated, or brings
 * one target's commits to another. What is left of a push then starts after them.
 */
async function unrecorded(tx: Transaction, entries: readonly Draft[]): Promise<Draft[]> {
  const decisions = tx.rows("decisions");
  await decisions.prefetch(entries.flatMap((entry) => (entry.type === "DECISION" ? entry.decision.commit : [])));
  const earlier = await Promise.all(
    entries.map((entry) => entry.type === "DECISION" && decisions.get(entry.decision.commit)),
  );
  return entries.flatMap((entry, index): Draft | [] => {
    const dropped = earlier[index - 1];
    if (earlier[index]) return [];
    if (!dropped || entry.type !== "DECISION" || entry.decision.changeset) return entry;
    return { ...entry, decision: { ...entry.decision, pushed_onto: dropped.commit } };
  });
}

/**
 * Moves an intent's ref and appends its entries. Any process may call this, any number of times. Returns false, and
 * drops the intent, if the ref has moved elsewhere.
 */
export async function finishIntent(engine: Engine, repo: RepoRow, intent: Intent): Promise<boolean> {
  return recordOutcome(engine, repo, intent, await applyRefMove(engine, repo, intent));
}

/** Finishes a push's own intent. Once the ref has moved the push has succeeded, and a job can record that. */
async function finishPush(engine: Engine, repo: RepoRow, intent: Intent): Promise<boolean> {
  const succeeded = await applyRefMove(engine, repo, intent);
  await recordOutcome(engine, repo, intent, succeeded).catch(engine.onError);
  return succeeded;
}

async function recordEntries(tx: Transaction, { changesets, entries }: Plan, succeeded: boolean): Promise<void> {
  // Wake the queue, so that the Changesets in this move and behind it are tried again.
  if (!succeeded) return void tx.topics.add("ready:submit_changeset");
  await readAhead(tx, changesets);
  await tx.append(await unrecorded(tx, entries));
}

async function recordOutcome(engine: Engine, repo: RepoRow, intent: Intent, succeeded: boolean): Promise<boolean> {
  const recorded = await engine.store.write(repo, async (tx) => {
    if ((await tx.rows("intents").get(intent.ref))?.id !== intent.id) return false;
    tx.rows("intents").delete(intent.ref);
    await recordEntries(tx, intent, succeeded);
    return succeeded;
  });
  if (succeeded) noteMoved(engine, repo, intent, recorded);
  return succeeded;
}

function noteMoved(
  engine: Engine,
  repo: RepoRow,
  { ref, to: commit, changesets }: Omit<Intent, "id">,
  isNews: boolean,
): void {
  const target = targetAt(targetsOf(repo), ref);
  if (target === undefined) return;
  if (isNews) engine.logEvent({ event: "landed", repo: repo.slug, target, commit, changesets });
  noteOnBranch(engine, repo, target, commit);
}

type Plan = Omit<Intent, "id" | "ref">;
type Write = <T>(work: (tx: Transaction) => Promise<T>) => Promise<T>;

/**
 * Moves a ref, and records why. `plan` checks the rules one last time in the transaction that stores the intent, and
 * returns undefined to cancel. A ref has at most one open intent, so an existing one is finished first. Where the storage keeps the refs, that
 * transaction moves the ref and appends the entries itself, and no intent is stored.
 */
export async function moveRef(
  engine: Engine,
  repo: RepoRow,
  ref: string,
  write: Write,
  plan: (tx: Transaction) => Promise<Plan | undefined>,
  finishOwn = finishIntent,
): Promise<boolean> {
  const readOnly = await whyReadOnly(engine, repo);
  if (readOnly) throw readOnly;
  for (;;) {
    const id = engine.newId("intent");
    const move = await engine.git(repo).prepareMove?.();
    const intent = await write(async (tx) => {
      const existing = await tx.rows("intents").get(ref);
      if (existing) return existing;
      const planned = await plan(tx);
      if (!planned) return undefined;
      assert(isOid(planned.to), "a ref moves to a commit");
      if (move) {
        const moved = await move(tx.db, { ref, from: planned.from, to: planned.to });
        await recordEntries(tx, planned, moved);
        if (!moved) return undefined;
      } else tx.rows("intents").put({ id, ref, ...planned });
      return { id, ref, ...planned };
    });
    if (!intent) return false;
    if (intent.id !== id) await finishIntent(engine, repo, intent);
    else if (!move) return finishOwn(engine, repo, intent);
    else {
      noteMoved(engine, repo, intent, true);
      return true;
    }
  }
}

/** Like `moveRef`, for a push. */
export function pushRef(...[engine, repo, ref, write, plan]: Parameters<typeof moveRef>): Promise<boolean> {
  return moveRef(engine, repo, ref, write, plan, finishPush);
}

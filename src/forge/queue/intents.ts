import { branchRef } from "../../protocol/names.ts";
import type { Draft } from "../../protocol/nouns/entry.ts";
import { unavailable } from "../../protocol/refusal.ts";
import { alreadyLanding } from "../../protocol/rules/landing.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { RepoRow } from "../../store/repos.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { Intent } from "../../store/working-tables.ts";
import { noteOnBranch } from "../changesets/base.ts";
import type { Core } from "../core.ts";
import { whyOutOfStep } from "../meta/in-step.ts";
import { readAhead } from "./state.ts";

/** Git and the database meet here: record the intent, move the ref by compare-and-swap, record the result. */

/** An intent is the point of no return. */
export async function isLanding(state: RepoState, changeset: string): Promise<boolean> {
  return (await state.rows("intents").select("")).some(({ changesets }) => changesets.includes(changeset));
}

export async function checkNotLanding(state: RepoState, changeset: string | undefined): Promise<void> {
  if (changeset && (await isLanding(state, changeset))) throw alreadyLanding(changeset);
}

/** Whether the intent's commit is on its ref, after trying to put it there. */
async function carryOut(core: Core, repo: RepoRow, { ref, from, to }: Intent): Promise<boolean> {
  const git = core.git(repo);
  if (from !== to && (await git.readRef(ref)) === from) {
    // A `git gc --prune=now` by hand can take a commit that no ref holds yet.
    if (!(await git.has(to))) return false;
    if (await git.moveRefs([{ ref, from, to }])) return true;
  }
  const now = await git.readRef(ref);
  if (now === from && from !== to)
    throw unavailable("ref_locked", `Git has ${ref} of ${repo.slug} locked.`, "Try again in a moment.");
  return now !== null && git.isAncestor(to, now);
}

/** Two intents can bring the same commit, as when a push is repeated. Both succeed, and the first one's Decision stands. */
async function unrecorded(tx: Transaction, entries: readonly Draft[]): Promise<Draft[]> {
  const earlier = await Promise.all(
    entries.map((entry) => entry.type === "DECISION" && tx.rows("decisions").get(entry.decision.commit)),
  );
  return entries.filter((_, index) => !earlier[index]);
}

/** Any process may finish any intent, any number of times. False if the ref went elsewhere, and the intent is forgotten. */
export async function finishIntent(core: Core, repo: RepoRow, intent: Intent): Promise<boolean> {
  const succeeded = await carryOut(core, repo, intent);
  const recorded = await core.store.write(repo, async (tx) => {
    if ((await tx.rows("intents").get(intent.ref))?.id !== intent.id) return false;
    tx.rows("intents").delete(intent.ref);
    if (succeeded) {
      await readAhead(tx, intent.changesets);
      await tx.append(await unrecorded(tx, intent.entries));
    } else {
      // Those whose landing this held up, or was to be, can try again.
      tx.topics.add("ready:submit_changeset");
    }
    return succeeded;
  });
  if (intent.ref !== branchRef(repo.default_branch)) return succeeded;
  if (recorded) core.tell({ event: "landed", repo: repo.slug, commit: intent.to, changesets: intent.changesets });
  if (succeeded) noteOnBranch(core, repo, intent.to);
  return succeeded;
}

type Plan = Omit<Intent, "id" | "ref">;
type Write = <T>(work: (tx: Transaction) => Promise<T>) => Promise<T>;

/**
 * Moves a ref, and records why. `plan` reads the rules a last time, in the intent's own transaction, and may give up.
 * A ref has one open intent, so a rival's is finished first.
 */
export async function moveRef(
  core: Core,
  repo: RepoRow,
  ref: string,
  write: Write,
  plan: (tx: Transaction) => Promise<Plan | undefined>,
): Promise<boolean> {
  const outOfStep = await whyOutOfStep(core, repo);
  if (outOfStep) throw outOfStep;
  for (;;) {
    const id = core.newId("intent");
    const intent = await write(async (tx) => {
      const rival = await tx.rows("intents").get(ref);
      if (rival) return rival;
      const planned = await plan(tx);
      if (planned) tx.rows("intents").put({ id, ref, ...planned });
      return planned && { id, ref, ...planned };
    });
    if (!intent) return false;
    const succeeded = await finishIntent(core, repo, intent);
    if (intent.id === id) return succeeded;
  }
}

import { LRUCache } from "lru-cache";
import { type Changeset, isLive } from "../../../protocol/nouns/changeset.ts";
import { conflict, malformed } from "../../../protocol/refusal.ts";
import type { RepoCall } from "../../runtime/call.ts";
import { type Engine, perEngine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { checkTargetExists, headOf } from "../repo/git.ts";

/** Caches the commits known to be on a target. A target is never rewritten, so they stay on it. */
const seenOnBranch = perEngine(() => new LRUCache<string, true>({ max: 20_000 }));

function keyOf(repo: RepoRow, target: string, commit: string): string {
  // A branch can be rewritten while it is retired, and both that and declaring it again change the settings.
  return `${repo.id} ${target === repo.default_branch ? "" : `${repo.settings.seq} ${target}`} ${commit}`;
}

export function noteOnBranch(engine: Engine, repo: RepoRow, target: string, commit: string): void {
  seenOnBranch(engine).set(keyOf(repo, target, commit), true);
}

export interface Start {
  base: string | null;
  target: string;
  /** The head of the Lane's branch, if the change is for that branch. */
  laneHead?: string;
}

async function isOnBranch(
  { engine, repo, git }: RepoCall,
  base: string,
  { target, laneHead }: Start,
): Promise<boolean> {
  if (seenOnBranch(engine).has(keyOf(repo, target, base))) return true;
  if (laneHead && (await git.isAncestor(base, laneHead))) return true;
  const head = await headOf(engine, repo, target);
  if (!head || !(await git.isAncestor(base, head))) return false;
  noteOnBranch(engine, repo, target, base);
  return true;
}

/** The submitted Changeset whose commit this is. Of several, it is one that is live, or else the newest. */
export async function changesetWithHead(state: RepoState, commit: string): Promise<Changeset | undefined> {
  const found = (await state.changesets.find("withHead", commit)).filter((changeset) => changeset.state !== "draft");
  return found.sort((one, other) => Number(isLive(other)) - Number(isLive(one)) || other.seq - one.seq)[0];
}

/**
 * Refuses a base that is neither on the target, or the Lane's branch, nor the head of a Changeset. Any other base has
 * commits that would silently not land. Returns that Changeset, if the base is not on a branch.
 */
export async function checkBase(call: RepoCall, start: Start, required: boolean): Promise<Changeset | undefined> {
  const { engine, repo } = call;
  const { base, target } = start;
  if (base && (await isOnBranch(call, base, start))) return undefined;
  const parent = base ? await call.read((state) => changesetWithHead(state, base)) : undefined;
  if (parent) return parent;
  const head = await headOf(engine, repo, target);
  if (!head) await checkTargetExists(call, target);
  const hint = head ? `Start from its head, ${head}.` : "The repo is empty, so give no base.";
  if (base)
    throw conflict(
      "base_not_on_branch",
      `The base ${base} is not a commit of ${target} in ${repo.slug}, nor the head of a Changeset.`,
      repo.settings.policy.targets.length > 0 ? `${hint} If it is for another branch, give that as target.` : hint,
    );
  if (head && required) throw malformed("base_required", "base is missing.", hint);
  return undefined;
}

import type { Git } from "../../ports/git.ts";
import type { DecisionRecord } from "../../schema/tables.ts";

/** One push, or one update from a mirror. `onto` is the head that it replaced, and `decisions` are oldest first. */
export interface Push {
  onto: string | null;
  decisions: DecisionRecord[];
}

/** A pushed commit, `after`, and the commit that was the branch's head before it. */
export interface Step {
  before: string | null;
  after: string;
  /** The Decisions of the commits that it merged in, followed by its own. */
  decisions: DecisionRecord[];
}

function isSamePush(last: DecisionRecord, next: DecisionRecord): boolean {
  return (
    !last.changeset && !next.pushed_onto && next.seq === last.seq + 1 && next.at === last.at && next.by === last.by
  );
}

/** Groups consecutive Decisions into pushes, oldest first. */
export function pushesIn(decisions: readonly DecisionRecord[]): Push[] {
  const pushes: Push[] = [];
  const lastOn = new Map<string, DecisionRecord>();
  for (const decision of decisions) {
    const last = lastOn.get(decision.target);
    lastOn.set(decision.target, decision);
    if (decision.changeset) continue;
    if (last && isSamePush(last, decision)) pushes.at(-1)?.decisions.push(decision);
    // Format 1 did not record the replaced head. In that case, it is the commit of the previous Decision.
    else pushes.push({ onto: decision.pushed_onto ?? last?.commit ?? null, decisions: [decision] });
  }
  return pushes;
}

/**
 * Returns what each commit of a push did to the branch. That is not always the commit's difference from its first
 * parent: after a plain `git pull`, the first parent is the pusher's own commit, and the second is the branch.
 */
export async function stepsOf(git: Git, { onto, decisions }: Push): Promise<Step[]> {
  const steps: Step[] = [];
  let [before, merged] = [onto, [] as DecisionRecord[]];
  for (const decision of decisions) {
    merged.push(decision);
    if (before && !(await git.isAncestor(before, decision.commit))) continue;
    steps.push({ before, after: decision.commit, decisions: merged });
    [before, merged] = [decision.commit, []];
  }
  return steps;
}

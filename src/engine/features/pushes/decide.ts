import { branchOfRef, branchRef } from "../../../protocol/names.ts";
import type { Draft } from "../../../protocol/nouns/entry.ts";
import { atLeast } from "../../../protocol/nouns/role.ts";
import { LADDER_REFS } from "../../../protocol/nouns/rung.ts";
import { Refusal } from "../../../protocol/refusal.ts";
import { requireRole } from "../../../protocol/rules/context.ts";
import { pathsProblem, pushed, pushProblem } from "../../../protocol/rules/pushing.ts";
import { type TargetContext, targetAt } from "../../../protocol/rules/targets.ts";
import { checkPush } from "../../core/changesets/secret-scan.ts";
import { pushRef } from "../../core/queue/intents.ts";
import { signedIn } from "../../core/repo/admit.ts";
import { headOf } from "../../core/repo/git.ts";
import type { Decide } from "../../ports/git.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { Transaction } from "../../store/transaction.ts";
import { META_REF } from "../checkpoints/layout.ts";
import { MOVED, pushGranted } from "./granted.ts";

/** The most commits of one push that get a Decision. A longer push is an import, and its older commits get none. */
const DECISIONS_PER_PUSH = 1_000;
const SKIPS_REVIEW = "A push that skips review";

type Update = Parameters<Decide>[0][number];

interface Pusher {
  targets: TargetContext;
  /** Whether it maintains only some paths. */
  byPath: boolean;
}

async function problemWith(
  { git }: RepoCall,
  { ref, from, to }: Update,
  { targets, byPath }: Pusher,
): Promise<string | undefined> {
  const target = targetAt(targets, ref);
  // A tag or a new branch covers the whole repo, and may be what gets released.
  if (byPath && (target === undefined || (!from && target !== targets.defaultBranch)))
    return `a maintainer of some paths may push ${targets.defaultBranch}${targets.policy.targets.length > 0 ? " and the other targets" : ""} alone`;
  const objectType = to && (await git.objectType(to));
  // Other refs may be force-pushed, so their ancestry is not checked.
  const isKept = target !== undefined || ref.startsWith(`${LADDER_REFS}/`);
  const fastForward = !isKept || !from || (objectType === "commit" && (await git.isAncestor(from, to as string)));
  return pushProblem({ ref, targets, objectType, fastForward });
}

/** The Decisions of a push to a target. A new target's own commits start where it leaves the default branch. */
async function decisionsOf(call: RepoCall, target: string, from: string | null, to: string): Promise<Draft[]> {
  const { engine, repo, git } = call;
  const main = from || target === repo.default_branch ? null : await headOf(engine, repo);
  const onto = from ?? (main && (await git.log.mergeBase(main, to))) ?? null;
  return pushed(
    signedIn(call).username,
    target,
    onto,
    onto ? await git.firstParents(onto, to, DECISIONS_PER_PUSH) : [to],
  );
}

/** Returns the reason if the branch did not move. */
async function pushTarget(
  call: RepoCall,
  { ref, from, to }: Update & { to: string },
  byPath: boolean,
): Promise<string | undefined> {
  // If the push matches one of the maintainer's merge grants, it lands that Changeset. Otherwise it is a direct push.
  if ((await pushGranted(call, { ref, from, to })) === undefined) return undefined;
  const paths = byPath ? await call.git.log.pushedPaths(from, to) : undefined;
  const entries = await decisionsOf(call, branchOfRef(ref) as string, from, to);
  const { engine, repo } = call;
  let problem: string | undefined;
  // Check the Role in the transaction that stores the intent, since it may have been narrowed meanwhile.
  const write = <T>(work: (tx: Transaction) => Promise<T>): Promise<T> =>
    call.write((tx, context) => {
      if (paths) problem = pathsProblem(context, paths);
      else requireRole(context, "maintainer", SKIPS_REVIEW);
      return work(tx);
    });
  const moved = await pushRef(engine, repo, ref, write, async () =>
    problem ? undefined : { from, to, changesets: [], entries },
  );
  return moved ? undefined : (problem ?? MOVED);
}

/** Decides on a maintainer's push, and moves the refs that it accepts. */
export function pushDecider(call: RepoCall): Decide {
  return async (updates, { atomic }) => {
    const [settings] = updates.filter(({ ref }) => ref === META_REF);
    if (settings && updates.length === 1) {
      await (await import("../settings/push.ts")).pushSettings(call, settings);
      return new Map();
    }
    const refused = new Map<string, string>();
    const refuseRest = (rest: Update[], reason: string): Map<string, string> => {
      for (const { ref } of rest) if (!refused.has(ref)) refused.set(ref, reason);
      return refused;
    };
    const pusher = await call.precheck(async (_state, context) => ({
      targets: context,
      byPath: !atLeast(context.role, "maintainer"),
    }));
    const { targets, byPath } = pusher;
    const problems = await Promise.all(updates.map((update) => problemWith(call, update, pusher)));
    for (const [index, problem] of problems.entries())
      if (problem) refused.set((updates[index] as Update).ref, problem);
    if (atomic && refused.size > 0) return refuseRest(updates, "another ref of this atomic push was refused");

    const accepted = updates.filter(({ ref }) => !refused.has(ref));
    const isToTarget = ({ ref }: Update): boolean => targetAt(targets, ref) !== undefined;
    const others = accepted.filter((update) => !isToTarget(update));
    // The default branch goes first, so that the commits which a new target shares with it are recorded as its own.
    const isMain = ({ ref }: Update): number => Number(ref === branchRef(targets.defaultBranch));
    const toTargets = accepted.filter(isToTarget).sort((a, b) => isMain(b) - isMain(a));
    if (atomic && toTargets.length > 1)
      return refuseRest(updates, "a target can't be moved back, so an atomic push may move only one");
    await checkPush(call, accepted);
    // The upload and the scan may have taken long enough for the pusher to lose its Role.
    await call.precheck(async (_state, context) => byPath || requireRole(context, "maintainer", SKIPS_REVIEW));
    if (others.length > 0 && !(await call.git.moveRefs(others))) refuseRest(atomic ? updates : others, MOVED);
    for (const update of toTargets.filter(({ ref }) => !refused.has(ref))) {
      const isAlone = accepted.length === 1;
      const problem = await pushTarget(call, { ...update, to: update.to as string }, byPath).catch((error: unknown) => {
        // Other refs may have moved, so the push must not fail as a whole.
        if (!isAlone && error instanceof Refusal && error.status < 500) return error.message;
        if (isAlone || atomic) throw error;
        call.engine.onError(error);
        return "the server failed while moving it; fetch to see whether it moved";
      });
      if (!problem) continue;
      // A target can't be moved back, so it goes last, and an atomic push undoes the others.
      if (atomic && others.length > 0)
        await call.git.moveRefs(others.map(({ ref, from, to }) => ({ ref, from: to, to: from })));
      refuseRest(atomic ? updates : [update], problem);
    }
    return refused;
  };
}

import { Command } from "commander";
import { type Checkout, commitOf, currentBranch, isCheckoutRoot, mergeBase, REMOTE } from "../../checkout/checkout.ts";
import { checkSubmodulesPublished } from "../../checkout/submodules.ts";
import {
  advanceBranch,
  type CatchUp,
  catchUp,
  countCommits,
  dirtyPaths,
  trackHead,
  unfinishedCommand,
} from "../../checkout/sync.ts";
import { fetchCommit, push } from "../../checkout/transfer.ts";
import { branchRef } from "../../protocol/names.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { conflict, type Refusal } from "../../protocol/refusal.ts";
import { counted, pathText, shellWord, shortCommit, type Text } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { targetNamed, targetOfCheckout, targetsOfRepo } from "../repo/checkout-target.ts";
import { accessTo } from "../repo/git-access.ts";
import { fetchBeforeCheckout, sendAfterPush, sendBeforePush } from "../repo/large-files.ts";
import { rightsOf } from "../rights.ts";

/** How many times to retry when zz's head moves between the fetch and the push. */
const MAX_ROUNDS = 8;
const MAX_PATHS_SHOWN = 20;

/** The repo, with the target that is being synced and that one's head. */
type Repo = Output<"repo_get"> & { branch: string };

interface Synced {
  /** The target, and its head when the command ended. */
  branch: string;
  head: string | null;
  update: "none" | "fast_forward" | "rebase" | "merge";
  pushed: number;
  /** Commits of the local branch that zz still lacks. */
  unpublished: number;
}

function pathList(paths: readonly string[]): string {
  const more = paths.length > MAX_PATHS_SHOWN ? [`and ${paths.length - MAX_PATHS_SHOWN} more`] : [];
  return [...paths.slice(0, MAX_PATHS_SHOWN).map(pathText), ...more].map((line) => `\n    ${line}`).join("");
}

function trackingName({ branch }: Repo): string {
  return shellWord(`${REMOTE}/${branch}`);
}

async function checkNoGitCommandInProgress(checkout: Checkout): Promise<void> {
  if (!isCheckoutRoot(checkout.root))
    throw conflict("no_working_tree", "This is not in a working tree.", "Run zz sync among your project's files.");
  const verb = await unfinishedCommand(checkout);
  if (!verb) return;
  throw conflict(
    "git_in_progress",
    `This checkout is in the middle of a git ${verb}, so nothing was done.`,
    `Finish it with \`git ${verb} --continue\`, or give it up with \`git ${verb} --abort\`. Then: zz sync`,
  );
}

async function checkClean(checkout: Checkout): Promise<void> {
  const paths = await dirtyPaths(checkout);
  if (paths.length === 0) return;
  throw conflict(
    "dirty_checkout",
    `This checkout has changes that are not committed, so nothing was done:${pathList(paths)}`,
    "Commit them, or set them aside with `git stash`. Then: zz sync",
  );
}

async function track(context: Context, repo: Repo, head: string): Promise<void> {
  // With -R, the remote may stand for another repo.
  if ((await context.settings()).slug === repo.slug) await trackHead(await context.checkout(), repo.branch, head);
}

async function fetchHead(context: Context, repo: Repo): Promise<void> {
  if (!repo.head) return;
  const access = await accessTo(context, repo, "read");
  await fetchCommit(await context.checkout(), access, branchRef(repo.branch), repo.head);
  await track(context, repo, repo.head);
}

function catchUpRefusal(repo: Repo, outcome: Extract<CatchUp, { how: "unrelated" | "conflict" }>): Refusal {
  if (outcome.how === "unrelated") {
    return conflict(
      "unrelated_history",
      `This checkout's ${repo.branch} shares no history with that of ${repo.slug}.`,
      `Work in a checkout made by \`zz repo clone ${shellWord(repo.slug)}\`.`,
    );
  }
  const { tried, paths } = outcome;
  return conflict(
    "sync_conflict",
    `Your commits conflict with zz's, so the ${tried} was undone and nothing was pushed:${pathList(paths)}`,
    `Run \`git ${tried} ${trackingName(repo)}\`, resolve those files, \`git add\` them and run \`git ${tried} --continue\`. Then: zz sync`,
  );
}

function countAhead(checkout: Checkout, head: string | null, own: string | undefined): Promise<number> | number {
  return own ? countCommits(checkout, head ? `${head}..${own}` : own) : 0;
}

async function bringIn(context: Context, repo: Repo, head: string): Promise<CatchUp> {
  const checkout = await context.checkout();
  const own = await commitOf(checkout, "HEAD");
  const base = own && (await mergeBase(checkout, own, head));
  const moves = !own || (base !== undefined && base !== head);
  const lfs = { context, checkout, access: await accessTo(context, repo, "read") };
  return catchUp(moves ? await fetchBeforeCheckout(lfs, head, base) : checkout, repo.branch, head);
}

async function exchange(context: Context, first: Repo, mayPush: boolean): Promise<Synced> {
  const checkout = await context.checkout();
  const { branch } = first;
  let update: Synced["update"] = "none";
  let repo = first;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { head } = repo;
    await fetchHead(context, repo);
    const outcome = head ? await bringIn(context, repo, head) : ({ how: "none" } as const);
    if (outcome.how === "unrelated" || outcome.how === "conflict") throw catchUpRefusal(repo, outcome);
    if (outcome.how !== "none") update = outcome.how;
    const own = await commitOf(checkout, "HEAD");
    const ahead = await countAhead(checkout, head, own);
    if (!own || ahead === 0 || !mayPush) return { branch, head, update, pushed: 0, unpublished: ahead };
    if (head) await checkSubmodulesPublished(checkout, head, own);
    const access = await accessTo(context, repo, "write");
    await sendBeforePush({ context, checkout, access }, own, head);
    try {
      await context.output.progress("Pushing", (onProgress) =>
        push(checkout, access, [`${own}:${branchRef(branch)}`], { onProgress }),
      );
    } catch (error) {
      repo = { ...repo, head: targetNamed(await targetsOfRepo(context, repo), branch).head };
      if (repo.head === head) throw error;
      continue;
    }
    await track(context, repo, own);
    await sendAfterPush({ context, checkout, access }, own, head);
    return { branch, head: own, update, pushed: ahead, unpublished: 0 };
  }
  throw conflict(
    "head_kept_moving",
    `zz's ${branch} moved ${MAX_ROUNDS} times while your commits were being pushed. They are safe in this checkout.`,
    "Run zz sync again, or have the merge queue land them: zz repo submit",
  );
}

function syncedLines({ branch, head, update, pushed, unpublished }: Synced): Text[] {
  if (!head && unpublished === 0) return ["Neither this checkout nor zz has a commit yet."];
  const said = {
    none: pushed + unpublished === 0 ? `Already in step with zz's ${branch}.` : "",
    fast_forward: `Fast-forwarded ${branch} to ${shortCommit(head ?? "")}.`,
    rebase:
      pushed + unpublished === 0
        ? `Your commits have already landed, so ${branch} is now at zz's head.`
        : `Rebased your commits onto zz's ${branch}.`,
    merge: `Merged zz's ${branch} into yours, since a rebase would rewrite a merge, or commits that a remote has.`,
  };
  return [
    said[update],
    pushed > 0 ? `Pushed ${counted(pushed, "commit")}; zz's ${branch} is at ${shortCommit(head ?? "")}.` : "",
    unpublished > 0 ? `Nothing was pushed. To propose your ${counted(unpublished, "commit")}: zz repo submit` : "",
  ].filter((line) => line !== "");
}

/** Away from the target's own branch, the work may not be meant for it: nothing is rewritten or pushed. */
async function fetchOnly(context: Context, repo: Repo, current: string | undefined): Promise<void> {
  const checkout = await context.checkout();
  const { branch, head } = repo;
  await fetchHead(context, repo);
  const own = await commitOf(checkout, branchRef(branch));
  const moved = !!own && !!head && own !== head && (await advanceBranch(checkout, branch, head));
  const unpublished = await countAhead(checkout, head, own);
  const synced: Synced = { branch, head, update: moved ? "fast_forward" : "none", pushed: 0, unpublished };
  context.output.result(synced, () => [
    `Fetched zz's ${branch}${moved ? ", and fast-forwarded yours" : ""}.`,
    `${current ? `You are on ${current}` : "HEAD is detached"}, which was neither changed nor pushed.`,
    `To bring it up to date: git rebase ${trackingName(repo)}`,
    "To propose it: zz repo submit",
    ...(unpublished > 0
      ? [
          `Your ${branch} has ${counted(unpublished, "commit")} that zz lacks: git switch ${shellWord(branch)} && zz sync`,
        ]
      : []),
  ]);
}

async function sync(context: Context, { target }: { target?: string }): Promise<void> {
  const checkout = await context.checkout();
  await checkNoGitCommandInProgress(checkout);
  const { client, repo } = await context.inRepo();
  const found = await client.call("repo_get", { repo });
  const { name: branch, head } = await targetOfCheckout(context, found, target);
  const hosted = { ...found, branch, head };
  const current = await currentBranch(checkout);
  if (current !== branch) return fetchOnly(context, hosted, current);
  await checkClean(checkout);
  const mayPush = !hosted.lands_upstream && (await rightsOf(context)).hasSomewhere("maintainer");
  const synced = await exchange(context, hosted, mayPush);
  context.output.result(synced, () => syncedLines(synced));
}

export function syncCommand(): Command {
  return new Command("sync")
    .summary("Bring in what has landed, and push your own commits")
    .description(
      "Rebase your unpublished commits onto zz's head, and push them if you may. Commits that another remote has " +
        "are merged instead. A conflict leaves all as it was. On a branch that is no target, it only fetches.",
    )
    .option("--target <branch>", "the branch to follow (default: the target that this checkout came from)")
    .action(withContext(sync));
}

import { mayActAs, pathProblem } from "../../../protocol/names.ts";
import type { FileChange } from "../../../protocol/nouns/changeset.ts";
import { conflict, forbidden, malformed, missing, quote } from "../../../protocol/refusal.ts";
import { secretFound } from "../../../protocol/rules/secrets.ts";
import type { Git } from "../../ports/git.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { ShardRecord } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { signedIn } from "../repo/admit.ts";
import { withShard } from "../repo/git.ts";
import { signatureOf } from "../repo/signature.ts";
import { nothingChanged } from "./from-files.ts";
import { notAllowed, type Origin, publishedFor } from "./secret-scan.ts";
import { recordShardSecrets } from "./shard-secrets.ts";
import { vetTree } from "./vetting.ts";

export async function ownShard(state: RepoState, agent: string, slug: string): Promise<ShardRecord> {
  const shard = await state.rows("shards").get(slug.toLowerCase());
  if (!shard)
    throw missing(
      "shard_not_found",
      `${state.repo.slug} has no shard ${slug}.`,
      "Make one with shard_create, and push to its clone_url.",
    );
  if (!mayActAs(agent, shard.worker))
    throw forbidden("not_your_shard", `The shard ${slug} is ${shard.worker}'s.`, "Make your own with shard_create.");
  return shard;
}

interface ShardProposal extends Origin {
  shard: ShardRecord;
  head: string;
  ref: string;
  /** Whether to accept a commit that changes nothing. Resolving a conflict may turn out to need no change. */
  mayBeEmpty: boolean;
  /** A draft is refused only for a secret, so that work is not lost. The other checks run when it is submitted. */
  isDraft?: boolean;
}

function checkPaths(files: readonly FileChange[]): void {
  for (const { path, status } of files) {
    const problem = status !== "deleted" && pathProblem(path);
    if (problem)
      throw malformed("bad_path", `The path ${quote(path)} ${problem}.`, "Rename or remove it, and push again.");
  }
}

/**
 * Refuses a change that adds a secret. Returns true if there is a secret only in the commits' messages, or in an
 * earlier commit's version of a file.
 */
async function checkSecrets(call: RepoCall, git: Git, proposal: ShardProposal): Promise<boolean> {
  const { shard, base, head } = proposal;
  const [batch, published] = [git.batch(), publishedFor(call, proposal)];
  const { tree, parents, message } = await git.readCommit(head);
  const added = await notAllowed(
    call,
    await git.secrets.inTree(published, batch, base && (await batch.treeOf(base)), tree),
  );
  // Nearly every change is a single commit, and then there is no need to start git to scan its history.
  const isOneCleanCommit =
    parents.join() === (base ?? "") && (await call.engine.secrets.withoutKeys(message)) === message;
  const earlier = isOneCleanCommit
    ? []
    : await notAllowed(call, await git.secrets.inCommits(published, base ? [head, `^${base}`] : [head]));
  if (added.length + earlier.length > 0) await recordShardSecrets(call, shard, [...added, ...earlier]);
  if (added.length > 0) throw secretFound(added);
  return earlier.length > 0;
}

/**
 * Returns the commit to store, which is normally `head`. If `head` has raw content in LFS files or a secret in its
 * history, returns a new commit in the shard whose only parent is the base. That keeps both out of the root repo.
 */
async function vetCommit(call: RepoCall, git: Git, proposal: ShardProposal): Promise<string> {
  const { base, head, isDraft } = proposal;
  const hadSecret = await checkSecrets(call, git, proposal);
  const batch = git.batch();
  const { tree: proposed, message: given } = await git.readCommit(head);
  const before = base && (await batch.treeOf(base));
  const { limits, clock } = call.engine;
  const vetted = isDraft
    ? undefined
    : await vetTree({ git, batch, before, tree: proposed, limits, wasFiltered: () => true });
  const tree = vetted?.tree ?? proposed;
  if (tree === proposed && !hadSecret) return head;
  await vetted?.storeLfsObjects();
  const author = signatureOf(signedIn(call).username);
  const [parents, message] = [base ? [base] : [], await call.engine.secrets.withoutKeys(given)];
  const commit = batch.commit({ tree, parents, message, author, committer: author, time: new Date(clock()) });
  await git.store(batch);
  return commit;
}

/** Copies a commit out of a shard and keeps it under `ref`, where it outlives the shard. */
export async function takeCommit(
  call: RepoCall,
  proposal: ShardProposal,
): Promise<{ head: string; files: FileChange[] }> {
  const { shard, base, head, ref, mayBeEmpty } = proposal;
  const taken = await withShard(call.engine, shard, async (git) => {
    if ((await git.objectType(head)) !== "commit") {
      throw missing(
        "commit_not_found",
        `The shard ${shard.slug} has no commit ${head}.`,
        "Push it to the shard's clone_url first.",
      );
    }
    // Otherwise the difference between the two would undo whatever the base has and the head lacks.
    if (base && !(await git.isAncestor(base, head))) {
      throw conflict(
        "head_not_on_base",
        `The commit ${head} does not descend from the base ${base}.`,
        "Give as base the commit that the work started from.",
      );
    }
    const files = await git.changes(base, head);
    checkPaths(files);
    const vetted = await vetCommit(call, git, proposal);
    return { head: vetted, files: vetted === head ? files : await git.changes(base, vetted) };
  });
  if (taken.files.length === 0 && !mayBeEmpty) throw nothingChanged();
  await call.git.takeFromShard({
    shardDir: call.engine.repositories.pathOf(shard.folder),
    base,
    head: taken.head,
    ref,
  });
  return taken;
}

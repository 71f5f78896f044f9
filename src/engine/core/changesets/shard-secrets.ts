import { branchRef, mayActAs } from "../../../protocol/names.ts";
import type { AddedSecret } from "../../../protocol/nouns/secret.ts";
import { shardWithheld } from "../../../protocol/rules/secrets.ts";
import type { Git } from "../../ports/git.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { ShardRecord } from "../../schema/working-tables.ts";
import { notAllowed, publishedFor } from "./secret-scan.ts";
// zz can't refuse a push to a shard. Instead, a shard that holds a secret may be read only by its worker.

/** Records that the shard holds these secrets. They can still be fetched by id after no ref leads to them. */
export async function recordShardSecrets(
  call: RepoCall,
  { slug }: ShardRecord,
  secrets: readonly AddedSecret[],
): Promise<void> {
  await call.engine.store.write(call.repo, async (tx) => {
    const shard = await tx.rows("shards").get(slug.toLowerCase());
    const all = new Set([...(shard?.secrets ?? []), ...secrets.map(({ fingerprint }) => fingerprint)]);
    if (shard) tx.rows("shards").put({ ...shard, secrets: [...all] });
  });
}

/** The secrets in the commits that lead to these tips of a shard, and that have not landed. */
export async function secretsInShard(
  call: RepoCall,
  git: Git,
  { base }: ShardRecord,
  tips: Iterable<string>,
): Promise<AddedSecret[]> {
  const head = await call.git.readRef(branchRef(call.repo.default_branch));
  const landed = [base, head].flatMap((commit) => (commit ? `^${commit}` : []));
  const published = publishedFor(call, { base, message: "" });
  return notAllowed(call, await git.secrets.inCommits(published, [...tips, ...landed]));
}

/** Refuses others access to a shard that holds a secret. Such reads are rare, so the scan runs here and not on push. */
export async function checkMayReadShard(call: RepoCall, git: Git, shard: ShardRecord): Promise<void> {
  if (call.actor && mayActAs(call.actor.username, shard.worker)) return;
  const remembered = (shard.secrets ?? []).map((fingerprint) => ({ fingerprint }));
  const holdsSecret =
    (await notAllowed(call, remembered)).length > 0 ||
    (await secretsInShard(call, git, shard, (await git.listRefs("refs/")).values())).length > 0;
  if (holdsSecret) throw shardWithheld(shard.slug, shard.worker);
}
